// Package loader loads the pipeline into the kernel and attaches it to a lab's veths, or calls its native build.
//
// Labs are run through package lab. This package names their datapaths, and says which of them a machine can run.
package loader

import (
	"errors"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

// Kind names a datapath.
type Kind string

// The datapaths.
const (
	XDP    Kind = "xdp"
	TC     Kind = "tc"
	Native Kind = "native"
)

// ErrMachine is wrapped by the error of a datapath that cannot run on this machine, or with these privileges.
var ErrMachine = errors.New("this machine lacks something")

func init() {
	pipeline.Register(string(Native), openNative)
	for _, kind := range []Kind{XDP, TC} {
		pipeline.Register(string(kind), func(l *pipeline.Layout) (pipeline.Datapath, error) {
			if err := l.CheckKernel(); err != nil {
				return nil, err
			}
			return openKernel(kind, l)
		})
	}
}

// Probe reports whether a datapath works here, so that a test can skip where it does not. It sends a frame of
// the greatest size between two hosts, set up as in a live lab, and leaves nothing behind.
func Probe(kind Kind) (err error) {
	frame := make([]byte, 9100)
	datapath, err := pipeline.Open(string(kind), &pipeline.Plan{
		Nodes: []pipeline.NodePlan{{Name: "h0"}, {Name: "h1"}}, Ports: []pipeline.PortPlan{{Node: 0}, {Node: 1}}, Hosts: 2,
		MaxFrame: len(frame), Live: kind != Native, Policy: pipeline.StagePlan{Name: "ecmp"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, datapath.Close()) }()
	verdict, err := datapath.Hop(1, frame)
	if err == nil && verdict.Action != pipeline.Deliver {
		return machineError{errors.New("the program is attached, but the kernel lost a frame on its way there")}
	}
	return err
}
