package engine

import (
	"context"
	"errors"

	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/loader"
	"github.com/rocelab/rocelab/units"
)

// Progress is how far a run has got.
type Progress struct {
	Now          units.Time
	Ended, Flows int
	// Delivered and Bytes count the payload of the flows known so far.
	Delivered, Bytes units.Bytes
	Hops             int64
}

// Options are the choices that do not change a run's results.
type Options struct {
	Datapath loader.Kind
	// Capture, if set, sees each frame as it reaches the far end of the link direction that leaves by port.
	// dropped is the reason if it was lost on that link or refused there, and otherwise empty.
	Capture func(at units.Time, port topology.Port, frame []byte, dropped string)
	// Progress, if set, is called some tens of times a second.
	Progress func(Progress)
	// TraceFlow, if set, names the flow whose story goes into the outcome.
	TraceFlow *int
}

// Run runs a setup on the virtual clock. If ctx ends first, the outcome is partial and the error is nil.
func Run(context.Context, *Setup, Options) (*outcome.Outcome, error) {
	return nil, errors.New("the engine has no event loop")
}
