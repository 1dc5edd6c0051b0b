package scenario

import (
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	datapath "github.com/rocelab/rocelab/loader"
)

func run(t *testing.T, s *Scenario) *outcome.Outcome {
	t.Helper()
	measured, err := engine.Run(t.Context(), &s.Setup, engine.Options{Datapath: datapath.Native})
	if err != nil {
		t.Fatal(err)
	}
	return measured
}
