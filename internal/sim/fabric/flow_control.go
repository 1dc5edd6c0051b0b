package fabric

import (
	"errors"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/units"
)

// FlowControl is a scenario's "flow_control". Its zero value is none.
type FlowControl struct {
	// check says why it cannot work on a fabric, or else what is unwise.
	check func(*Config) (warnings []string, err error)
	// reserved returns how much of a switch's buffer it must set aside for one port.
	reserved func(*Config, topology.Port) units.Bytes
	// plan sets the pipeline's rules of admission.
	plan   func(*pipeline.BufferPlan)
	attach func(*Fabric) flowController
	// marksLanes and marksQueues say which of congestion control's own ways of marking it carries out.
	marksLanes, marksQueues bool
}

// Reserved returns how much of a switch's buffer flow control must set aside for one of its ports. It does not read Buffers.
func (c *Config) Reserved(id topology.Port) units.Bytes {
	if c.FlowControl.reserved == nil {
		return 0
	}
	return c.FlowControl.reserved(c, id)
}

// checkMarking refuses congestion control whose marks this flow control cannot give.
func (c *Config) checkMarking() error {
	switch scheme := &c.NIC.Congestion; {
	case scheme.LaneMarking != nil && !c.FlowControl.marksLanes:
		return errors.New("this congestion control finds the root of congestion by a lane's credit, so it needs flow_control credit")
	case scheme.QueueMarking != nil && !c.FlowControl.marksQueues:
		return errors.New("this congestion control watches each message's own queue, so it needs flow_control flowstar")
	}
	return nil
}

// flowController keeps a switch's buffer from overflowing by stopping the ports that feed it.
// It sees the frames of the data classes only, and keeps their node's Used true.
type flowController interface {
	// admitted and released bracket a frame's stay in a switch. Its port of entry is frame.in.
	admitted(*frame)
	released(*frame)
	// received takes a flow control frame that reached a port.
	received(*port, *frame)
	// onTimer is called at the earliest time asked for with setFlowTimer.
	onTimer(*port)
}

// discipline queues a port's data frames, for flow control that does not work by whole classes.
type discipline interface {
	push(*frame)
	// pushFrom takes a frame from the port's own NIC. qp is nil for a reply.
	pushFrom(qp *nic.QP, fr *frame)
	// ready reports whether pop would return a frame.
	ready() bool
	pop() *frame
	// each visits the frames held, for the report of a stall.
	each(func(*frame))
}

func init() {
	catalog.Register(catalog.FlowControl, "none", "A full queue drops.",
		func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (FlowControl, error) { return FlowControl{}, nil })
}

func (p *port) setFlowTimer(at units.Time) {
	if at < p.flowTimerAt {
		p.flowTimerAt = at
		p.node.shard.addTimer(at, flowTimer, p)
	}
}

// linkFrameLength is Ethernet's least.
const linkFrameLength = 60

// sendLinkFrame queues a flow control frame ahead of all others, and returns its bytes to be filled.
// It leaves from an event of its own, so this is safe in the midst of serving any port.
func (p *port) sendLinkFrame(length int) []byte {
	s := p.node.shard
	fr := s.frames.get(length)
	fr.charge = int32(s.config.Wire.Charge(length, -1))
	s.counts.Sent++
	p.link.push(fr)
	s.wake(p, max(s.now, p.busyUntil))
	return fr.data
}
