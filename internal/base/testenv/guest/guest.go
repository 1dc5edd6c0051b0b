// Package guest lets tests boot Debian's kernel under QEMU, through the scripts in tests/guest.
package guest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

var built struct {
	once sync.Once
	dir  string
	err  error
}

// Require skips a test that cannot boot a guest. Otherwise it builds the guest, or finds it in the cache that
// all tests share, and returns its folder.
func Require(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("boots a guest")
	}
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest takes its programs from an x86-64 machine")
	}
	for _, program := range []string{"qemu-system-x86_64", "apt-get", "dpkg-deb", "cpio", "depmod", "xz"} {
		testenv.Program(t, program)
	}
	built.once.Do(func() {
		var complaints bytes.Buffer
		build := exec.Command(path(t, "build.sh"))
		build.Stderr = &complaints
		dir, err := build.Output()
		if built.dir = strings.TrimSpace(string(dir)); err != nil {
			built.err = fmt.Errorf("the guest cannot be built from Debian's packages: %w\n%s", err, &complaints)
		}
	})
	if built.err != nil {
		testenv.Lacks(t, built.err.Error())
	}
	return built.dir
}

// Script prepares one of the scripts, with the guest built. The command is not tied to the test's
// context, so that a cleanup can use it: the scripts have their own timeouts.
func Script(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(path(t, name), args...)
	command.Env = append(os.Environ(), "GUEST="+Require(t))
	return command
}

// Run boots a guest with no network, copies the files to its working folder, runs a shell script there as
// root, and returns what that printed. The test fails unless the script ends with status 0.
func Run(t testing.TB, script string, files ...string) string {
	t.Helper()
	said, err := Script(t, "run.sh", append(files, "--", script)...).CombinedOutput()
	if err != nil {
		t.Fatalf("in the guest: %v\n%s", err, said)
	}
	return string(said)
}

func path(t testing.TB, script string) string {
	t.Helper()
	return filepath.Join(testenv.Repository(t), "tests", "guest", script)
}
