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
				Switch: "ecmp",
				NewChooser: func(seed uint64) lb.Chooser {
					return &rotation{first: uint16(seed), ports: uint16(p.Ports), lossy: make([]bool, p.Ports)}
				},
			}, nil
		})
}

type rotation struct {
	first, ports, turn uint16
	// lossy has the turns whose port lost a packet. Each is passed over once.
	lossy []bool
}

func (r *rotation) Entropy(units.Time) uint16 {
	for r.turn = (r.turn + 1) % r.ports; r.lossy[r.turn]; r.turn = (r.turn + 1) % r.ports {
		r.lossy[r.turn] = false
	}
	return r.first + r.turn
}

// OnLoss is optional. Only the low 14 bits of an entropy come back.
func (r *rotation) OnLoss(_ units.Time, entropy uint16, _ bool) {
	r.lossy[(entropy-r.first)%(1<<14)] = true
}

func (r *rotation) OnAck(units.Time, uint16, bool) {}
func (r *rotation) OnTimeout(units.Time)           {}
