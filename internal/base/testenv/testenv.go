// Package testenv skips tests that lack something, and fails them instead where a skip would hide a fault.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Lacks skips the test with the reason. Under .ci/run, which installs everything, it fails it.
func Lacks(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("ROCELAB_NO_SKIP") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Root skips a test that is not run by root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacks(t, "needs root")
	}
}

// Program returns the path of a program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, "needs the program "+name)
	}
	return path
}

// Repository returns the folder that holds go.mod.
func Repository(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the working folder (%v)", err)
	return ""
}

// Shared returns a path in the folder of reference material beside the checkout.
// Without that folder the test is skipped, also under .ci/run.
func Shared(t testing.TB, path string) string {
	t.Helper()
	dir := filepath.Join(filepath.Dir(Repository(t)), "shared")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("needs the reference material in ../shared")
	}
	return filepath.Join(dir, path)
}
