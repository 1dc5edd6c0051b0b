package engine

import (
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
)

// The story of a huge flow keeps its routine steps up to the first bound, and its troubles up to the second.
const mostRoutineEvents, mostEvents = 1_000_000, 2_000_000

// tracer writes the story of one flow.
type tracer struct {
	job *Job
	// A job that is traced has one shard.
	on   bool
	flow int
	// traced is the flow from its start on, also after it has ended.
	traced *flow
}

func newTracer(j *Job, number *int) tracer {
	if number == nil {
		return tracer{job: j}
	}
	return tracer{job: j, on: true, flow: *number}
}

func (t *tracer) trace(f *flow, event outcome.Event) {
	if !t.on || f.id != t.flow {
		return
	}
	story, limit := &t.job.outcome.Trace, mostEvents
	if event.Kind == outcome.Sent || event.Kind == outcome.Accepted || event.Frame == "ack" && event.Kind == outcome.Replied {
		limit = mostRoutineEvents
	}
	if t.traced, event.At = f, t.job.now(); len(*story) < limit || event.Kind == outcome.Ended {
		*story = append(*story, event)
	}
}

func (t *tracer) follows(c *connection) bool { return t.traced != nil && t.traced.conn == c }

// packetOf returns a packet's index in the traced flow, if it is one of that flow's.
func (t *tracer) packetOf(seq recovery.Seq) (int64, bool) {
	if f := t.traced; seq >= f.start && seq < f.end {
		return int64(seq - f.start), true
	}
	return 0, false
}

func frameName(p *roce.Packet) string {
	switch {
	case p.Trimmed():
		return "header"
	case p.Opcode.IsData():
		return "data"
	case p.Opcode == roce.CongestionNotification:
		return "cnp"
	case p.Opcode != roce.Acknowledge:
		return "request"
	case p.AETH.Syndrome.IsACK():
		return "ack"
	case p.AETH.Syndrome.IsRNR():
		return "rnr"
	}
	return "nak"
}

// frameEvent starts the event for a frame, if the frame concerns the traced flow.
func (t *tracer) frameEvent(seq recovery.Seq, p *roce.Packet) (outcome.Event, bool) {
	event := outcome.Event{Frame: frameName(p), Packet: -1, Port: -1}
	// Credit, and the answers to a READ's responses, only set the pace.
	if !p.Opcode.IsReliable() && event.Frame != "cnp" {
		return event, false
	}
	if event.Frame == "cnp" {
		return event, t.traced.completed < t.traced.messages
	}
	var concerned bool
	if event.Packet, concerned = t.packetOf(seq); p.Opcode != roce.Acknowledge {
		event.Attempt = int(p.ID)
	}
	return event, concerned
}

func (t *tracer) traceSent(f *flow, sent *nic.Transmission, spurious bool) {
	event := outcome.Event{Kind: outcome.Sent, Frame: "data", Packet: int64(sent.Seq - f.start), Attempt: sent.Attempt, Port: -1, Spurious: spurious}
	if !sent.Opcode.IsData() {
		event.Frame = "request"
	}
	if sent.Attempt > 1 {
		event.Kind, event.Detail = outcome.Resent, sent.Role.String()
	}
	t.trace(f, event)
}

var discardReasons = map[nic.Fate]string{
	nic.Discarded: "it came past a hole", nic.Duplicate: "it was a duplicate", nic.NotReady: "no receive was posted", nic.Invalid: "it was invalid",
}

func (t *tracer) traceReceived(e *end, receipt *nic.Receipt) {
	event, concerned := t.frameEvent(receipt.Seq, receipt.Packet)
	switch {
	case !concerned || event.Frame == "header" && !e.isPoster():
		return
	case receipt.Fate == nic.Handled:
		event.Kind = outcome.Replied
	case receipt.Fate == nic.Accepted || event.Frame == "request" && receipt.Fate == nic.Duplicate:
		event.Kind = outcome.Accepted
	default:
		event.Kind, event.Detail = outcome.Discarded, discardReasons[receipt.Fate]
	}
	t.trace(t.traced, event)
}

// traceLoss completes an event that says what happened to a frame, and where.
func (t *tracer) traceLoss(seq recovery.Seq, p *roce.Packet, loss outcome.Event) {
	if event, concerned := t.frameEvent(seq, p); concerned {
		if event.Kind, event.Port, event.Detail = loss.Kind, loss.Port, loss.Detail; loss.Kind == outcome.Trimmed {
			event.Frame = "data"
		}
		t.trace(t.traced, event)
	}
}

// traceNeeded corrects a resend that left before the loss of the copy ahead of it.
func (t *tracer) traceNeeded(seq recovery.Seq, isData bool, attempt uint16) {
	packet, concerned := t.packetOf(seq)
	story := t.job.outcome.Trace
	for i := len(story) - 1; concerned && attempt > 0 && i >= 0; i-- {
		if e := &story[i]; e.Kind == outcome.Resent && e.Packet == packet && e.Attempt == int(attempt) && (e.Frame == "data") == isData {
			e.Spurious = false
			return
		}
	}
}
