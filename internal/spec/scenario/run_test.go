package scenario

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/engine"
	datapath "github.com/rocelab/rocelab/loader"
)

func run(t *testing.T, s *Scenario) *results.Summary {
	t.Helper()
	measured, err := engine.Run(t.Context(), &s.Setup, engine.Options{Datapath: datapath.Native})
	if err != nil {
		t.Fatal(err)
	}
	return results.Summarise(s.Source(), measured)
}

// Each transfer is 1 MiB, which is 1024 frames of 1106 bytes and takes 90.6 µs on a link. Crossing two links adds 2 µs.
func TestCollectivesTakeTheTimeComputedByHand(t *testing.T) {
	const transfer, crossing = 1024 * 1106 * 8 / 100.0, 2000
	for kind, want := range map[string]float64{
		"allreduce": 6*(transfer+crossing) + crossing,
		"alltoall":  3*transfer + 2*crossing,
	} {
		got := float64(run(t, mustParse(t, star+"workload: [{"+kind+": {size: 4MiB}}]")).Collective.JCTNs)
		t.Logf("%s took %.0f ns against %.0f", kind, got, want)
		if near := math.Abs(got/want-1) <= 0.03; !near {
			t.Errorf("%s is more than 3%% off", kind)
		}
	}
}

func TestExamplesMeetTheirExpectations(t *testing.T) {
	paths, _ := filepath.Glob("../../../examples/*.yaml")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, line := range run(t, mustLoad(t, path)).Expect {
				if !line.Holds {
					t.Errorf("%s: found %s", line.Line, line.Found)
				}
			}
		})
	}
}
