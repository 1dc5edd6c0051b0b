// Package loader runs the pipeline, in the kernel or in process, and gives typed access to its state.
package loader

import (
	"errors"
	"fmt"
)

// Kind names a datapath.
type Kind string

// The datapaths.
const (
	XDP    Kind = "xdp"
	TC     Kind = "tc"
	Native Kind = "native"
)

// ErrMachine is wrapped by every error that comes of something the machine lacks.
var ErrMachine = errors.New("this machine lacks something")

// Datapath presents frames to the pipeline of the node that they reach.
type Datapath interface {
	State() *State
	// Hop presents a frame that arrives at a port, as described by State().Hop, and rewrites it in place.
	// The frame's capacity is at least 96 bytes. The verdict is valid until the next call.
	// A frame that the machine lost has the verdict Drop for DropHost; an error ends the run.
	Hop(port int32, frame []byte) (*Verdict, error)
	Close() error
}

// Open builds the state for a plan, and whatever else the datapath needs.
func Open(kind Kind, plan *Plan) (Datapath, error) {
	l, err := newLayout(plan)
	if err != nil {
		return nil, err
	}
	switch kind {
	case Native:
		return openNative(l)
	case XDP, TC:
		kernel, err := openKernel(kind, l)
		if err != nil {
			return nil, err
		}
		return kernel, nil
	}
	return nil, fmt.Errorf("unknown datapath %q", kind)
}
