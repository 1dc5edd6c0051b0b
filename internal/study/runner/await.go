package runner

import (
	"context"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/spec/scenario"
)

// Load is scenario.Load with a check of the expect lines. It gives up when ctx ends.
func Load(ctx context.Context, path string, options scenario.Options) (*scenario.Scenario, error) {
	return Await(ctx, func() (*scenario.Scenario, error) {
		s, err := scenario.Load(path, options)
		if err != nil {
			return nil, err
		}
		return s, results.CheckExpect(s)
	})
}

// Await returns what work returns, or ErrInterrupted as soon as ctx ends. The work then goes on unseen until the
// process ends, so it must change nothing: this is for reading and resolving input.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	if ctx.Err() != nil {
		return none, ErrInterrupted
	}
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ErrInterrupted
	}
}
