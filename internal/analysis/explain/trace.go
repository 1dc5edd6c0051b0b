// Package explain finds a run's worst flows, and tells what happened to one of them.
package explain

import (
	"context"
	"errors"
	"fmt"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/study/runner"
	"github.com/rocelab/rocelab/loader"
)

// Story is all that happened to one flow.
type Story struct {
	Flow results.FlowRow
	// Events is in order of time. It is empty for a flow that never started.
	Events []outcome.Event

	summary *results.Summary
	graph   *topology.Graph
}

// Find returns the flow with that number.
func Find(flows []results.FlowRow, id int) (results.FlowRow, error) {
	if id < 0 || id >= len(flows) {
		return results.FlowRow{}, fmt.Errorf("the run has no flow %d; its flows are 0 to %d", id, len(flows)-1)
	}
	return flows[id], nil
}

// Repeatable says why a run cannot be repeated to get a flow's story, or returns nil.
func Repeatable(summary *results.Summary) error {
	switch {
	case summary.Partial:
		return errors.New("the run was interrupted, so it cannot be repeated to follow a flow")
	case summary.Clock != "virtual":
		return errors.New("the run was on the wall clock, so it cannot be repeated to follow a flow")
	}
	return nil
}

// Trace runs a folder's scenario again while it follows the flow. Only a run with the same digest is believed.
// progress may be nil.
func Trace(ctx context.Context, run *results.Run, flow results.FlowRow, progress func(share float64)) (*Story, error) {
	story := &Story{Flow: flow, summary: run.Summary}
	if !flow.StartNs.Known() {
		return story, nil
	}
	if err := Repeatable(run.Summary); err != nil {
		return nil, err
	}
	s, err := runner.Load(ctx, run.ScenarioPath(), scenario.Options{})
	if err != nil {
		return nil, err
	}
	options := engine.Options{Datapath: loader.Native, TraceFlow: &flow.ID}
	if progress != nil {
		options.Progress = func(p engine.Progress) { progress(float64(p.Hops) / float64(max(1, run.Summary.Frames.Hops))) }
	}
	again, err := engine.Run(ctx, &s.Setup, options)
	if err != nil {
		return nil, exit.Failed(err)
	}
	if again.Partial {
		return nil, runner.ErrInterrupted
	}
	if digest := fmt.Sprintf("%016x", again.Digest); digest != run.Summary.Digest {
		return nil, fmt.Errorf("%s now runs to the digest %s and not %s, so its story would be another run's; "+
			"either its files were edited, or rocelab has changed since version %s", run.ScenarioPath(), digest, run.Summary.Digest, run.Summary.Version)
	}
	story.Events, story.graph = again.Trace, s.Graph
	return story, nil
}
