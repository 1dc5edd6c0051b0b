package main

import (
	"github.com/rocelab/rocelab/lb"
	"github.com/rocelab/rocelab/units"
)

type rotateParams struct {
	Ports int `key:"ports" min:"1" max:"16384" doc:"How many source ports a queue pair takes in turn."`
}

func init() {
	lb.Register("rotate", "The NIC takes source ports in turn, and switches hash them.",
		func(units.Scale) rotateParams { return rotateParams{Ports: 64} },
		func(p rotateParams, _ units.Scale) (lb.Policy, error) {
			return lb.Policy{
				Switch:     "ecmp",
				NewChooser: func(seed uint64) lb.Chooser { return &rotation{first: uint16(seed), ports: uint16(p.Ports)} },
			}, nil
		})
}

type rotation struct{ first, ports, turn uint16 }

func (r *rotation) Entropy(units.Time) uint16 {
	r.turn = (r.turn + 1) % r.ports
	return r.first + r.turn
}

func (r *rotation) OnAck(units.Time, uint16, bool) {}
func (r *rotation) OnTimeout(units.Time)           {}
