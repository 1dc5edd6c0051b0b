package fabric

import (
	"math/bits"

	"github.com/rocelab/rocelab/units"
)

type eventKind uint8

const (
	arrival   eventKind = iota // frame reaches port
	portWake                   // port may have something to send
	hostTimer                  // the NIC behind port has a deadline
	flowTimer                  // port's flow control has one
	callback
)

type event struct {
	at    units.Time
	next  *event
	frame *frame
	port  *port
	call  func()
	kind  eventKind
}

type bucket struct{ head, tail *event }

type farEvent struct {
	at    units.Time
	order uint64
	event *event
}

// calendar orders events by time, and those of one time as they were added. Nearly all fall within a link's
// delay, and go on a wheel of short sorted lists. The rest go in a heap.
type calendar struct {
	now      units.Time
	shift    uint // a bucket spans 1<<shift picoseconds
	buckets  []bucket
	occupied []uint64 // a bit per bucket
	onWheel  int

	far   []farEvent
	order uint64
	free  *event
}

// newCalendar sizes the wheel for about that many events within the horizon.
func newCalendar(events int, horizon, resolution units.Time) calendar {
	const fewest, most = 1 << 8, 1 << 20
	size := 1 << bits.Len(uint(min(max(events, fewest), most)-1))
	for size > fewest && horizon/units.Time(size) < resolution/2 {
		size /= 2
	}
	return calendar{
		shift:   uint(bits.Len64(uint64(horizon) / uint64(size))),
		buckets: make([]bucket, size), occupied: make([]uint64, size/64),
	}
}

// add returns the new event for the caller to fill. at must not be in the past.
func (c *calendar) add(at units.Time, kind eventKind, p *port) *event {
	e := c.free
	if e == nil {
		e = c.refill()
	}
	c.free = e.next
	e.at, e.next, e.kind, e.port = at, nil, kind, p

	slot := uint64(at) >> (c.shift & 63)
	if slot-uint64(c.now)>>(c.shift&63) >= uint64(len(c.buckets)) {
		c.addFar(e)
		return e
	}
	slot &= uint64(len(c.buckets) - 1)
	c.onWheel++
	switch b := &c.buckets[slot]; {
	case b.head == nil:
		b.head, b.tail = e, e
		c.occupied[slot/64] |= 1 << (slot % 64)
	case b.tail.at <= at:
		b.tail.next, b.tail = e, e
	default:
		link := &b.head
		for (*link).at <= at {
			link = &(*link).next
		}
		e.next, *link = *link, e
	}
	return e
}

func (c *calendar) refill() *event {
	slab := make([]event, 256)
	for i := range len(slab) - 1 {
		slab[i].next = &slab[i+1]
	}
	return &slab[0]
}

// firstSlot returns the wheel's earliest bucket. The wheel must not be empty.
func (c *calendar) firstSlot() uint64 {
	slot := uint64(c.now) >> (c.shift & 63) & uint64(len(c.buckets)-1)
	if rest := c.occupied[slot/64] >> (slot % 64); rest != 0 {
		return slot + uint64(bits.TrailingZeros64(rest))
	}
	for word := slot / 64; ; {
		word = (word + 1) & uint64(len(c.occupied)-1)
		if c.occupied[word] != 0 {
			return word*64 + uint64(bits.TrailingZeros64(c.occupied[word]))
		}
	}
}

func (c *calendar) earliest() units.Time {
	at := units.Never
	if c.onWheel > 0 {
		at = c.buckets[c.firstSlot()].head.at
	}
	if len(c.far) > 0 {
		at = min(at, c.far[0].at)
	}
	return at
}

// pop moves time to the next event, unless that is after the limit. The event is valid until the next add.
func (c *calendar) pop(limit units.Time) *event {
	var e *event
	var slot uint64
	if c.onWheel > 0 {
		slot = c.firstSlot()
		e = c.buckets[slot].head
	}
	// Of two events at one time, the one in the heap was added first, when that time was still far off.
	switch {
	case len(c.far) > 0 && (e == nil || c.far[0].at <= e.at):
		if c.far[0].at > limit {
			return nil
		}
		e = c.popFar()
	case e == nil || e.at > limit:
		return nil
	default:
		c.onWheel--
		if c.buckets[slot].head = e.next; e.next == nil {
			c.occupied[slot/64] &^= 1 << (slot % 64)
		}
	}
	c.now, e.next, c.free = e.at, c.free, e
	return e
}

func (a *farEvent) before(b *farEvent) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (c *calendar) addFar(e *event) {
	c.order++
	added, i := farEvent{e.at, c.order, e}, len(c.far)
	c.far = append(c.far, added)
	for ; i > 0 && added.before(&c.far[(i-1)/2]); i = (i - 1) / 2 {
		c.far[i] = c.far[(i-1)/2]
	}
	c.far[i] = added
}

func (c *calendar) popFar() *event {
	first, last := c.far[0].event, len(c.far)-1
	moved, i := c.far[last], 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && c.far[child+1].before(&c.far[child]) {
			child++
		}
		if !c.far[child].before(&moved) {
			break
		}
		c.far[i] = c.far[child]
	}
	c.far[i], c.far = moved, c.far[:last]
	return first
}
