package engine

import (
	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// The lengths of standard frames, without payload.
const (
	plainHeaders = 58
	ackLength    = 62
)

// trip is the cost of the slowest way from a node to a host and back.
type trip struct {
	rtt units.Time
	// queueing is how long one byte in each switch queue on the way out would delay it, in picoseconds.
	queueing float64
	switches int
}

// Measure sets Scale from the graph, the MTU, the wire, the latencies and the switches' buffer.
func (s *Setup) Measure() {
	g := s.Graph
	scale := units.Scale{MTU: s.MTU, Buffer: s.Switch.Buffer, Kmin: max(0, s.Switch.ECN.Kmin), Kmax: s.Switch.ECN.Kmax}
	var longest trip
	hosts, routes := g.Representatives()
	for _, dst := range hosts {
		for _, port := range g.Nodes[dst].Ports {
			scale.Rate = max(scale.Rate, fabric.NominalRate(g.Link(port)))
		}
		known := map[int]trip{dst: {}}
		for _, src := range g.Hosts {
			longest = longest.max(s.tripFrom(routes, src, dst, known))
		}
	}
	scale.RTT, scale.Switches = longest.rtt, longest.switches
	scale.BDP = max(s.MTU, scale.Rate.BytesIn(scale.RTT))
	fullQueue := float64(s.Switch.Buffer) * s.Switch.Alpha / (1 + s.Switch.Alpha)
	scale.LoadedRTT = scale.RTT + units.Time(min(fullQueue*longest.queueing, float64(10_000*units.Second)))
	s.Scale = scale
}

func (t trip) max(u trip) trip {
	return trip{max(t.rtt, u.rtt), max(t.queueing, u.queueing), max(t.switches, u.switches)}
}

func (s *Setup) tripFrom(routes *topology.Routes, node, dst int, known map[int]trip) trip {
	longest, found := known[node]
	if found {
		return longest
	}
	g, mtu := s.Graph, int(s.MTU)
	for _, port := range routes.AppendNext(nil, node, dst) {
		rate, rest := fabric.NominalRate(g.Link(port)), s.tripFrom(routes, g.Neighbour(port), dst, known)
		rest.rtt += s.Wire.Duration(rate, s.Wire.Charge(plainHeaders+mtu, mtu)) + s.latencyOver(port) +
			s.Wire.Duration(rate, s.Wire.Charge(ackLength, -1)) + s.latencyOver(port.Peer())
		if g.Nodes[node].Switch {
			rest.queueing += 8 * float64(units.Second) / float64(rate)
			rest.switches++
		}
		longest = longest.max(rest)
	}
	known[node] = longest
	return longest
}

func (s *Setup) latencyOver(port topology.Port) units.Time {
	config := fabric.Config{Graph: s.Graph, Switch: s.Switch, NICLatency: s.NIC.Latency}
	return config.Latency(port)
}
