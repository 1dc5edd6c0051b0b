package live

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/spec/scenario"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startDefault brings up the default lab in this process.
func startDefault(t testing.TB, prefix string) *Lab {
	t.Helper()
	testenv.Root(t)
	folder, err := FolderOf(fmt.Sprint(prefix, os.Getpid()))
	must(t, err)
	fabric, err := LoadFabric("", scenario.Options{})
	must(t, err)
	lab, err := Start(t.Context(), folder, Config{Scenario: fabric})
	must(t, err)
	return lab
}

func TestALabThatFailsKeepsOnlyItsLog(t *testing.T) {
	lab, cause := startDefault(t, "failing-"), errors.New("the cause")
	folder := lab.Folder
	must(t, os.WriteFile(folder.Path(logFile), nil, 0o600))
	lab.stop(cause)
	if err := lab.Close(); !errors.Is(err, cause) {
		t.Errorf("Close returned %v", err)
	}
	if left, _ := os.ReadDir(folder.Path("")); len(left) != 2 || left[0].Name() != lockFile || left[1].Name() != logFile {
		t.Errorf("there remain %v", left)
	}
	if _, err := folder.Status(t.Context()); err == nil || !strings.Contains(err.Error(), folder.Path(logFile)) {
		t.Errorf("status must point to the log, and says: %v", err)
	}
	_, err := folder.Down(t.Context())
	must(t, err)
	if _, err := os.Stat(folder.Path("")); err == nil {
		t.Error("down left the folder")
	}
}
