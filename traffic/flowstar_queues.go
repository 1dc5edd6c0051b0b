package traffic

import (
	"math/bits"

	"github.com/rocelab/rocelab/units"
)

// messageQueues is a FlowStar port. A frame needs the credit of its queue, which keeps a message that is held up
// from holding up others, and that of its lane, which keeps the next switch from overflowing.
type messageQueues struct {
	*creditPort
	table messageTable

	toHost, fcfs, shortFirst bool
	shortMessage             units.Bytes
	// filled has a bit for each queue with a frame, and urgent for each whose first is of a short message.
	filled, urgent uint64
	// Short messages and others each have their own turn.
	last, lastUrgent int
	arrivals         uint64
	// quietUntil is when it may next tell a sender of fabric congestion.
	quietUntil units.Time
}

// Push holds a queue pair whose frame has to wait, so that the rest of its message stays in host memory.
func (q *messageQueues) Push(fr Frame, from Source) {
	if m := q.add(fr); from != nil && q.eligible(q.Paused())&(1<<m.queue) == 0 {
		q.letGo(m)
		m.held = from
		from.Hold(q.now(), true)
	}
}

func (q *messageQueues) letGo(m *message) {
	if m.held != nil {
		m.held.Hold(q.now(), false)
		m.held = nil
	}
}

// add treats all that is not RoCE as one stream of single packets.
func (q *messageQueues) add(fr Frame) *message {
	packet := &q.credits.packet
	var key messageKey
	entry := queuedFrame{Frame: fr, order: q.arrivals, short: true}
	isRoCE := fr.Decode(packet) == nil
	if isRoCE {
		op := packet.Opcode
		key = messageKey{packet.Src, packet.Dst, packet.DestQP, op.IsReadResponse() || op.IsReply()}
		if takesTag(packet) {
			entry.tag = &fr.Ethernet()[queueTagAt]
		}
		entry.movable = op.IsData() && op.IsReliable() && !key.response
	}
	m := q.table.find(key, q.creditPort)
	if isRoCE {
		m.note(packet)
		entry.short = m.length <= q.shortMessage
	}
	if from, channel := q.spentOn(&entry); from != nil {
		from.in[channel].held += blocksIn(fr.Charge)
	}
	queue := &q.table.queues[m.queue]
	entry.message = m
	queue.frames.Push(entry)
	queue.depth += units.Bytes(fr.Charge)
	m.frames++
	q.arrivals++
	q.noteHead(m.queue)
	return m
}

// spentOn returns the port and channel by which a frame came, if it spent a queue's credit.
func (q *messageQueues) spentOn(entry *queuedFrame) (*creditPort, int) {
	if entry.tag == nil || entry.In == NoPort {
		return nil, 0
	}
	from, channel := &q.credits.ports[entry.In], firstQueue+int(*entry.tag)-1
	if channel < firstQueue || channel >= len(from.in) {
		return nil, 0
	}
	return from, channel
}

func (q *messageQueues) noteHead(i int) {
	q.filled, q.urgent = q.filled&^(1<<i), q.urgent&^(1<<i)
	if frames := &q.table.queues[i].frames; frames.Len() > 0 {
		if q.filled |= 1 << i; q.shortFirst && frames.At(0).short {
			q.urgent |= 1 << i
		}
	}
}

// eligible has a bit for each queue whose first frame has both credits.
func (q *messageQueues) eligible(paused uint8) uint64 {
	eligible := q.filled &^ q.starved
	if paused != 0 {
		for rest := eligible; rest != 0; rest &= rest - 1 {
			if i := bits.TrailingZeros64(rest); paused&(1<<q.table.queues[i].frames.At(0).Class) != 0 {
				eligible &^= 1 << i
			}
		}
	}
	return eligible
}

func (q *messageQueues) Ready(paused uint8) bool { return q.eligible(paused) != 0 }

func (q *messageQueues) schedule(eligible uint64) int {
	if q.fcfs {
		queues, oldest := q.table.queues, bits.TrailingZeros64(eligible)
		for rest := eligible & (eligible - 1); rest != 0; rest &= rest - 1 {
			if i := bits.TrailingZeros64(rest); queues[i].frames.At(0).order < queues[oldest].frames.At(0).order {
				oldest = i
			}
		}
		return oldest
	}
	last := &q.last
	if eligible&q.urgent != 0 {
		eligible, last = eligible&q.urgent, &q.lastUrgent
	}
	*last = (*last + 1 + bits.TrailingZeros64(bits.RotateLeft64(eligible, -*last-1))) % 64
	return *last
}

func (q *messageQueues) Pop(paused uint8) Frame {
	eligible := q.eligible(paused)
	if eligible == 0 {
		return Frame{}
	}
	i := q.schedule(eligible)
	queue := &q.table.queues[i]
	entry := queue.frames.Pop()
	fr, m := entry.Frame, entry.message
	queue.depth -= units.Bytes(fr.Charge)
	q.noteHead(i)
	if marking := q.credits.plan.QueueMarking; marking != nil && queue.depth > marking.Threshold && fr.In != NoPort {
		q.signal(&entry, marking.NotifyInterval)
	}
	q.passCredit(&entry, i)
	if m.frames--; m.frames == 0 {
		if q.letGo(m); !m.open {
			q.table.remove(m)
		}
	}
	return fr
}

// passCredit returns the credit of the queue that a frame came from, and spends that of the one it leaves.
func (q *messageQueues) passCredit(entry *queuedFrame, queue int) {
	fr := entry.Frame
	if from, channel := q.spentOn(entry); from != nil {
		from.free(channel, blocksIn(fr.Charge))
	}
	q.spend(int(fr.Class), fr.Charge)
	switch {
	case entry.tag == nil:
	case q.out == nil:
		*entry.tag = 0
	default:
		*entry.tag = byte(queue + 1)
		q.spend(firstQueue+queue, fr.Charge)
	}
}

// signal tells of a long queue. One sender is told of fabric congestion at a time, since flows that all left a
// link at once would only meet on another.
func (q *messageQueues) signal(entry *queuedFrame, interval units.Time) {
	switch now := q.now(); {
	case q.toHost:
		q.MarkFECN(entry.Frame)
	case entry.movable && now >= q.quietUntil && !q.isVictim(int(entry.Class)) && !q.isVictim(firstQueue+entry.message.queue):
		q.quietUntil = now + interval
		q.credits.notifySender(entry.Frame)
	}
}

func (q *messageQueues) Each(visit func(Frame)) {
	for i := range q.table.queues {
		for frames, j := &q.table.queues[i].frames, 0; j < frames.Len(); j++ {
			visit(frames.At(j).Frame)
		}
	}
}
