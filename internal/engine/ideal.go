package engine

import (
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/units"
)

// path is a shortest path, as far as a lone flow can tell it from another.
type path struct {
	rates   []units.Rate
	latency units.Time
}

// ideals computes the time that a flow takes alone at line rate, with standard headers, on its best shortest path.
type ideals struct {
	setup  *Setup
	routes *topology.Routes
	// Hosts whose links and neighbours are alike have the same kind, and share their paths.
	kinds []int32
	known map[[2]int32][]path
}

func newIdeals(s *Setup) *ideals {
	g := s.Graph
	d := &ideals{setup: s, routes: g.Routes(nil), kinds: make([]int32, len(g.Nodes)), known: map[[2]int32][]path{}}
	first := map[string]int{}
	for i, node := range g.Nodes {
		if d.kinds[i] = int32(i); node.Switch {
			continue
		}
		var likeness []byte
		for _, port := range node.Ports {
			likeness = fmt.Appendln(likeness, g.Neighbour(port), int64(g.Link(port).Rate), int64(g.Link(port).Delay))
		}
		if _, seen := first[string(likeness)]; !seen {
			first[string(likeness)] = i
		}
		d.kinds[i] = int32(first[string(likeness)])
	}
	return d
}

// paths keeps, of the paths with the same rates, the one with the least latency.
func (d *ideals) paths(node, dst int) []path {
	if node == dst {
		return []path{{}}
	}
	key := [2]int32{d.kinds[node], d.kinds[dst]}
	found, known := d.known[key]
	if known {
		return found
	}
	g := d.setup.Graph
	for _, port := range d.routes.AppendNext(nil, node, dst) {
		rate := fabric.NominalRate(g.Link(port))
		for _, rest := range d.paths(g.Neighbour(port), dst) {
			latency := rest.latency + d.setup.latencyOver(port)
			if i := slices.IndexFunc(found, func(p path) bool { return p.rates[0] == rate && slices.Equal(p.rates[1:], rest.rates) }); i >= 0 {
				found[i].latency = min(found[i].latency, latency)
			} else {
				found = append(found, path{append([]units.Rate{rate}, rest.rates...), latency})
			}
		}
	}
	d.known[key] = found
	return found
}

// train is the packets of a transfer, as charged to a link: a first, some like each other, and a last.
type train struct {
	first, middle, last int
	middles             int64
}

func (d *ideals) of(flow *workload.Flow) units.Time {
	const reth, aeth = 16, 4
	s, src, dst := d.setup, int(flow.Src), int(flow.Dst)
	firstExtra, lastExtra, back := 0, 0, ackLength
	switch flow.Verb {
	case workload.Write:
		firstExtra = reth
	case workload.Read:
		firstExtra, lastExtra, back, src, dst = aeth, aeth, plainHeaders+reth, dst, src
	}
	charge := func(payload units.Bytes, extra int) int {
		const shortest = 60
		return s.Wire.Charge(max(shortest, plainHeaders+extra+int(payload+3)&^3), int(payload))
	}
	packets := s.packetsOf(flow.Bytes)
	data := train{first: charge(min(flow.Bytes, s.MTU), firstExtra)}
	if packets > 1 {
		data.middle, data.middles, data.last = charge(s.MTU, 0), packets-2, charge(flow.Bytes-units.Bytes(packets-1)*s.MTU, lastExtra)
	}
	return d.best(src, dst, data) + d.best(dst, src, train{first: s.Wire.Charge(back, -1)})
}

func (d *ideals) best(src, dst int, t train) units.Time {
	best := units.Never / 2
	for _, p := range d.paths(src, dst) {
		best = min(best, p.latency+d.crossing(p.rates, t))
	}
	return best
}

// crossing returns when a train's last bit leaves the last link. Each link sends a packet once it has all of it
// and has sent the one before, so the middle ones queue at the slowest link that they have met so far.
func (d *ideals) crossing(rates []units.Rate, t train) units.Time {
	wire := &d.setup.Wire
	// entered is when the first middle packet has crossed the link, and ahead is when the last one has.
	var first, entered, ahead, last units.Time
	for _, rate := range rates {
		first += wire.Duration(rate, t.first)
		if t.middles == 0 {
			ahead = first
		} else {
			each := wire.Duration(rate, t.middle)
			entered = max(entered, first) + each
			ahead = max(ahead+each, entered+units.Time(min(float64(t.middles-1)*float64(each), float64(endOfTime))))
		}
		last = max(last, ahead) + wire.Duration(rate, t.last)
	}
	return last
}
