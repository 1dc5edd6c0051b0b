package fabric

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

type flowStarParams struct {
	Queues       int         `key:"queues" min:"1" max:"64" doc:"Queues at each port. Messages beyond that share."`
	QueueBuffer  units.Bytes `key:"queue_buffer" none:"auto" max:"2GB" doc:"What one queue may have in the next switch. auto is the link's round trip at its rate, and twelve frames."`
	Scheduler    string      `key:"scheduler" of:"round_robin,fcfs,short_first" doc:"Which of the queues with credit goes next: each in turn, the one with the oldest frame, or short messages before all others."`
	ShortMessage units.Bytes `key:"short_message" doc:"The longest message that short_first favours."`
	LaneBuffer   units.Bytes `key:"lane_buffer" none:"auto" max:"2GB" doc:"A switch's room that is kept for what one link brings of one class. All links share the rest. auto is four queues' worth, or an even share if that is less."`
}

func init() {
	catalog.Register(catalog.FlowControl, "flowstar", "FlowStar's: each message takes a queue of its own at each port, with credit for that queue.",
		func(units.Scale) flowStarParams {
			return flowStarParams{Queues: 32, QueueBuffer: param.None, Scheduler: "round_robin", ShortMessage: 64 * units.KiB, LaneBuffer: param.None}
		},
		func(p flowStarParams, _ units.Scale) (FlowControl, error) {
			return FlowControl{check: p.check, reserved: laneParams{p.LaneBuffer}.reserved, plan: planCredited, attach: p.attach, marksQueues: true}, nil
		})
}

// fullQueue is the least credit with which one queue fills the link that feeds a switch's port.
func fullQueue(c *Config, id topology.Port) (window, batch units.Bytes) {
	const batchFrames = 8
	batch = batchFrames * frameRoom(c)
	return creditLoop(c, id) + batch, batch
}

// lane returns the allowance of a lane that ends at a switch's port.
func (p flowStarParams) lane(c *Config, id topology.Port) allowance {
	const queuesPerLane = 4
	window := laneParams{p.LaneBuffer}.buffer(c, c.Graph.Owner(id))
	if queue, _ := fullQueue(c, id); p.LaneBuffer == param.None {
		window = min(window, queuesPerLane*queue)
	}
	return laneOf(c, window)
}

// queue returns that of each queue that feeds it.
func (p flowStarParams) queue(c *Config, id topology.Port) allowance {
	window, batch := fullQueue(c, id)
	if p.QueueBuffer != param.None {
		window, batch = p.QueueBuffer, min(batch, p.QueueBuffer/4)
	}
	return allowance{int64(window / blockSize), int64(batch / blockSize)}
}

func (p flowStarParams) check(c *Config) (warnings []string, err error) {
	if least := 2 * frameRoom(c); p.QueueBuffer != param.None && p.QueueBuffer < least {
		return nil, fmt.Errorf("a queue_buffer of %v is less than two frames, which take %v", p.QueueBuffer, least)
	}
	if warnings, err = (laneParams{p.LaneBuffer}).check(c); err != nil || warnings != nil {
		return warnings, err
	}
	for id := range topology.Port(c.Graph.PortCount()) {
		if queue := p.queue(c, id); c.Graph.Nodes[c.Graph.Owner(id)].Switch && p.QueueBuffer != param.None &&
			units.Bytes(queue.window-queue.batch)*blockSize < creditLoop(c, id) {
			return []string{fmt.Sprintf("a queue_buffer of %v does not cover the round trip of %s, so one message cannot fill that link",
				p.QueueBuffer, c.Graph.PortName(id.Peer()))}, nil
		}
	}
	return nil, nil
}

func (p flowStarParams) attach(f *Fabric) flowController {
	// A message that has sent nothing for this long has lost its last packet, or taken another path.
	const idleRoundTrips = 64
	c := newCredits(f, p.Queues, p.lane, p.queue)
	for id := range c.ports {
		f.ports[id].discipline = &messageQueues{
			creditPort: &c.ports[id], credits: c, fcfs: p.Scheduler == "fcfs", shortFirst: p.Scheduler == "short_first", shortMessage: p.ShortMessage,
			table: messageTable{queues: make([]messageQueue, p.Queues), byKey: map[messageKey]*message{}, idleAfter: idleRoundTrips * f.config.Scale.RTT},
		}
	}
	return newPooledCredits(c, &f.config)
}

// A frame tells the next switch which queue's credit it spent in the second byte of its destination address, which
// is 0 in a host's own. A frame for any other address cannot, and spends only its lane's.
const queueTagAt = 1

// takesTag reports whether a packet's destination is a host's own address, with or without a tag.
func takesTag(p *roce.Packet) bool {
	const tagBits = 0xff << 32
	return p.DstMAC&^tagBits == p.Dst.MAC()
}

// notifySender is FlowStar's BECN: a CNP from the switch, which has only the receiver's queue pair number to give.
func (s *shard) notifySender(fr *frame, key messageKey) {
	var reserved [16]byte
	cnp := roce.Transport{BTH: roce.BTH{Opcode: roce.CongestionNotification, DestQP: key.qp, FECN: true, BECN: true}, Payload: reserved[:]}
	s.counts.CNPs++
	s.answer(fr.in, fr, &cnp, roce.ControlClass)
}
