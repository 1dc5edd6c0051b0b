package nic

import (
	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/lb"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// sendLog has the latest copy of each unacknowledged packet, for the controllers and path policies that need it.
type sendLog struct {
	ring.Window[recovery.Seq, loggedPacket]
}

type loggedPacket struct {
	at      units.Time
	entropy uint16
	// awaited says that the packet has left once, and has given no sample yet.
	sent, awaited, resent bool
}

func logged(now units.Time, p *roce.Packet) loggedPacket {
	return loggedPacket{at: now, entropy: p.SrcPort & entropyMask, sent: true, awaited: p.ID == 1, resent: p.ID > 1}
}

// sample returns the round trip of the packet that drew a reply, which acknowledges those from acked up to through.
// It is 0 if a resend may have drawn it (Karn's rule, RFC 6298 section 3).
func (l *sendLog) sample(now units.Time, reply *recovery.Reply, acked, through recovery.Seq) (rtt units.Time) {
	if reply.Selective {
		acked, through = reply.Received, reply.Received+1
	} else if reply.Kind == recovery.NAK {
		return 0
	}
	for seq := acked; seq < min(through, l.Top()); seq++ {
		switch packet := l.Get(seq); {
		case packet.resent:
			return 0
		case packet.awaited:
			rtt, packet.awaited = now-packet.at, false
			l.Set(seq, packet)
		}
	}
	return rtt
}

// progress counts packets as congestion control does: the queue pair's requests and its READ responses together.
func (qp *QP) progress() (acked, sent int64) {
	if r := qp.requester; r != nil {
		acked, sent = int64(r.delivered()), int64(r.flight.Sent)
	}
	if r := qp.responder; r != nil && r.flight != nil {
		return acked + r.flight.acked, sent + r.flight.sent
	}
	return acked, sent
}

// tellAck shows an ACK to congestion control. behind is how far the sender has gone back.
func (qp *QP) tellAck(now units.Time, p *roce.Packet, rtt units.Time, behind recovery.Seq) {
	acked, sent := qp.progress()
	qp.controller.OnAck(now, congestion.Ack{Acked: acked, Sent: sent, Next: sent - int64(behind), Marked: p.FECN, RTT: rtt, Telemetry: p.Trailer})
	qp.repace(now)
}

// tellLoss shows a loss to congestion control and the path policy, if they listen. age is how many packets have
// left since the lost one, itself included.
func (qp *QP) tellLoss(now units.Time, sign congestion.LossSign, packet loggedPacket, age int64) {
	if qp.state >= Failed {
		return
	}
	if listener, ok := qp.controller.(congestion.LossListener); ok {
		acked, sent := qp.progress()
		listener.OnLoss(now, congestion.Loss{Sign: sign, Packet: sent - age, Acked: acked, Sent: sent})
		qp.repace(now)
	}
	// A timeout does not show which packet was lost, and has a method of its own.
	if listener, ok := qp.chooser.(lb.LossListener); ok && packet.sent && sign != congestion.TimedOut {
		listener.OnLoss(now, packet.entropy, sign == congestion.Trimmed)
	}
}

func (r *requester) tellLoss(now units.Time, sign congestion.LossSign, seq recovery.Seq) {
	r.qp.tellLoss(now, sign, r.log.Get(seq), int64(r.flight.Sent-seq))
}

// tellRepair reports a loss as its repair leaves, since only the recovery scheme can tell loss from reordering.
func (r *requester) tellRepair(now units.Time, packet *recovery.Sent, attempt int) {
	role := packet.Turn.Role
	if role != recovery.RoundStart && role != recovery.Selective {
		return
	}
	// A trim was reported when its header came, and a READ's data is not this end's to pace.
	trimmed := int(r.attempts.Get(packet.Seq).trimmed) >= attempt-1
	if !r.repairExplained && !trimmed && !packet.Fetch && r.qp.behaviour.Recovery.GapReport != recovery.NoReport {
		r.tellLoss(now, congestion.Missing, packet.Seq)
	}
	r.repairExplained = false
}
