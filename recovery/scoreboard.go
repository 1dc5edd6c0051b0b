package recovery

import (
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/units"
)

// copySent is the latest transmission of a packet. Each response that a READ request asks for has its own.
type copySent struct {
	seq Seq
	// serial numbers the transmissions from 1, in the order sent.
	serial                         int64
	at                             units.Time
	resent, fetch, delivered, lost bool
}

// scoreboard serves senders that take a packet for lost once one sent after it has arrived.
type scoreboard struct {
	packets ring.Window[Seq, copySent]
	acked   Seq
	// sacked counts the packets delivered past a hole.
	sacked int
	// order has the transmissions after the serial passed.
	order  ring.Queue[Seq]
	passed int64
	lost   ring.Queue[Seq]
}

func (b *scoreboard) onSent(now units.Time, packet *Sent) {
	for seq := packet.Seq; seq < packet.End; seq++ {
		previous := b.packets.Get(seq)
		b.order.Push(seq)
		b.packets.Set(seq, copySent{
			seq: seq, serial: b.passed + int64(b.order.Len()), at: now,
			resent: previous.serial != 0, fetch: packet.Fetch, delivered: previous.delivered,
		})
	}
}

// onAck calls delivered for each packet of which the reply is the first news.
func (b *scoreboard) onAck(flight Flight, ack *Ack, delivered func(copySent)) {
	for ; b.acked < flight.Acked; b.acked++ {
		if packet := b.packets.Get(b.acked); packet.delivered {
			b.sacked--
		} else {
			delivered(packet)
		}
	}
	b.packets.Advance(b.acked)
	if packet := b.packets.Get(ack.Received); ack.Selective && packet.serial != 0 && !packet.delivered {
		packet.delivered, packet.lost = true, false
		b.packets.Set(packet.seq, packet)
		b.sacked++
		delivered(packet)
	}
}

func (b *scoreboard) isDelivered(seq Seq) bool { return seq < b.acked || b.packets.Get(seq).delivered }

// inFlight reports whether that very transmission is still unaccounted for.
func (b *scoreboard) inFlight(seq Seq, serial int64) bool {
	packet := b.packets.Get(seq)
	return packet.serial == serial && !packet.delivered && !packet.lost
}

// overtaken returns, once each, the transmissions in flight that left before the one with that serial.
func (b *scoreboard) overtaken(serial int64) (copySent, bool) {
	for b.order.Len() > 0 && b.passed+1 < serial {
		b.passed++
		if seq := b.order.Pop(); b.inFlight(seq, b.passed) {
			return b.packets.Get(seq), true
		}
	}
	return copySent{}, false
}

// forgetAccounted keeps order short while nobody asks what was overtaken.
func (b *scoreboard) forgetAccounted() {
	for b.order.Len() > 0 && !b.inFlight(*b.order.At(0), b.passed+1) {
		b.order.Skip()
		b.passed++
	}
}

// markLost queues a packet for resending, even one that was delivered: a receiver that is not ready
// throws away the packet that it had kept.
func (b *scoreboard) markLost(seq Seq) {
	packet := b.packets.Get(seq)
	if packet.delivered {
		b.sacked--
	}
	packet.delivered, packet.lost = false, true
	b.packets.Set(seq, packet)
	b.lost.Push(seq)
}

// nextRepair returns the turn for the loss found longest ago.
func (b *scoreboard) nextRepair() (Turn, bool) {
	for ; b.lost.Len() > 0; b.lost.Skip() {
		packet := b.packets.Get(*b.lost.At(0))
		if !packet.lost {
			continue
		}
		end := packet.seq + 1
		for packet.fetch && b.packets.Get(end).lost {
			end++
		}
		return Turn{Seq: packet.seq, Role: Selective, Count: int64(end - packet.seq)}, true
	}
	return Turn{}, false
}

func (b *scoreboard) forgetRepairs() {
	for b.lost.Len() > 0 {
		b.lost.Skip()
	}
}
