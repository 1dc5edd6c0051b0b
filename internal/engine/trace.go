package engine

import (
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
)

// The story of a huge flow keeps its routine steps up to the first bound, and its troubles up to the second.
const mostRoutineEvents, mostEvents = 1_000_000, 2_000_000

// tracer writes the story of one flow.
type tracer struct {
	job *Job
	// flow is its number, or -1 for none.
	flow int
	// traced is the flow from its start on, also after it has ended.
	traced *openFlow
}

func newTracer(j *Job, flow *int) tracer {
	if flow == nil {
		return tracer{job: j, flow: -1}
	}
	return tracer{job: j, flow: *flow}
}

func (t *tracer) trace(f *openFlow, event outcome.Event) {
	if f == nil || f.id != t.flow {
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

// packetOf returns a packet's index in the traced flow, if it is one of that flow's.
func (t *tracer) packetOf(conn *connection, seq recovery.Seq) (int64, bool) {
	if f := t.traced; f != nil && f.conn == conn && seq >= f.start && seq < f.end {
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
func (t *tracer) frameEvent(conn *connection, seq recovery.Seq, p *roce.Packet) (outcome.Event, bool) {
	event := outcome.Event{Frame: frameName(p), Packet: -1, Port: -1}
	if event.Frame == "cnp" {
		return event, t.traced != nil && conn.flowByID(t.flow) != nil
	}
	var concerned bool
	if event.Packet, concerned = t.packetOf(conn, seq); p.Opcode != roce.Acknowledge {
		event.Attempt = int(p.ID)
	}
	return event, concerned
}

func (t *tracer) traceSent(f *openFlow, sent *nic.Transmission, spurious bool) {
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

func (t *tracer) traceReceived(conn *connection, receipt *nic.Receipt) {
	event, concerned := t.frameEvent(conn, receipt.Seq, receipt.Packet)
	switch {
	case !concerned || event.Frame == "header" && receipt.QP == conn.target:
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

func (t *tracer) traceLoss(conn *connection, seq recovery.Seq, p *roce.Packet, kind outcome.EventKind, port topology.Port, reason string) {
	if event, concerned := t.frameEvent(conn, seq, p); concerned {
		if event.Kind, event.Port, event.Detail = kind, int32(port), reason; kind == outcome.Trimmed {
			event.Frame = "data"
		}
		t.trace(t.traced, event)
	}
}

// traceNeeded corrects a resend that left before the loss of the copy ahead of it.
func (t *tracer) traceNeeded(conn *connection, seq recovery.Seq, isData bool, attempt int) {
	packet, concerned := t.packetOf(conn, seq)
	story := t.job.outcome.Trace
	for i := len(story) - 1; concerned && i >= 0; i-- {
		if e := &story[i]; e.Kind == outcome.Resent && e.Packet == packet && e.Attempt == attempt && (e.Frame == "data") == isData {
			e.Spurious = false
			return
		}
	}
}
