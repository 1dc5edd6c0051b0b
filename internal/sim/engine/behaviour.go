package engine

import (
	"math"
	"sync"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/units"
)

// Behaviour returns what the setup's NICs do on its longest path.
func (s *Setup) Behaviour() *nic.Behaviour {
	behaviour := &nic.Behaviour{
		Recovery: s.Recovery.Scheme, Congestion: s.Congestion.Scheme, Protection: s.Protection.Scheme, Paths: s.LB.Scheme,
		Placement: s.placement(), ControlAcks: s.NIC.AckClass == "control", UnpausedAcks: s.NIC.AckClass == "unpaused",
		LoosePacing: s.NIC.Pacing == "ns3", WindowFollowsRate: s.NIC.WindowFollowsRate, Charge: s.Wire.Charge,
	}
	if s.NIC.Window != param.None {
		behaviour.Window = s.NIC.Window
	}
	return behaviour
}

var placements = map[string]recovery.Placement{"in_order": recovery.DiscardAhead, "kept_ahead": recovery.KeepAhead, "direct": recovery.Direct}

func (s *Setup) placement() recovery.Placement {
	if chosen, found := placements[s.NIC.Placement]; found {
		return chosen
	}
	return s.Recovery.Scheme.LeastPlacement()
}

// pathBehaviours fits the schemes' defaults to each queue pair's own path. Any thread may use it.
type pathBehaviours struct {
	setup  *Setup
	mutex  sync.RWMutex
	byEnds map[[2]int32]*pathBehaviour
	known  map[pathKind]*pathBehaviour
}

type pathBehaviour struct {
	nic.Behaviour
	rtt units.Time
}

func newPathBehaviours(s *Setup) *pathBehaviours {
	return &pathBehaviours{setup: s, byEnds: map[[2]int32]*pathBehaviour{}, known: map[pathKind]*pathBehaviour{}}
}

type pathKind struct {
	scale  units.Scale
	window units.Bytes
}

func (p *pathBehaviours) towards(node, peer int) *nic.Behaviour {
	if node == peer {
		return nil
	}
	return &p.between(node, peer).Behaviour
}

func (p *pathBehaviours) between(node, peer int) *pathBehaviour {
	s := p.setup
	ends := [2]int32{s.survey.Twins.Kind[node], s.survey.Twins.Kind[peer]}
	p.mutex.RLock()
	found := p.byEnds[ends]
	if p.mutex.RUnlock(); found != nil {
		return found
	}
	kind := pathKind{s.pathScale(node, peer), s.windowBetween(node, peer)}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.byEnds[ends] = p.fit(kind)
	return p.byEnds[ends]
}

func (p *pathBehaviours) fit(kind pathKind) *pathBehaviour {
	s := p.setup
	if known := p.known[kind]; known != nil {
		return known
	}
	// What switches write into a packet has one format in the whole fabric.
	format := kind.scale
	if s.Congestion.Scheme.Trailer > 0 {
		format = s.Scale
	}
	b := &pathBehaviour{*s.Behaviour(), kind.scale.RTT}
	b.Recovery, b.Paths, b.Window = s.Recovery.Refit(kind.scale, kind.scale), s.LB.Refit(kind.scale, kind.scale), kind.window
	if fitted := s.Congestion.Refit(kind.scale, format); fitted.Trailer == b.Congestion.Trailer {
		b.Congestion = fitted
	}
	p.known[kind] = b
	return b
}

// windowBetween returns the cap on unacknowledged payload, or 0 for none.
func (s *Setup) windowBetween(from, to int) units.Bytes {
	window := max(0, s.NIC.Window)
	if !s.NIC.WindowFollowsPath {
		return window
	}
	slowest, rtt := units.Rate(math.MaxInt64), units.Time(0)
	for _, port := range s.survey.Path(from, to) {
		link := s.Graph.Link(port)
		onLink := link.NominalRate().TimeFor(s.MTU)
		slowest, rtt = min(slowest, link.NominalRate()), rtt+2*link.Delay+onLink-onLink%units.Nanosecond
	}
	return min(window, max(1, slowest.BytesIn(rtt)))
}
