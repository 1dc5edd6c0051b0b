package tests

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// TestScripts runs testdata/scripts/*.txtar, with the built commands on the path and $REPO set to the checkout.
// Beyond testscript's own commands, a script has:
//
//	status N PROGRAM ARGS...   run a program, which must exit with N
//	needs root|shared|PROGRAM  skip without it; "needs shared" sets $SHARED
func TestScripts(t *testing.T) {
	path := binDir(t) + string(os.PathListSeparator) + os.Getenv("PATH")
	type testKey struct{}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", path)
			env.Setenv("REPO", testenv.Repository(t))
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus,
			"needs": func(ts *testscript.TestScript, _ bool, args []string) {
				scriptNeeds(ts, ts.Value(testKey{}).(testing.TB), args)
			},
		},
	})
}

func scriptStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exited, found := errors.AsType[*exec.ExitError](err); found {
		status = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func scriptNeeds(ts *testscript.TestScript, t testing.TB, needs []string) {
	t.Helper()
	for _, need := range needs {
		switch need {
		case "root":
			testenv.Root(t)
		case "shared":
			ts.Setenv("SHARED", testenv.Shared(t, ""))
		default:
			testenv.Program(t, need)
		}
	}
}
