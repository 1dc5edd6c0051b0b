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
//
// Each copy of a packet beyond the one accepted stands for one resend. That resend was spurious if the copy
// was a duplicate, or was discarded behind a packet that was only late.
type recorder struct {
	job *Job
	tracer
	distances int64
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
	f := conn.flowAt(t.Seq)
	if t.Attempt > 1 {
		if r.job.outcome.Retransmissions++; f != nil {
			f.retransmissions++
		}
	}
	if f != nil {
		if f.sent += units.Bytes(t.Charge); f.id == r.flow {
			r.traceSent(f, t)
		}
	}
}

func (r *recorder) Received(receipt *nic.Receipt, note fabric.Note) {
	p, conn := receipt.Packet, r.connectionOf(receipt.QP)
	if conn == nil {
		// A flow has ended only if all of it arrived, so whatever comes later is a duplicate.
		if receipt.Fate == nic.Unclaimed && p.Opcode.IsData() && !p.Trimmed() && !note.Copy {
			r.lateCopy(p)
		}
		return
	}
	if receipt.Held > r.job.outcome.Reordering.PeakBuffer {
		r.job.outcome.Reordering.PeakBuffer = receipt.Held
	}
	switch {
	case receipt.Fate == nic.Handled:
		conn.onReply(p, receipt.Seq)
	case p.Opcode.IsData():
		r.onData(conn, receipt, note)
	case receipt.Fate == nic.Accepted || receipt.Fate == nic.Duplicate:
		conn.onRequest(receipt.Seq)
	}
	if r.flow >= 0 {
		r.traceReceived(conn, receipt)
	}
}

func (r *recorder) onData(conn *connection, receipt *nic.Receipt, note fabric.Note) {
	seq, attempt := receipt.Seq, int(receipt.Packet.ID)
	if seq > receipt.Expected {
		conn.aheadAt = r.job.now()
	}
	if attempt == 1 && !note.Copy {
		highest := &conn.highest
		if receipt.Packet.Opcode.IsReadResponse() {
			highest = &conn.highestResponse
		}
		r.noteOrder(highest, seq)
	}
	switch {
	case receipt.Fate == nic.NotReady:
		conn.noteLoss(seq, loss{at: r.job.now(), role: note.Role, attempt: attempt, refused: true})
	case receipt.Fate == nic.Accepted && conn.accepted.add(int64(seq)):
		if len(conn.lost) > 0 {
			delete(conn.lost, seq)
		}
	case note.Copy || receipt.Fate == nic.Invalid:
	case conn.accepted.has(int64(seq)):
		r.spurious(conn, seq, max(attempt, 2))
	case receipt.Fate != nic.Discarded || !conn.wasLost(receipt.Expected):
		r.spurious(conn, seq, attempt+1)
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

func (r *recorder) spurious(conn *connection, seq recovery.Seq, attempt int) {
	r.job.outcome.SpuriousRetransmissions++
	r.traceSpurious(conn, seq, attempt)
}

// lateCopy counts a data packet whose queue pair is closed, unless that is because its flow failed.
func (r *recorder) lateCopy(p *roce.Packet) {
	if !r.job.failedQPNs[p.DestQP&^1] {
		r.job.outcome.SpuriousRetransmissions++
		r.traceLateCopy(p)
	}
}

// find returns the connection and packet number of a frame in the fabric.
func (r *recorder) find(frame []byte, p *roce.Packet) (conn *connection, seq recovery.Seq, isRoCE bool) {
	if p.Decode(frame) != nil {
		return nil, 0, false
	}
	if conn = r.job.byQPN[p.DestQP&^1]; conn == nil {
		return nil, 0, true
	}
	near := recovery.Seq(conn.accepted.next)
	return conn, near + recovery.Seq(p.PSN.Sub(roce.PSN(r.job.setup.NIC.FirstPSN).Add(int64(near)))), true
}

func (r *recorder) Lost(frame []byte, note fabric.Note, port topology.Port, reason pipeline.DropReason) {
	var p roce.Packet
	conn, seq, isRoCE := r.find(frame, &p)
	switch {
	case !isRoCE:
	case conn == nil:
		if p.Opcode.IsData() && !p.Trimmed() && !note.Copy {
			r.lateCopy(&p)
		}
	default:
		r.traceLoss(conn, seq, &p, outcome.Dropped, port, reason.String())
		if r.job.setup.Recovery.Scheme.Fragile && p.Opcode.IsData() && conn.accepted.has(int64(seq)) {
			conn.lostRecount = max(conn.lostRecount, seq+1)
		}
		if p.Trimmed() || !p.Opcode.IsData() {
			conn.onControlLoss(&p, seq, loss{at: r.job.now(), role: note.Role, attempt: int(p.ID), request: true})
		} else {
			r.onDataLoss(conn, seq, &p, note)
		}
	}
}

func (r *recorder) Trimmed(frame []byte, note fabric.Note, port topology.Port) {
	var p roce.Packet
	if conn, seq, isRoCE := r.find(frame, &p); conn != nil {
		r.traceLoss(conn, seq, &p, outcome.Trimmed, port, "")
		r.onDataLoss(conn, seq, &p, note)
	} else if isRoCE && !note.Copy {
		r.lateCopy(&p)
	}
}

func (r *recorder) onDataLoss(conn *connection, seq recovery.Seq, p *roce.Packet, note fabric.Note) {
	if note.Copy {
		return
	}
	if note.Role == recovery.Probe {
		conn.probeLost = true
	}
	if conn.accepted.has(int64(seq)) {
		r.spurious(conn, seq, max(int(p.ID), 2))
	} else {
		conn.noteLoss(seq, loss{at: r.job.now(), role: note.Role, attempt: int(p.ID)})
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
