package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// floors lists the folders from the bottom up, as docs/architecture.md does. Those of one row share a floor.
var floors = [][]string{
	{"internal/base", "units"},
	{"roce", "recovery", "congestion", "lb", "traffic", "nic", "bpf", "netns-lab", "experiments"},
	{"internal/spec"},
	{"internal/sim", "loader"},
	{"internal/analysis", "internal/rdma"},
	{"internal/study", "internal/live"},
	{"internal/cli"},
	{"lab", "cmd", "examples", "tests"},
}

func floorOf(folder string) int {
	return slices.IndexFunc(floors, func(floor []string) bool {
		return slices.ContainsFunc(floor, func(top string) bool { return folder == top || strings.HasPrefix(folder, top+"/") })
	})
}

func TestImportsGoOnlyDown(t *testing.T) {
	const module = "github.com/rocelab/rocelab/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Repository(t)
	imports := 0
	for line := range strings.Lines(succeed(t, list)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		if floorOf(from) < 0 {
			t.Errorf("%s is on no floor", from)
		}
		for _, path := range paths[1:] {
			if to, ours := strings.CutPrefix(path, module); ours {
				if imports++; floorOf(to) > floorOf(from) {
					t.Errorf("%s imports %s, which is above it", from, to)
				}
			}
		}
	}
	if imports == 0 {
		t.Error("no imports were listed")
	}
}
