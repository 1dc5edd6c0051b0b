package fabric

import (
	"fmt"
	"math/bits"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

type laneParams struct {
	LaneBuffer units.Bytes `key:"lane_buffer" none:"auto" max:"2GB" doc:"A switch's room for what one link brings of one class. auto divides its buffer evenly."`
}

func init() {
	catalog.Register(catalog.FlowControl, "credit", "InfiniBand's: a port sends only what the next switch has room for, with each class as a virtual lane.",
		func(units.Scale) laneParams { return laneParams{param.None} },
		func(p laneParams, _ units.Scale) (FlowControl, error) {
			return FlowControl{check: p.check, reserved: p.reserved, plan: planCredited, attach: p.attach, marksLanes: true}, nil
		})
}

func planCredited(b *pipeline.BufferPlan) { b.Mode = pipeline.Credited }

func lanesAt(c *Config, node int) units.Bytes {
	return units.Bytes(max(1, len(c.Graph.Nodes[node].Ports)*bits.OnesCount8(c.Classes)))
}

func (p laneParams) buffer(c *Config, node int) units.Bytes {
	if p.LaneBuffer == param.None {
		return c.Buffers[node] / lanesAt(c, node)
	}
	return p.LaneBuffer
}

func (p laneParams) reserved(c *Config, _ topology.Port) units.Bytes {
	return max(p.LaneBuffer, 2*frameRoom(c)) * units.Bytes(bits.OnesCount8(c.Classes))
}

// frameRoom is the longest frame in whole blocks.
func frameRoom(c *Config) units.Bytes { return units.Bytes(blocksIn(int32(c.maxCharge())) * blockSize) }

// lane returns the allowance of a lane that ends at a switch's port.
func (p laneParams) lane(c *Config, id topology.Port) allowance {
	return laneOf(c, p.buffer(c, c.Graph.Owner(id)))
}

func laneOf(c *Config, window units.Bytes) allowance {
	const batchFrames = 16
	return allowance{int64(window / blockSize), int64(min(window/8, batchFrames*frameRoom(c)) / blockSize)}
}

// creditLoop is the credit that is always away from a channel at full rate, apart from the receiver's batch.
// It is what PFC needs as headroom, with room for rounding each frame up to whole blocks.
func creditLoop(c *Config, id topology.Port) units.Bytes {
	bytes := neededHeadroom(c, id)
	return bytes + bytes*blockSize/units.Bytes(c.maxCharge())
}

func (p laneParams) check(c *Config) (warnings []string, err error) {
	least := 2 * frameRoom(c)
	if p.LaneBuffer != param.None && p.LaneBuffer < least {
		return nil, fmt.Errorf("a lane_buffer of %v is less than two frames, which take %v", p.LaneBuffer, least)
	}
	for i, node := range c.Graph.Nodes {
		if !node.Switch {
			continue
		}
		if needed := max(p.LaneBuffer, least) * lanesAt(c, i); needed > c.Buffers[i] {
			return nil, fmt.Errorf("credits need %v of %s's buffer for its %d lanes, and the buffer is %v; raise switch.buffer",
				needed, node.Name, lanesAt(c, i), c.Buffers[i])
		}
		for _, id := range node.Ports {
			if lane := p.lane(c, id); warnings == nil && units.Bytes(lane.window-lane.batch)*blockSize < creditLoop(c, id) {
				warnings = []string{fmt.Sprintf("a lane's buffer of %v does not cover the round trip of %s, so credits will keep that link below its rate",
					p.buffer(c, i), c.Graph.PortName(id.Peer()))}
			}
		}
	}
	return warnings, nil
}

// newCredits gives each link into a switch its lanes and that many queues, with the allowances that lane and queue return.
func newCredits(f *Fabric, queues int, lane, queue func(*Config, topology.Port) allowance) *credits {
	config, c := &f.config, &credits{ports: make([]creditPort, len(f.ports))}
	for id := range f.ports {
		c.ports[id] = creditPort{port: &f.ports[id], config: config, frameBlocks: int64(frameRoom(config) / blockSize), unansweredSince: units.Never}
		if scheme := &config.NIC.Congestion; scheme.LaneMarking != nil || scheme.QueueMarking != nil {
			f.ports[id].ecn.Kmin = param.None
		}
	}
	for id := range topology.Port(len(f.ports)) {
		if f.ports[id].atHost {
			continue
		}
		receiver, sender := &c.ports[id], &c.ports[id.Peer()]
		receiver.in, sender.out = make([]intake, firstQueue+queues), make([]outlet, firstQueue+queues)
		given := lane(config, id)
		for channel := range receiver.in {
			if channel == firstQueue {
				given = queue(config, id)
			}
			receiver.in[channel], sender.out[channel] = intake{allowance: given}, outlet{allowance: given, limit: given.window}
		}
	}
	return c
}

func (p laneParams) attach(f *Fabric) flowController {
	c := newCredits(f, 0, p.lane, nil)
	for id := range c.ports {
		l := &lanes{creditPort: &c.ports[id]}
		if marking := f.config.NIC.Congestion.LaneMarking; marking != nil && !l.atHost {
			l.marking, l.longAbove = true, int32(marking.Share*float64(p.buffer(&f.config, f.config.Graph.Owner(l.id))))
		}
		l.discipline = l
	}
	return c
}

// lanes serves a port's data classes in turn, as far as each has credit.
type lanes struct {
	*creditPort
	frames [roce.ControlClass]frameQueue
	// filled has a bit for each lane that has a frame.
	filled, last uint8
	marking      bool
	longAbove    int32
}

func (l *lanes) push(fr *frame) {
	l.frames[fr.class].push(fr)
	l.filled |= 1 << fr.class
}

func (l *lanes) pushFrom(_ *nic.QP, fr *frame) { l.push(fr) }

func (l *lanes) ready() bool { return l.filled&^l.blocked != 0 }

func (l *lanes) pop() *frame {
	if !l.ready() {
		return nil
	}
	after := int(l.last) + 1
	l.last = uint8(after+bits.TrailingZeros8(bits.RotateLeft8(l.filled&^l.blocked, -after))) % roce.Classes
	fr := l.frames[l.last].pop()
	if l.frames[l.last].head == nil {
		l.filled &^= 1 << l.last
	}
	if l.marking && l.state.Queue[fr.class]-fr.charge > l.longAbove {
		l.markIfRoot(fr)
	}
	l.spend(int(fr.class), fr)
	return fr
}

func (l *lanes) markIfRoot(fr *frame) {
	marking := l.config.NIC.Congestion.LaneMarking
	if units.Bytes(len(fr.data)) >= marking.MinLength && l.stream.Float64() < marking.Chance && (marking.Victims || !l.isVictim(int(fr.class))) {
		l.setFECN(fr)
	}
}

// setFECN marks a data packet. The bit lies outside the ICRC.
func (p *port) setFECN(fr *frame) {
	const fecnAt, vlanLen, fecn = 14 + 20 + 8 + 4, 4, 0x80
	var packet roce.Packet
	if packet.Decode(fr.data) != nil || !packet.Opcode.IsData() || packet.FECN {
		return
	}
	at := fecnAt
	if packet.Tagged {
		at += vlanLen
	}
	fr.data[at] |= fecn
	p.marks++
}

func (l *lanes) each(visit func(*frame)) {
	for i := range l.frames {
		for fr := l.frames[i].head; fr != nil; fr = fr.next {
			visit(fr)
		}
	}
}
