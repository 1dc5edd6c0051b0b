// Package pipeline is the Go side of the pipeline in bpf/: its plan, its state and its verdicts.
// These are generated from the C structures and change with them, so they are no part of package loader's promise.
package pipeline

import "fmt"

// Datapath presents frames to the pipeline of the node that they reach.
type Datapath interface {
	State() *State
	// Hop presents a frame that arrives at a port, as described by State().Hop, and rewrites it in place.
	// The frame's capacity is at least 96 bytes. The verdict is valid until the next call.
	// A frame that the machine lost has the verdict Drop for DropHost; an error ends the run.
	Hop(port int32, frame []byte) (*Verdict, error)
	Close() error
}

// Laned is a datapath that several threads can use at once, each by a lane of its own and for the nodes of that lane.
// The datapath itself is lane 0.
type Laned interface {
	// Lane returns a further lane. Its State differs from the datapath's in Hop alone. It is closed before the datapath.
	Lane(number int) (Datapath, error)
}

var drivers = map[string]func(*Layout) (Datapath, error){}

// Register adds a datapath. Package loader has them all, and registers them as database/sql's drivers do.
func Register(name string, open func(*Layout) (Datapath, error)) { drivers[name] = open }

// Open builds the state for a plan, and whatever else the named datapath needs.
func Open(name string, plan *Plan) (Datapath, error) {
	open, known := drivers[name]
	if !known {
		return nil, fmt.Errorf("unknown datapath %q", name)
	}
	l, err := NewLayout(plan)
	if err != nil {
		return nil, err
	}
	return open(l)
}
