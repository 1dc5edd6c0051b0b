package fabric

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// maxHeadroom keeps sums of headroom far from overflow. No buffer is larger.
const maxHeadroom = 2 * units.GB

// neededHeadroom covers the frame that passed the threshold, the one that the pause waits behind, the pause
// itself, the one that the far end has begun by then, and all that is on the link meanwhile.
func neededHeadroom(c *Config, id topology.Port) units.Bytes {
	onLink := c.Graph.Link(id).NominalRate().BytesIn(c.Latency(id) + c.Latency(id.Peer()))
	var slowed units.Bytes
	for i := range c.Faults {
		if spec := &c.Faults[i]; spec.Slows(c.Graph, id) {
			slowed = max(slowed, slowedHeadroom(c, id, spec))
		}
	}
	return min(onLink, maxHeadroom) + 4*units.Bytes(c.maxCharge()) + slowed
}

// slowedHeadroom returns how much more arrives at a port while its pause crawls out under a slow fault.
// The pause waits behind a frame, and behind a pause and a resume of each class.
func slowedHeadroom(c *Config, id topology.Port, out *fault.Spec) units.Bytes {
	in := c.Graph.Link(id).NominalRate()
	for i := range c.Faults {
		// Less arrives if the way in is slow throughout. In a live lab that fault may be cleared.
		if spec := &c.Faults[i]; c.SpareFaults == 0 && spec.Slows(c.Graph, id.Peer()) && spec.Start <= out.Start && spec.Until() == units.Never {
			in = min(in, spec.Rate)
		}
	}
	ahead := units.Bytes(c.maxCharge() + 2*bits.OnesCount8(c.Classes)*c.Wire.Charge(linkFrameLength, -1))
	return max(0, min(in.BytesIn(out.Rate.TimeFor(ahead)), maxHeadroom)-ahead)
}

func (p pfcParams) headroom(c *Config, id topology.Port) units.Bytes {
	if p.Headroom != param.None {
		return p.Headroom
	}
	headroom := neededHeadroom(c, id)
	if link := c.Graph.Link(id); p.Style == styleHPCC {
		headroom = max(headroom, 3*min(link.NominalRate().BytesIn(link.Delay), maxHeadroom))
	}
	return min(headroom, maxHeadroom)
}

// alpha follows pfc_a_shift in HPCC's third.cc for that style.
func (p pfcParams) alpha(c *Config, id topology.Port) float64 {
	alpha, g := p.Alpha, c.Graph
	if p.Style == styleHPCC {
		hostRate := g.Link(g.Nodes[g.Hosts[0]].Ports[0]).NominalRate()
		for rate := g.Link(id).NominalRate(); rate > hostRate && alpha < 1; rate /= 2 {
			alpha = min(2*alpha, 1)
		}
	}
	return alpha
}

// ConWeave sets aside a packet for each of a port's eight queues. A reserve is two packets.
const ns3Reserves = 4

// reserved returns what is kept out of the pool for a port. The simulators keep one headroom for all its classes.
func (p pfcParams) reserved(c *Config, id topology.Port) units.Bytes {
	switch p.Style {
	case styleNS3RDMA:
		return 0
	case styleNS3:
		return p.headroom(c, id) + ns3Reserves*p.Reserve
	case styleHPCC:
		return p.headroom(c, id) + p.Reserve
	}
	return units.Bytes(bits.OnesCount8(c.Classes)) * (p.headroom(c, id) + p.Reserve)
}

// pool returns the part of a switch's buffer that its ports share before they are paused.
func (p pfcParams) pool(c *Config, node int) units.Bytes {
	pool := c.Buffers[node]
	if p.Style == styleNS3RDMA {
		// broadcom-node.cc has a pool of 4000 packets of 1030 B in a buffer of 9 MB, whatever the ports.
		return pool * (4000 * 1030) / (9 * units.MB)
	}
	for _, id := range c.Graph.Nodes[node].Ports {
		pool -= p.reserved(c, id)
	}
	return pool
}

func (p pfcParams) checkPool(c *Config, node int) error {
	pool, n := p.pool(c, node), &c.Graph.Nodes[node]
	if pool >= units.Bytes(c.maxCharge()) {
		return nil
	}
	remedy := "raise switch.buffer"
	for _, id := range n.Ports {
		for i := range c.Faults {
			if spec := &c.Faults[i]; p.Headroom == param.None && spec.Slows(c.Graph, id) && slowedHeadroom(c, id, spec) > 0 {
				remedy = fmt.Sprintf("raise switch.buffer, or the rate of the slow fault that delays the pauses over %s", c.Graph.PortName(id))
			}
		}
	}
	return fmt.Errorf("PFC needs %v of %s's buffer as headroom for its %d ports, and the buffer is %v; %s",
		c.Buffers[node]-pool, n.Name, len(n.Ports), c.Buffers[node], remedy)
}

func (p pfcParams) check(c *Config) (warnings []string, err error) {
	for i, node := range c.Graph.Nodes {
		if !node.Switch {
			continue
		}
		if err := p.checkPool(c, i); err != nil {
			return nil, err
		}
		for _, id := range node.Ports {
			if needed := neededHeadroom(c, id); !p.poolFirst() && warnings == nil && p.headroom(c, id) < needed {
				warnings = []string{fmt.Sprintf("a headroom of %v is less than the %v that can still arrive over %s after a pause, so PFC may drop frames",
					p.Headroom, needed, c.Graph.PortName(id.Peer()))}
			}
		}
	}
	return warnings, nil
}

// divide gives a switch its pool, and its ports their headroom.
func (c *pfc) divide(config *Config, node int) {
	ports := config.Graph.Nodes[node].Ports
	c.state.Nodes[node].Pool = c.usedAtRest(node) + int64(c.params.pool(config, node))
	for _, id := range ports {
		c.ports[id].state.Headroom = int32(c.params.headroom(config, id))
	}
}

// usedAtRest counts ConWeave's reserves as used, so that the egress limit leaves them out too.
func (c *pfc) usedAtRest(node int) int64 {
	if c.params.Style != styleNS3 {
		return 0
	}
	return int64(len(c.config.Graph.Nodes[node].Ports)) * ns3Reserves * int64(c.params.Reserve)
}

// provideFor widens the headroom for a slow fault that is added during a run. It stays wide after the fault is
// cleared, since frames may still be in it.
func (c *pfc) provideFor(spec fault.Spec, ports []topology.Port) error {
	config := c.config
	config.Faults = slices.Concat(c.providedFor, []fault.Spec{spec})
	var switches []int
	for _, id := range ports {
		if node := config.Graph.Owner(id); config.Graph.Nodes[node].Switch {
			switches = append(switches, node)
		}
	}
	slices.Sort(switches)
	switches = slices.Compact(switches)
	for _, node := range switches {
		if err := c.params.checkPool(&config, node); err != nil {
			return err
		}
	}
	for _, node := range switches {
		c.divide(&config, node)
	}
	c.providedFor = config.Faults
	return nil
}
