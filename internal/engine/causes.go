package engine

import (
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// loss is the fate of the latest copy of a packet that has yet to be accepted.
type loss struct {
	at      units.Time
	attempt int
	role    recovery.Role
	// request says that it was a READ request, and refused that it drew an RNR NAK.
	request, refused bool
}

// history is what the recorder remembers of a connection.
type history struct {
	accepted coverage
	// highest is the latest first transmission to arrive each way, and aheadAt when a packet last came past a hole.
	highest, highestResponse recovery.Seq
	aheadAt                  units.Time
	lost                     map[recovery.Seq]loss
	// The replies lost since the last timeout. lostAck is the most that such an ACK covered, and lostNAK is one
	// more than the packet that such a NAK named.
	lostAck, lostNAK             recovery.Seq
	rnrLost, probeLost, headLost bool
	// lostRecount is one more than the highest packet that a counter needed again, though it had arrived before, and lost.
	lostRecount recovery.Seq
}

func (h *history) noteLoss(seq recovery.Seq, l loss) {
	if h.lost == nil {
		h.lost = map[recovery.Seq]loss{}
	}
	h.lost[seq] = l
}

func (h *history) wasLost(seq recovery.Seq) bool {
	_, lost := h.lost[seq]
	return lost
}

func (h *history) onControlLoss(p *roce.Packet, seq recovery.Seq, asRequest loss) {
	switch {
	case p.Trimmed():
		h.headLost = true
	case p.Opcode == roce.ReadRequest:
		if !h.accepted.has(int64(seq)) {
			h.noteLoss(seq, asRequest)
		}
	case p.Opcode != roce.Acknowledge:
	case p.AETH.Syndrome.IsACK():
		h.lostAck = max(h.lostAck, seq+1)
	case p.AETH.Syndrome.IsRNR():
		h.rnrLost = true
	default:
		h.lostNAK = seq + 1
	}
}

// onReply forgets the lost replies that one which arrived has made up for.
func (h *history) onReply(p *roce.Packet, seq recovery.Seq) {
	if p.Opcode != roce.Acknowledge || p.AETH.Syndrome.IsACK() {
		return
	}
	if h.rnrLost, h.probeLost = false, false; seq+1 >= h.lostNAK {
		h.lostNAK = 0
	}
}

func (h *history) onRequest(seq recovery.Seq) {
	if h.lost[seq].request {
		delete(h.lost, seq)
	}
}

// firstLoss returns the lowest packet that is lost and still missing.
func (h *history) firstLoss() (first recovery.Seq, l loss, found bool) {
	for seq, candidate := range h.lost {
		if !found || seq < first {
			first, l, found = seq, candidate, true
		}
	}
	return first, l, found
}

// causeOfTimeout names the loss that left only the timer to help, as in outcome.TimeoutCauses.
// waiting says that the sender had more to send.
func (h *history) causeOfTimeout(flight recovery.Flight, isRead, waiting bool) string {
	cause := h.blame(flight, isRead, waiting)
	h.lostAck, h.lostNAK, h.lostRecount, h.rnrLost, h.probeLost, h.headLost = 0, 0, 0, false, false, false
	return cause
}

func (h *history) blame(flight recovery.Flight, isRead, waiting bool) string {
	seq, l, found := h.firstLoss()
	recount := !found && h.lostRecount > flight.Acked
	switch {
	case h.rnrLost:
		return "rnr_nak"
	case !found && h.lostAck > flight.Acked:
		return "ack"
	case h.lostNAK > flight.Acked && (!found || h.lostNAK > seq) || (found || recount) && h.headLost:
		return "nak"
	case recount:
		return "resend"
	case !found && h.probeLost:
		return "probe"
	case !found || l.refused:
		return "delay"
	case isRead && (l.attempt > 1 && l.request || l.role == recovery.RoundStart):
		return "read_retry"
	case l.role == recovery.RoundStart:
		return "first_resend"
	case l.role == recovery.Selective:
		return "resend"
	case h.probeLost:
		return "probe"
	case h.aheadAt > l.at:
		return "unreported"
	case isRead:
		return "read_tail"
	case waiting:
		return "window"
	}
	return "tail"
}
