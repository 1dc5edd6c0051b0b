package runner

import (
	"context"
	"fmt"

	"github.com/rocelab/rocelab/internal/analysis/explain"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/loader"
)

// Follow runs a folder's scenario again while it follows the flow. Only a run with the same digest is believed.
// progress may be nil.
func Follow(ctx context.Context, run *results.Run, flow results.FlowRow, progress func(share float64)) (*explain.Story, error) {
	if !flow.StartNs.Known() {
		return explain.NewStory(flow, run.Summary, nil, nil), nil
	}
	if err := explain.Repeatable(run.Summary); err != nil {
		return nil, err
	}
	s, err := Load(ctx, run.ScenarioPath(), scenario.Options{})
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
		return nil, ErrInterrupted
	}
	if digest := fmt.Sprintf("%016x", again.Digest); digest != run.Summary.Digest {
		return nil, fmt.Errorf("%s now runs to the digest %s and not %s, so its story would be another run's; "+
			"either its files were edited, or rocelab has changed since version %s", run.ScenarioPath(), digest, run.Summary.Digest, run.Summary.Version)
	}
	return explain.NewStory(flow, run.Summary, again.Trace, s.Graph), nil
}

// Follower is Follow for any flow of one run, as a report asks for it.
func Follower(ctx context.Context, run *results.Run, progress func(share float64)) func(results.FlowRow) (*explain.Story, error) {
	return func(flow results.FlowRow) (*explain.Story, error) { return Follow(ctx, run, flow, progress) }
}
