package engine

import (
	"github.com/rocelab/rocelab/internal/sim/fabric"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/setup"
	"github.com/rocelab/rocelab/loader"
)

// CheckDatapath returns a *setup.ConflictError if the switches' tables do not fit a datapath.
func CheckDatapath(s *setup.Setup, kind loader.Kind) error {
	config := fabric.Config{Fabric: s.Fabric()}
	plan, err := config.Plan()
	if err != nil {
		return &setup.ConflictError{Key: "faults", Err: err}
	}
	layout, err := pipeline.NewLayout(plan)
	if err == nil && kind != loader.Native {
		err = layout.CheckKernel()
	}
	if err != nil {
		return &setup.ConflictError{Key: "topology", Err: err}
	}
	return nil
}

// This fails to compile if the pipeline has room for fewer faults than a setup may have.
const _ = uint(pipeline.MaxPortFaults - setup.MaxPortFaults)
