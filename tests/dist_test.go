package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

func wantDemo(t *testing.T, demo *exec.Cmd, datapath string) {
	t.Helper()
	output := succeed(t, demo)
	for _, want := range []string{"on the " + datapath + " datapath:", "\ngbn ", "\nsr ", "results: results/demo-"} {
		if !strings.Contains(output, want) {
			t.Errorf("the demo's output lacks %q:\n%s", want, output)
		}
	}
}

// wantInstalled runs the demo and a live lab from an installation, in a folder that has nothing else.
func wantInstalled(t *testing.T, prefix string) {
	t.Helper()
	for _, file := range []string{"man/man1/rocelab.1.gz", "man/man1/lab-up.1.gz", "bash-completion/completions/rocelab", "doc/rocelab/docs/results.md"} {
		if info, err := os.Stat(filepath.Join(prefix, "share", file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty (%v)", file, err)
		}
	}
	elsewhere := t.TempDir()
	installed := func(program string, args ...string) *exec.Cmd {
		command := inFolder(elsewhere, exec.Command(filepath.Join(prefix, program), args...))
		command.Env = []string{"PATH=" + prefix + "/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
		return command
	}
	wantDemo(t, installed("share/rocelab/examples/demo.sh"), "xdp")

	name := fmt.Sprint("dist", os.Getpid())
	defer func() { succeed(t, installed("bin/rocelab", "down", "--name", name)) }()
	succeed(t, installed("bin/lab-up", "--name", name))
	succeed(t, installed("bin/rocelab", "exec", "--name", name, "h0", "ping", "-c", "1", "-W", "10", "h3"))
}

// TestACloneAndItsPackagesWork tests the last commit, and not changes made since.
func TestACloneAndItsPackagesWork(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a clone")
	}
	testenv.Root(t)
	for _, program := range []string{"git", "make", "dpkg", "ping"} {
		testenv.Program(t, program)
	}
	origin, dir := testenv.Repository(t), t.TempDir()
	if _, err := os.Stat(filepath.Join(origin, ".git")); err != nil {
		t.Skip("needs a git checkout")
	}
	run := func(program string, args ...string) *exec.Cmd { return inFolder(dir, exec.Command(program, args...)) }
	// Only a file of settings can tell git that another user's checkout is safe, as it is under sudo.
	noError(t, os.WriteFile(filepath.Join(dir, "gitconfig"), []byte("[safe]\ndirectory = *\n"), 0o644))
	clone := run("git", "clone", "--quiet", "file://"+origin, "clone")
	clone.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"))
	succeed(t, clone)

	wantDemo(t, run("make", "-C", "clone", "demo"), "xdp")
	// Without -trimpath the build shares Go's cache with the other tests.
	succeed(t, run("make", "-C", "clone", "install", "dist", "PREFIX="+filepath.Join(dir, "made"), "DIST_FLAGS=-ldflags=-s"))
	succeed(t, run("sh", "-ec", `
		mv clone/dist dist; mv clone moved; (cd dist && sha256sum --check SHA256SUMS)
		mkdir -p tarball deb/var/lib/dpkg; tar -C tarball --strip-components=1 -xf dist/*.tar.gz
		dpkg --root="$PWD/deb" --log=dpkg.log --force-depends --force-bad-path --install dist/*.deb`))
	for _, prefix := range []string{"made", "tarball", "deb/usr"} {
		t.Run(prefix, func(t *testing.T) { wantInstalled(t, filepath.Join(dir, prefix)) })
	}
	succeed(t, run("make", "-C", "moved", "uninstall", "PREFIX="+filepath.Join(dir, "made")))
	if left := succeed(t, run("find", "made", "!", "-type", "d")); left != "" {
		t.Errorf("make uninstall left\n%s", left)
	}
}

func TestWithoutRootTheDemoSaysSoAndUsesNative(t *testing.T) {
	t.Parallel()
	dir := openFolder(t, "")
	for _, name := range []string{"demo.sh", "demo.yaml"} {
		content, err := os.ReadFile(filepath.Join(testenv.Repository(t), "examples", name))
		noError(t, err)
		noError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	// The path has no sudo, which might let this user through.
	noError(t, os.Symlink(testenv.Program(t, "id"), filepath.Join(dir, "id")))
	noError(t, os.Symlink(testenv.Program(t, "dirname"), filepath.Join(dir, "dirname")))
	demo := unprivileged(inFolder(dir, exec.Command("/bin/sh", "demo.sh", binary(t))))
	demo.Env = []string{"PATH=" + dir}
	wantDemo(t, demo, "native")
}
