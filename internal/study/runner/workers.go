package runner

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/scenario"
)

// workersFor returns how many threads run a scenario.
func workersFor(s *scenario.Scenario, options *Options) int {
	if options.Workers > 0 {
		return options.Workers
	}
	// Another module's schemes may share variables between queue pairs, so only their author can ask for more.
	if build, known := debug.ReadBuildInfo(); !known || build.Main.Path != "github.com/rocelab/rocelab" {
		return 1
	}
	return engine.BestWorkers(&s.Setup, cmp.Or(options.Processors, runtime.GOMAXPROCS(0)))
}
