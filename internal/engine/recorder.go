package engine

import (
	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// recorder sees every frame, and so knows what no NIC can: which resends were needed, and why a timer ran out.
type recorder struct {
	job *Job
	tracer
	distances int64
	// busyAtEnd has each port's busy time when the run ended.
	busyAtEnd []units.Time
	// packet is room to decode a frame.
	packet roce.Packet
}

func newRecorder(j *Job, trace *int) recorder { return recorder{job: j, tracer: newTracer(j, trace)} }

func (r *recorder) connectionOf(qp *nic.QP) *connection {
	if qp == nil || qp.Context <= 0 || qp.Context >= len(r.job.byContext) {
		return nil
	}
	return r.job.byContext[qp.Context]
}

func (r *recorder) Sent(t *nic.Transmission) {
	conn := r.connectionOf(t.QP)
	if conn == nil {
		return
	}
	f, spurious := conn.flowAt(t.Seq), false
	conn.onSent(copyID{t.Seq, uint16(t.Attempt)}, t.Role)
	if t.Attempt > 1 {
		if r.job.outcome.Retransmissions++; f != nil {
			f.retransmissions++
		}
		if spurious = !conn.onResend(r.resendOf(t), r.job.setup.Recovery.Scheme.KeepsAhead); spurious {
			r.job.outcome.SpuriousRetransmissions++
		}
	}
	if f == nil {
		return
	}
	if mtu := r.job.setup.MTU; t.Attempt == 1 && t.Opcode.IsData() {
		conn.freshPayload += min(mtu, f.Bytes-units.Bytes(t.Seq-f.start)*mtu)
		conn.freshCharge += units.Bytes(t.Charge)
	}
	if f.sent += units.Bytes(t.Charge); f.id == r.flow {
		r.traceSent(f, t, spurious)
	}
}

func (r *recorder) resendOf(t *nic.Transmission) resend {
	again := resend{seq: t.Seq, end: t.Seq + 1, attempt: uint16(t.Attempt), isData: t.Opcode.IsData(), isResponse: t.Opcode.IsReadResponse()}
	if t.Opcode == roce.ReadRequest && r.packet.Decode(t.Frame) == nil {
		again.end = t.Seq + recovery.Seq(r.job.setup.packetsOf(units.Bytes(r.packet.RETH.Length)))
	}
	return again
}

func (r *recorder) Received(receipt *nic.Receipt, note fabric.Note) {
	p, conn := receipt.Packet, r.connectionOf(receipt.QP)
	if conn == nil {
		return
	}
	if receipt.Held > r.job.outcome.Reordering.PeakBuffer {
		r.job.outcome.Reordering.PeakBuffer = receipt.Held
	}
	if receipt.Fate == nic.Handled {
		conn.onReply(p, receipt.Seq)
	} else if receipt.Fate != nic.Invalid {
		r.onArrival(conn, receipt, note)
	}
	if r.flow >= 0 {
		r.traceReceived(conn, receipt)
	}
}

// onArrival takes a data packet or a READ request.
func (r *recorder) onArrival(conn *connection, receipt *nic.Receipt, note fabric.Note) {
	p, seq := receipt.Packet, receipt.Seq
	if note.Role == recovery.RoundStart && !r.job.setup.Recovery.Scheme.KeepsAhead {
		conn.furthest = 0
	}
	conn.furthest = max(conn.furthest, seq)
	if p.ID == 1 && !note.Copy && p.Opcode.IsData() {
		highest := &conn.highest
		if p.Opcode.IsReadResponse() {
			highest = &conn.highestResponse
		}
		r.noteOrder(highest, seq)
	}
	switch {
	case receipt.Fate == nic.NotReady:
		r.onFailure(conn, seq, p, note, refused)
	case receipt.Fate == nic.Discarded:
		if conn.wasLost(receipt.Expected) {
			r.onFailure(conn, seq, p, note, behindLoss)
		}
	case !p.Opcode.IsData():
		conn.onRequest(seq)
	case receipt.Fate == nic.Accepted:
		conn.accepted.add(int64(seq))
	}
}

func (r *recorder) onFailure(conn *connection, seq recovery.Seq, p *roce.Packet, note fabric.Note, why failure) {
	if note.Copy {
		return
	}
	if why == dropped && conn.probe == (copyID{seq, p.ID}) {
		conn.probeLost = true
	}
	if attempt := conn.onFailure(seq, p.Opcode.IsData(), p.ID, note.Role, why); attempt > 0 {
		r.job.outcome.SpuriousRetransmissions--
		r.traceNeeded(conn, seq, p.Opcode.IsData(), int(attempt))
	}
}

func (r *recorder) noteOrder(highest *recovery.Seq, seq recovery.Seq) {
	if seq >= *highest {
		*highest = seq
		return
	}
	reordering := &r.job.outcome.Reordering
	reordering.Packets++
	reordering.MaxDistance = max(reordering.MaxDistance, int64(*highest-seq))
	r.distances += int64(*highest - seq)
}

// find decodes a frame in the fabric, and returns its connection, or nil, and its packet number.
func (r *recorder) find(frame []byte) (*roce.Packet, *connection, recovery.Seq) {
	p := &r.packet
	if p.Decode(frame) != nil {
		return nil, nil, 0
	}
	conn := r.job.byQPN[p.DestQP&^1]
	if conn == nil {
		return nil, nil, 0
	}
	near := recovery.Seq(conn.accepted.next)
	return p, conn, near + recovery.Seq(p.PSN.Sub(roce.PSN(r.job.setup.NIC.FirstPSN).Add(int64(near))))
}

func (r *recorder) Lost(frame []byte, note fabric.Note, port topology.Port, reason pipeline.DropReason) {
	p, conn, seq := r.find(frame)
	if conn == nil {
		return
	}
	r.traceLoss(conn, seq, p, outcome.Dropped, port, reason.String())
	if r.job.setup.Recovery.Scheme.Fragile && p.Opcode.IsData() && conn.accepted.has(int64(seq)) {
		if conn.lostRecount = max(conn.lostRecount, seq+1); p.Trimmed() {
			conn.lostHeader = max(conn.lostHeader, seq+1)
		}
	}
	switch {
	case p.Trimmed():
		r.onFailure(conn, seq, p, note, headerDropped)
	case p.Opcode.IsData() || p.Opcode == roce.ReadRequest:
		r.onFailure(conn, seq, p, note, dropped)
	default:
		conn.onReplyLoss(p, seq)
	}
}

func (r *recorder) Trimmed(frame []byte, note fabric.Note, port topology.Port) {
	if p, conn, seq := r.find(frame); conn != nil {
		r.traceLoss(conn, seq, p, outcome.Trimmed, port, "")
		r.onFailure(conn, seq, p, note, dropped)
	}
}

func (r *recorder) TimedOut(qp *nic.QP, flight recovery.Flight) {
	conn := r.connectionOf(qp)
	if conn == nil {
		return
	}
	f := conn.flowAt(flight.Acked)
	if f == nil {
		return
	}
	cause := conn.causeOfTimeout(flight, f.Verb == workload.Read, flight.Sent < conn.posted)
	f.timeouts++
	r.job.outcome.Timeouts++
	r.job.outcome.TimeoutsByCause[cause]++
	r.trace(f, outcome.Event{Kind: outcome.TimedOut, Packet: int64(flight.Acked - f.start), Port: -1, Detail: cause})
}
