package recovery

import "github.com/rocelab/rocelab/internal/base/ring"

// Tracker tells when a message is whole, where packets go straight to memory and the NIC keeps no record of each.
// Flight.Acked then moves a message at a time.
type Tracker interface {
	// Count notes a packet of an open message, which has that many. It returns whether to store its payload, and
	// how many of the message's packets now count as received.
	Count(message int64, seq Seq, retry uint8, packets int64) (take bool, received int64)
	// Retire forgets the oldest message, which ends before the packet end.
	Retire(message int64, end Seq)
}

type messageCount struct {
	packets int64
	retry   uint8
}

// counterTracker relies on each packet arriving at most once under one retry number.
type counterTracker struct {
	counts ring.Window[int64, messageCount]
}

func (t *counterTracker) Count(message int64, _ Seq, retry uint8, packets int64) (take bool, received int64) {
	count := t.counts.Get(message)
	switch newer := (retry - count.retry) & retryMask; {
	case count.packets == packets:
		return false, packets
	case count.packets == 0 && count.retry == 0, newer > 0 && newer <= retryMask/2:
		count = messageCount{retry: retry}
	case newer != 0:
		return false, count.packets
	}
	count.packets++
	t.counts.Set(message, count)
	return true, count.packets
}

func (t *counterTracker) Retire(message int64, _ Seq) { t.counts.Advance(message + 1) }

// bitmapTracker knows each packet, so it bears duplicates and keeps what an earlier attempt delivered.
type bitmapTracker struct {
	arrived ring.Window[Seq, bool]
	counts  ring.Window[int64, int64]
}

func (t *bitmapTracker) Count(message int64, seq Seq, _ uint8, _ int64) (take bool, received int64) {
	if take = !t.arrived.Get(seq); take {
		t.arrived.Set(seq, true)
		t.counts.Set(message, t.counts.Get(message)+1)
	}
	return take, t.counts.Get(message)
}

func (t *bitmapTracker) Retire(message int64, end Seq) {
	t.arrived.Advance(end)
	t.counts.Advance(message + 1)
}
