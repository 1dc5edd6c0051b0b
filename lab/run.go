package lab

import (
	"context"
	"fmt"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/study/runner"
)

// RunOptions are the flags of "rocelab run".
type RunOptions struct {
	// Set changes the scenario, with entries such as "recovery.timeout=1ms" or "seed=2".
	Set []string
	// Datapath is "xdp", "tc" or "native". If it is empty, the run takes xdp where it can and else native.
	Datapath string
	// Workers is how many threads run the nodes, which changes no result. If it is 0, your own program uses one.
	// Ask for more only if your schemes share no variables between queue pairs or switches.
	Workers int
	// Out is a new or empty folder for the results. If it is empty, nothing is written.
	Out string
}

// Summary is what a run measured.
type Summary struct{ summary *results.Summary }

// Run runs a scenario file on the virtual clock. A flow that fails or an expect line that is false is no error:
// see Summary.Faults. If ctx ends first, the summary so far comes with the context's error.
func Run(ctx context.Context, path string, options RunOptions) (*Summary, error) {
	datapath, err := runner.ParseDatapath(options.Datapath)
	if err != nil {
		return nil, err
	}
	if options.Workers < 0 || options.Workers > engine.MaxWorkers {
		return nil, fmt.Errorf("a run takes 1 to %d workers, not %d", engine.MaxWorkers, options.Workers)
	}
	s, err := scenario.Load(path, scenario.Options{Set: options.Set})
	if err == nil {
		err = runner.RequireRunnable(path, s)
	}
	if err != nil {
		return nil, err
	}
	var folder *results.Folder
	if options.Out != "" {
		if folder, err = results.Create(options.Out, false); err != nil {
			return nil, err
		}
		defer folder.Close()
	}
	summary, err := runner.Run(ctx, s, folder, runner.Options{Datapath: datapath, Workers: options.Workers})
	if err == nil && folder != nil {
		err = folder.Commit()
	}
	switch {
	case err != nil:
		return nil, err
	case summary.Partial:
		return &Summary{summary}, ctx.Err()
	}
	return &Summary{summary}, nil
}

// Number returns the figure with a dotted key of summary.json, such as "slowdown.p99".
// It is NaN if the run had nothing to measure for it. The error is for a key that names no figure.
func (s *Summary) Number(key string) (float64, error) {
	value, err := results.FindNumber(s.summary.Values(), key)
	return float64(value.Number), err
}

// Digest returns the hash of every frame's arrival time, place and headers.
func (s *Summary) Digest() string { return s.summary.Digest }

// Faults lists what would make "rocelab run" exit with 1: failed flows, a stall, and false expect lines.
func (s *Summary) Faults() []string { return s.summary.Faults() }

// String returns the summary that "rocelab run" prints.
func (s *Summary) String() string {
	var text strings.Builder
	_ = results.WriteStatements(&text, s.summary.Statements()) // a Builder cannot fail
	return text.String()
}
