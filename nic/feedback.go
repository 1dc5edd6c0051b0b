package nic

import (
	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/units"
)

// sendTimes has when each unacknowledged packet left, for controllers that read every ACK.
type sendTimes struct {
	packets ring.Window[recovery.Seq, sendTime]
}

type sendTime struct {
	at units.Time
	// awaited says that the packet has left once, and has given no sample yet.
	awaited, resent bool
}

func (s *sendTimes) onSent(now units.Time, seq recovery.Seq, attempt int) {
	s.packets.Set(seq, sendTime{at: now, awaited: attempt == 1, resent: attempt > 1})
}

// sample returns the round trip of the packet that drew a reply, which acknowledges those from acked up to through.
// It is 0 if a resend may have drawn it (Karn's rule, RFC 6298 section 3).
func (s *sendTimes) sample(now units.Time, reply *recovery.Reply, acked, through recovery.Seq) (rtt units.Time) {
	if reply.Selective {
		acked, through = reply.Received, reply.Received+1
	} else if reply.Kind == recovery.NAK {
		return 0
	}
	for seq := acked; seq < min(through, s.packets.Top()); seq++ {
		switch packet := s.packets.Get(seq); {
		case packet.resent:
			return 0
		case packet.awaited:
			rtt = now - packet.at
			s.packets.Set(seq, sendTime{})
		}
	}
	return rtt
}

// tellLoss shows a loss to congestion control, if that listens.
func (r *requester) tellLoss(now units.Time, sign congestion.LossSign, seq recovery.Seq) {
	if listener, ok := r.qp.controller.(congestion.LossListener); ok && r.qp.state == ready {
		listener.OnLoss(now, congestion.Loss{Sign: sign, Packet: int64(seq), Acked: int64(r.flight.Acked), Sent: int64(r.flight.Sent)})
		r.qp.repace(now)
	}
}

// tellRepair reports a loss as its repair leaves, since only the recovery scheme can tell loss from reordering.
func (r *requester) tellRepair(now units.Time, packet *recovery.Sent) {
	if role := packet.Turn.Role; role != recovery.RoundStart && role != recovery.Selective {
		return
	}
	// A sender that places packets resends only for trims and timeouts, and a READ's data is not this end's to pace.
	if !r.repairExplained && r.qp.responder.tracker == nil && !packet.Fetch {
		r.tellLoss(now, congestion.Missing, packet.Seq)
	}
	r.repairExplained = false
}
