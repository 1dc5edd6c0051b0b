package main

import (
	"github.com/rocelab/rocelab/lb"
	"github.com/rocelab/rocelab/units"
)

// This policy runs only in a checkout whose pipeline has pipeline/roundrobin.h.
func init() {
	lb.Register("roundrobin", "Each switch takes its next hops in turn, for each destination.",
		func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (lb.Policy, error) {
			return lb.Policy{Switch: "roundrobin", TableBytes: func(hosts, _, _ int) int { return 4 * hosts }, NeedsQueues: true}, nil
		})
}
