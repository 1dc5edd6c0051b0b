package nic

import (
	"testing"

	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func TestEachConnectionHasTheBehaviourOfItsPath(t *testing.T) {
	const near, far roce.IPv4 = 2, 3
	n := nicWith(t, "gbn", 1)
	n.config.Window = 1000
	long := *n.config.Behaviour
	long.Window = 9000
	n.config.Towards = func(peer roce.IPv4) *Behaviour { return map[roce.IPv4]*Behaviour{far: &long}[peer] }
	for peer, want := range map[roce.IPv4]units.Bytes{near: 1000, far: 9000} {
		qp, err := n.CreateQP(QPConfig{Number: uint32(peer)})
		if err != nil {
			t.Fatal(err)
		}
		if err := qp.Connect(Connection{Peer: Peer{Address: peer}, MTU: 1000}); err != nil {
			t.Fatal(err)
		}
		if got := qp.Gauges(0).Window; got != want {
			t.Errorf("the window towards %v is %d, want %d", peer, got, want)
		}
	}
}
