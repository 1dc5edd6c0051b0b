package traffic

import (
	"math/bits"
	"slices"

	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// messageKey names one direction of a queue pair. Its requests and its responses are separate streams of messages.
type messageKey struct {
	src, dst roce.IPv4
	qp       uint32
	response bool
}

// message is a key's hold on a queue. The next message of the key keeps it while frames wait, so none overtakes.
type message struct {
	key   messageKey
	queue int
	// frames are waiting, and open says that more will come.
	frames int
	open   bool
	seenAt units.Time
	// length is the message's, or what has been seen of it if no header gave it.
	length      units.Bytes
	lengthKnown bool
	// held is the queue pair of this host that waits for these frames to leave.
	held Source
	// place is its index among the table's live messages.
	place int
}

// note follows the message's packets, and takes a first one as the start of the key's next.
func (m *message) note(p *roce.Packet) {
	if p.Opcode.IsFirst() {
		m.length, m.lengthKnown = 0, p.Opcode.IsWrite()
		if m.lengthKnown {
			m.length = units.Bytes(p.RETH.Length)
		}
	}
	if !m.lengthKnown {
		m.length += units.Bytes(len(p.Payload))
	}
	m.open = !p.Opcode.IsLast()
}

type queuedFrame struct {
	Frame
	message *message
	// order counts the port's arrivals.
	order uint64
	// movable says that its sender can change its path.
	short, movable bool
	// tag is its byte that names a queue, or nil if it takes none.
	tag *byte
}

type messageQueue struct {
	frames   ring.Queue[queuedFrame]
	depth    units.Bytes
	messages int
	// lastKey is that of the message that took it last.
	lastKey messageKey
}

// messageTable assigns a port's queues to messages.
type messageTable struct {
	queues      []messageQueue
	byKey       map[messageKey]*message
	live, spare []*message
	// latest saves most lookups, since packets come in trains.
	latest             *message
	idleAfter, sweepAt units.Time
}

// find returns the key's message, and gives it a queue if it is new.
func (t *messageTable) find(key messageKey, p *creditPort) *message {
	if t.latest == nil || t.latest.key != key {
		if t.latest = t.byKey[key]; t.latest == nil {
			t.latest = t.add(key, p)
		}
	}
	t.latest.seenAt = p.now()
	return t.latest
}

func (t *messageTable) add(key messageKey, p *creditPort) *message {
	if now := p.now(); now >= t.sweepAt {
		t.sweep(now)
	}
	var m *message
	if last := len(t.spare) - 1; last >= 0 {
		m, t.spare = t.spare[last], t.spare[:last]
	} else {
		m = &message{}
	}
	*m = message{key: key, queue: t.choose(key, p), place: len(t.live)}
	t.byKey[key], t.live = m, append(t.live, m)
	t.queues[m.queue].messages++
	t.queues[m.queue].lastKey = key
	return m
}

// choose takes an empty queue at random, or else one with the fewest messages. A queue is not empty while the
// next switch holds much of what it sent, except to the key that sent it: a train of short messages would
// otherwise spend the credit of every queue.
func (t *messageTable) choose(key messageKey, p *creditPort) int {
	var empty uint64
	best, bestAway := 0, int64(0)
	for i := range t.queues {
		q, away, isBack := &t.queues[i], int64(0), true
		if p.out != nil {
			out := &p.out[firstQueue+i]
			away = out.window - (out.limit - out.sent)
			isBack = away < out.batch
		}
		switch {
		case q.messages == 0 && q.lastKey == key:
			return i
		case q.messages == 0 && isBack:
			empty |= 1 << i
		case i == 0 || q.messages < t.queues[best].messages || q.messages == t.queues[best].messages && away < bestAway:
			best, bestAway = i, away
		}
	}
	if empty == 0 {
		return best
	}
	for skip := int(p.Random() * float64(bits.OnesCount64(empty))); skip > 0; skip-- {
		empty &= empty - 1
	}
	return bits.TrailingZeros64(empty)
}

func (t *messageTable) remove(m *message) {
	last := t.live[len(t.live)-1]
	t.live[m.place], last.place = last, m.place
	t.live, t.spare, t.latest = t.live[:len(t.live)-1], append(t.spare, m), nil
	t.queues[m.queue].messages--
	delete(t.byKey, m.key)
}

// sweep removes the messages whose last packet will not come this way.
func (t *messageTable) sweep(now units.Time) {
	t.sweepAt = now + t.idleAfter/4
	for _, m := range slices.Backward(t.live) {
		if m.frames == 0 && now-m.seenAt >= t.idleAfter {
			t.remove(m)
		}
	}
}
