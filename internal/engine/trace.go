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

type resend struct {
	packet  int64
	attempt int
}

// tracer writes the story of one flow.
type tracer struct {
	job *Job
	// flow is its number, or -1 for none.
	flow int
	// traced is the flow from its start on, also after it has ended.
	traced *openFlow
	// needless holds the resends found to be spurious, which is known only after they were sent.
	needless map[resend]bool
}

func newTracer(j *Job, flow *int) tracer {
	if flow == nil {
		return tracer{job: j, flow: -1}
	}
	return tracer{job: j, flow: *flow, needless: map[resend]bool{}}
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

func (t *tracer) traceSent(f *openFlow, sent *nic.Transmission) {
	event := outcome.Event{Kind: outcome.Sent, Frame: "data", Packet: int64(sent.Seq - f.start), Attempt: sent.Attempt, Port: -1}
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

func (t *tracer) traceSpurious(conn *connection, seq recovery.Seq, attempt int) {
	if packet, concerned := t.packetOf(conn, seq); concerned {
		t.needless[resend{packet, attempt}] = true
	}
}

func (t *tracer) traceLateCopy(p *roce.Packet) {
	if f := t.traced; f != nil && f.conn.poster.Number() == p.DestQP&^1 {
		seq := f.end + recovery.Seq(p.PSN.Sub(roce.PSN(t.job.setup.NIC.FirstPSN).Add(int64(f.end))))
		t.traceSpurious(f.conn, seq, max(int(p.ID), 2))
	}
}

func (t *tracer) finishTrace() {
	for i := range t.job.outcome.Trace {
		if event := &t.job.outcome.Trace[i]; event.Kind == outcome.Resent && event.Frame == "data" {
			event.Spurious = t.needless[resend{event.Packet, event.Attempt}]
		}
	}
}
