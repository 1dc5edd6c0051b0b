package fabric

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/rocelab/rocelab/internal/catalog"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

type pfcParams struct {
	Alpha    float64     `key:"alpha" min:"1/1024" max:"1024" doc:"A port and class is paused when it holds this many times what is free of the shared pool."`
	Reserve  units.Bytes `key:"reserve" max:"1GB" doc:"What it may hold beyond that, however full the pool is."`
	Headroom units.Bytes `key:"headroom" none:"auto" max:"1GB" doc:"Its room for what arrives after the pause. auto is the link's round trip at its rate, and four frames."`
	Pause    units.Time  `key:"pause" none:"longest" min:"1ns" doc:"How long a pause frame holds. The longest is 65535 quanta."`
	Style    string      `key:"style" of:"standard,ns3" doc:"ns3 is ConWeave's: headroom is used only once the pool is full, egress queues keep their limit, and only arrivals renew a pause."`
}

func init() {
	catalog.Register(catalog.FlowControl, "pfc", "Priority flow control: a switch pauses the class that fills its buffer, hop by hop.",
		func(units.Scale) pfcParams {
			return pfcParams{Alpha: 1.0 / 8, Reserve: 4 * units.KiB, Headroom: param.None, Pause: param.None, Style: "standard"}
		},
		func(p pfcParams, _ units.Scale) (FlowControl, error) {
			return FlowControl{check: p.check, reserved: p.reserved, plan: p.plan, attach: p.attach}, nil
		})
}

func (p pfcParams) plan(b *pipeline.BufferPlan) {
	b.Mode, b.IngressReserve = pipeline.PFC, int64(p.Reserve)
	if p.Style == "ns3" {
		b.Mode = pipeline.PFCNS3
	}
}

// neededHeadroom covers the frame that passed the threshold, the one that the pause waits behind, the pause
// itself, the one that the far end has begun by then, and all that is on the link meanwhile.
func neededHeadroom(c *Config, id topology.Port) units.Bytes {
	return NominalRate(c.Graph.Link(id)).BytesIn(c.Latency(id)+c.Latency(id.Peer())) + 4*units.Bytes(c.maxCharge())
}

func (p pfcParams) headroom(c *Config, id topology.Port) units.Bytes {
	if p.Headroom == param.None {
		return neededHeadroom(c, id)
	}
	return p.Headroom
}

// ns-3 sets aside one headroom for a port, and a packet for each of its eight queues. A reserve is two packets.
const ns3Reserves = 4

// pool returns what is left of a switch's buffer once each port and class has its headroom and reserve.
func (p pfcParams) pool(c *Config, node int) units.Bytes {
	pool := c.Buffers[node]
	for _, id := range c.Graph.Nodes[node].Ports {
		pool -= p.reserved(c, id)
	}
	return pool
}

func (p pfcParams) reserved(c *Config, id topology.Port) units.Bytes {
	classes, reserve := units.Bytes(bits.OnesCount8(c.Classes)), p.Reserve
	if p.Style == "ns3" {
		classes, reserve = 1, ns3Reserves*p.Reserve
	}
	return classes * (min(p.headroom(c, id), 2*units.GB) + reserve)
}

func (p pfcParams) check(c *Config) (warnings []string, err error) {
	for i, node := range c.Graph.Nodes {
		if !node.Switch {
			continue
		}
		if pool := p.pool(c, i); pool < units.Bytes(c.maxCharge()) {
			return nil, fmt.Errorf("PFC needs %v of %s's buffer as headroom for its %d ports, and the buffer is %v; raise switch.buffer",
				c.Buffers[i]-pool, node.Name, len(node.Ports), c.Buffers[i])
		}
		for _, id := range node.Ports {
			if needed := neededHeadroom(c, id); p.Style != "ns3" && warnings == nil && p.headroom(c, id) < needed {
				warnings = []string{fmt.Sprintf("a headroom of %v is less than the %v that can still arrive over %s after a pause, so PFC may drop frames",
					p.Headroom, needed, c.Graph.PortName(id.Peer()))}
			}
		}
	}
	return warnings, nil
}

// pfcPort is a port's two sides of PFC, by class.
type pfcPort struct {
	// pausedUntil is when the pauses that it obeys run out, and toldUntil when those that it sent do.
	pausedUntil, toldUntil [roce.ControlClass]units.Time
}

type pfc struct {
	*Fabric
	params pfcParams
	ns3    bool
	sides  []pfcPort
}

func (p pfcParams) attach(f *Fabric) flowController {
	for i, node := range f.config.Graph.Nodes {
		if node.Switch {
			state := &f.state.Nodes[i]
			if p.Style == "ns3" {
				// What is reserved counts as used, so that the egress limit leaves it out too.
				state.Used = int64(len(node.Ports)) * ns3Reserves * int64(p.Reserve)
			}
			state.Pool = state.Used + int64(p.pool(&f.config, i))
			for _, id := range node.Ports {
				f.ports[id].state.Headroom = int32(p.headroom(&f.config, id))
				f.ports[id].state.IngressAlpha = int64(p.Alpha * pipeline.AlphaOne)
			}
		}
	}
	return &pfc{Fabric: f, params: p, ns3: p.Style == "ns3", sides: make([]pfcPort, len(f.ports))}
}

// excess returns by how much a port and class is over its share of the pool.
func (c *pfc) excess(in *port, class uint8) float64 {
	held := float64(int64(in.state.Ingress[class]) - int64(c.params.Reserve))
	if held <= 0 {
		return math.Inf(-1)
	}
	return held - float64(in.state.IngressAlpha)/pipeline.AlphaOne*float64(in.node.Pool-in.node.Used)
}

func (c *pfc) admitted(fr *frame) {
	in, class := fr.in, fr.class
	if fr.inHeadroom {
		in.state.HeadroomUsed[class] += fr.charge
	}
	// ns-3 charges the pool for what is in headroom as well.
	if !fr.inHeadroom || c.ns3 {
		in.state.Ingress[class] += fr.charge
		in.node.Used += int64(fr.charge)
	}
	switch {
	case !c.ns3:
		if fr.inHeadroom && c.sides[in.id].toldUntil[class] == 0 {
			c.pause(in, class)
		}
	case in.state.HeadroomUsed[class] > 0 || c.excess(in, class) > 0:
		c.pause(in, class)
	default:
		c.resumeIfDrained(in, class)
	}
}

// released empties the headroom first, whichever frame it was that went there.
func (c *pfc) released(fr *frame) {
	in, class := fr.in, fr.class
	fromHeadroom := min(fr.charge, in.state.HeadroomUsed[class])
	in.state.HeadroomUsed[class] -= fromHeadroom
	if c.ns3 {
		fromHeadroom = 0
	}
	in.state.Ingress[class] -= fr.charge - fromHeadroom
	in.node.Used -= int64(fr.charge - fromHeadroom)
	c.resumeIfDrained(in, class)
}

func (c *pfc) resumeIfDrained(in *port, class uint8) bool {
	told := &c.sides[in.id].toldUntil[class]
	if *told == 0 {
		return false
	}
	// The gap keeps a port at its threshold from sending a pause and a resume for every frame.
	hysteresis := float64(3 * units.KiB)
	if c.ns3 {
		if hysteresis = 1; *told <= c.now {
			*told = 0
			return false
		}
	}
	if in.state.HeadroomUsed[class] > 0 || c.excess(in, class) > -hysteresis {
		return false
	}
	*told = 0
	c.send(in, class, 0)
	return true
}

func quantaTime(p *port, quanta uint16) units.Time {
	return p.rate.TimeFor(units.Bytes(quanta) * roce.PauseQuantum)
}

func (c *pfc) quanta(p *port) uint16 {
	if c.params.Pause == param.None {
		return math.MaxUint16
	}
	return uint16(min(p.rate.BytesIn(c.params.Pause)/roce.PauseQuantum+1, math.MaxUint16))
}

func (c *pfc) pause(in *port, class uint8) {
	quanta := c.quanta(in)
	c.counts.Pauses++
	c.send(in, class, quanta)
	told := &c.sides[in.id].toldUntil[class]
	if *told = c.now + quantaTime(in, quanta); !c.ns3 {
		// Renewing at half time leaves no gap, and repairs a pause frame that was lost.
		*told = c.now + max(quantaTime(in, quanta)/2, in.rate.TimeFor(units.Bytes(c.config.maxCharge())))
		c.setFlowTimer(in, *told)
	}
}

func (c *pfc) send(p *port, class uint8, quanta uint16) {
	const switchMAC = 0x02fe << 32
	pause := roce.Pause{SrcMAC: switchMAC | roce.MAC(p.id), Classes: 1 << class}
	pause.Quanta[class] = quanta
	pause.Encode(c.sendLinkFrame(p, linkFrameLength))
}

func (c *pfc) received(p *port, fr *frame) {
	var pause roce.Pause
	if !pause.Decode(fr.data) {
		return
	}
	for class := range roce.ControlClass {
		if pause.Classes&(1<<class) == 0 {
			continue
		}
		quanta := pause.Quanta[class]
		c.sides[p.id].pausedUntil[class] = c.now + quantaTime(p, quanta)
		if c.pauses.add(c.now, p, quanta == 0); quanta > 0 {
			p.pauses++
		}
	}
	c.obeyPauses(p)
}

func (c *pfc) obeyPauses(p *port) {
	blocked := uint8(0)
	for class, until := range &c.sides[p.id].pausedUntil {
		if until > c.now {
			blocked |= 1 << class
			c.setFlowTimer(p, until)
		}
	}
	c.block(p, blocked)
}

func (c *pfc) onTimer(p *port) {
	c.obeyPauses(p)
	for class := range uint8(roce.ControlClass) {
		switch told := c.sides[p.id].toldUntil[class]; {
		case told == 0 || c.ns3:
		case told > c.now:
			c.setFlowTimer(p, told)
		case !c.resumeIfDrained(p, class):
			c.pause(p, class)
		}
	}
}
