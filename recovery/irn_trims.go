package recovery

import "github.com/rocelab/rocelab/internal/base/ring"

// trimRepairs resends the packets whose headers came back, apart from the sender's own search for holes.
type trimRepairs struct {
	due ring.Queue[Seq]
	// known has those that wait in due, or were resent from it.
	known ring.Window[Seq, bool]
}

func (t *trimRepairs) has(seq Seq) bool { return t.known.Get(seq) }

func (t *trimRepairs) onAck(flight Flight, ack *Ack) {
	if ack.Kind == Header {
		t.known.Advance(flight.Acked)
		t.known.Set(ack.Lost, true)
		t.due.Push(ack.Lost)
	}
}

func (t *trimRepairs) next(flight Flight) (Turn, bool) {
	for ; t.due.Len() > 0; t.due.Skip() {
		if seq := *t.due.At(0); seq >= flight.Acked {
			return Turn{Seq: seq, Role: Selective, Count: 1}, true
		}
	}
	return Turn{}, false
}

// onSent reports whether the packet was one of these repairs.
func (t *trimRepairs) onSent(packet *Sent) bool {
	if t.due.Len() == 0 || *t.due.At(0) != packet.Turn.Seq {
		return false
	}
	t.due.Skip()
	return true
}

// forget leaves every hole to the sender again, since a repair may have been lost without a header.
func (t *trimRepairs) forget() {
	for t.known.Clear(); t.due.Len() > 0; {
		t.due.Skip()
	}
}
