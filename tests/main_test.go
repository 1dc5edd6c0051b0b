// Package tests drives the built commands as a user would.
package tests

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

var built struct {
	once sync.Once
	dir  string
	err  error
}

func TestMain(m *testing.M) {
	defer func() { _ = os.RemoveAll(built.dir) }()
	m.Run()
}

// binDir builds every command under cmd/, once for all tests, into a folder that any user may enter.
func binDir(t testing.TB) string {
	t.Helper()
	built.once.Do(func() {
		if built.dir, built.err = os.MkdirTemp("", "rocelab-bin-"); built.err != nil {
			return
		}
		build := exec.Command("go", "build", "-tags", "urfave_cli_no_docs", "-pgo=cmd/rocelab/default.pgo", "-buildvcs=false", "-o", built.dir+"/", "./cmd/...")
		build.Dir = testenv.Repository(t)
		if output, err := build.CombinedOutput(); err != nil {
			built.err = fmt.Errorf("go build: %w\n%s", err, output)
			return
		}
		built.err = os.Chmod(built.dir, 0o755)
	})
	if built.err != nil {
		t.Fatal(built.err)
	}
	return built.dir
}

// binary returns the path of the built rocelab.
func binary(t testing.TB) string {
	t.Helper()
	return filepath.Join(binDir(t), "rocelab")
}

// invocation is what a finished command left.
type invocation struct {
	stdout, stderr string
	status         int
}

// invoke runs a command to its end, whatever its status.
func invoke(t testing.TB, command *exec.Cmd) invocation {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return invocation{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// succeed runs a command that must exit with 0, and returns its standard output.
func succeed(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	result := invoke(t, command)
	if result.status != 0 {
		t.Fatalf("%s: status %d\n%s%s", command, result.status, result.stdout, result.stderr)
	}
	return result.stdout
}

// rocelab prepares a rocelab command, which is killed if it outlives the test.
func rocelab(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return exec.CommandContext(t.Context(), binary(t), args...)
}
