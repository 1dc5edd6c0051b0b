package fabric

import (
	"math"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

type pfcParams struct {
	Alpha    float64     `key:"alpha" min:"1/1024" max:"1024" doc:"A port and class is paused when it holds this many times what is free of the shared pool."`
	Reserve  units.Bytes `key:"reserve" max:"1GB" doc:"What it may hold beyond that, however full the pool is."`
	Headroom units.Bytes `key:"headroom" none:"auto" max:"1GB" doc:"Its room for what arrives after the pause. auto is the link's round trip at its rate and four frames, and more where a slow fault delays the pause."`
	Pause    units.Time  `key:"pause" none:"longest" min:"1ns" doc:"How long a pause frame holds. The longest is 65535 quanta."`
	Style    string      `key:"style" of:"standard,hpcc,ns3,ns3-rdma" doc:"The switch of HPCC's simulator, of ConWeave's (ns3) or of ns3-rdma. hpcc gives faster ports a larger alpha. The other two use headroom only once the pool is full, and egress queues keep their limit."`
}

// The styles that follow a simulator.
const styleHPCC, styleNS3, styleNS3RDMA = "hpcc", "ns3", "ns3-rdma"

// poolFirst holds where a paused port goes on filling the pool, and uses its headroom only once that is full.
func (p pfcParams) poolFirst() bool { return p.Style == styleNS3 || p.Style == styleNS3RDMA }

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
	if p.poolFirst() {
		b.Mode = pipeline.PFCNS3
	}
}

// pfcPort is a port's two sides of PFC, by class.
type pfcPort struct {
	// pausedUntil is when the pauses that it obeys run out, and toldUntil when those that it sent do or are due for renewal.
	pausedUntil, toldUntil [roce.ControlClass]units.Time
}

type pfc struct {
	*Fabric
	params                  pfcParams
	ns3, ns3RDMA, poolFirst bool
	sides                   []pfcPort
	// providedFor is the faults that the headroom allows for.
	providedFor []fault.Spec
}

func (p pfcParams) attach(f *Fabric) flowController {
	c := &pfc{
		Fabric: f, params: p, ns3: p.Style == styleNS3, ns3RDMA: p.Style == styleNS3RDMA, poolFirst: p.poolFirst(),
		sides: make([]pfcPort, len(f.ports)), providedFor: f.config.Faults,
	}
	for i, node := range f.config.Graph.Nodes {
		if node.Switch {
			f.state.Nodes[i].Used = c.usedAtRest(i)
			c.divide(&f.config, i)
			for _, id := range node.Ports {
				f.ports[id].state.IngressAlpha = int64(p.alpha(&f.config, id) * pipeline.AlphaOne)
			}
		}
	}
	return c
}

// excess returns by how much a port and class is over its share of the pool.
func (c *pfc) excess(in *port, class uint8) float64 {
	held := float64(int64(in.state.Ingress[class]) - int64(c.params.Reserve))
	if held <= 0 {
		return math.Inf(-1)
	}
	return held - float64(in.state.IngressAlpha)/pipeline.AlphaOne*float64(in.shared.Pool-in.shared.Used)
}

func (c *pfc) admitted(fr *frame) {
	in, class := fr.in, fr.class
	if fr.inHeadroom {
		in.state.HeadroomUsed[class] += fr.charge
	}
	// ns-3 charges the pool for what is in headroom as well.
	if !fr.inHeadroom || c.poolFirst {
		in.state.Ingress[class] += fr.charge
		in.shared.Used += int64(fr.charge)
	}
	switch {
	case c.ns3RDMA:
		c.review(in, class)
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
	if c.poolFirst {
		fromHeadroom = 0
	}
	in.state.Ingress[class] -= fr.charge - fromHeadroom
	in.shared.Used -= int64(fr.charge - fromHeadroom)
	if !c.ns3RDMA {
		c.resumeIfDrained(in, class)
	}
}

// review is CheckQueueFull of ns3-rdma, which runs when a frame arrives and halfway through a pause.
func (c *pfc) review(in *port, class uint8) {
	const resumeOffset = 16
	told := &c.sides[in.id].toldUntil[class]
	held, free := int64(in.state.Ingress[class])-int64(c.params.Reserve), in.shared.Pool-in.shared.Used
	switch {
	case c.excess(in, class) > 0:
		c.pause(in, class)
	case *told == 0:
	case float64(held) < c.params.Alpha*float64(free-resumeOffset):
		*told = 0
		c.send(in, class, 0)
	case *told <= in.now():
		// The pause is neither renewed nor lifted, and runs out.
		*told = units.Never
	}
}

func (c *pfc) resumeIfDrained(in *port, class uint8) bool {
	told := &c.sides[in.id].toldUntil[class]
	if *told == 0 {
		return false
	}
	// The gap keeps a port at its threshold from sending a pause and a resume for every frame.
	hysteresis := float64(3 * units.KiB)
	if c.ns3 {
		if hysteresis = 1; *told <= in.now() {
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

// quantumRate is the rate by which a link counts quanta. Both ends must agree, even if a fault slows one direction.
func quantumRate(p *port) units.Rate { return min(p.rate, p.rateBack) }

func quantaTime(p *port, quanta uint16) units.Time {
	return quantumRate(p).TimeFor(units.Bytes(quanta) * roce.PauseQuantum)
}

func (c *pfc) quanta(p *port) uint16 {
	if c.params.Pause == param.None {
		return math.MaxUint16
	}
	return uint16(min(quantumRate(p).BytesIn(c.params.Pause)/roce.PauseQuantum+1, math.MaxUint16))
}

func (c *pfc) pause(in *port, class uint8) {
	quanta := c.quanta(in)
	in.node.shard.counts.Pauses++
	c.send(in, class, quanta)
	told := &c.sides[in.id].toldUntil[class]
	if *told = in.now() + quantaTime(in, quanta); !c.ns3 {
		// Renewing at half time leaves no gap, and repairs a pause frame that was lost.
		*told = in.now() + max(quantaTime(in, quanta)/2, in.rate.TimeFor(units.Bytes(c.config.maxCharge())))
		in.setFlowTimer(*told)
	}
}

// rateChanged renews the pauses on a port's link, which were timed by the old rate.
func (c *pfc) rateChanged(p *port) {
	for _, end := range [...]*port{p, &c.ports[p.id.Peer()]} {
		for class, told := range &c.sides[end.id].toldUntil {
			if told != 0 && told != units.Never && !c.ns3 {
				c.pause(end, uint8(class))
			}
		}
	}
}

func (c *pfc) send(p *port, class uint8, quanta uint16) {
	const switchMAC = 0x02fe << 32
	pause := roce.Pause{SrcMAC: switchMAC | roce.MAC(p.id), Classes: 1 << class}
	pause.Quanta[class] = quanta
	pause.Encode(p.sendLinkFrame(linkFrameLength))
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
		c.sides[p.id].pausedUntil[class] = p.now() + quantaTime(p, quanta)
		if p.node.shard.pauses.add(p, quanta == 0); quanta > 0 {
			p.pauses++
		}
	}
	c.obeyPauses(p)
}

func (c *pfc) obeyPauses(p *port) {
	blocked := uint8(0)
	for class, until := range &c.sides[p.id].pausedUntil {
		if until > p.now() {
			blocked |= 1 << class
			p.setFlowTimer(until)
		}
	}
	p.node.shard.block(p, blocked)
}

func (c *pfc) onTimer(p *port) {
	c.obeyPauses(p)
	for class := range uint8(roce.ControlClass) {
		switch told := c.sides[p.id].toldUntil[class]; {
		case told == 0 || c.ns3:
		case told > p.now():
			p.setFlowTimer(told)
		case c.ns3RDMA:
			c.review(p, class)
		case !c.resumeIfDrained(p, class):
			c.pause(p, class)
		}
	}
}
