package fabric

import (
	"math/bits"
	"slices"

	"github.com/rocelab/rocelab/units"
)

type eventKind uint8

const (
	arrival   eventKind = iota // frame reaches port
	jitterEnd                  // frame has waited at port, and is now dealt with
	portWake                   // port may have something to send
	hostTimer                  // the NIC behind port has a deadline
	flowTimer                  // port's flow control has one
	callback                   // port is an index in Fabric.calls
)

type event struct {
	at units.Time
	// frame is the one that arrives, or else one that the event is likely to touch, or nil.
	frame *frame
	port  int32
	kind  eventKind
	// lines is how many cache lines of the frame it will read.
	lines uint8
}

type farEvent struct {
	event
	order uint64
}

// calendar orders events by time, and those of one time as they were added.
//
// Nearly all fall within a link's delay, and are appended to a bucket on a wheel. A bucket is sorted when its
// time comes. The frames in flight do not fit the processor's cache, so while one bucket is served, the frames
// of the next are fetched. Events beyond the wheel wait in a heap.
type calendar struct {
	now   units.Time
	shift uint // a bucket spans 1<<shift picoseconds
	// slot numbers the bucket being served. Each of keys is a time within it, above an index in events.
	slot   uint64
	events []event
	keys   []uint64
	served int
	// upcoming is the next bucket's events whose frames have yet to be fetched.
	upcoming []event

	buckets   [][]event
	occupied  []uint64 // a bit per bucket
	filled    int
	spare     [][]event
	spareKeys []uint64

	far   []farEvent
	order uint64
}

const indexBits = 28

// newCalendar sizes the wheel for about that many events within the horizon.
func newCalendar(events int, horizon units.Time) calendar {
	const perBucket, fewest, most = 64, 1 << 11, 1 << 18
	inHorizon := min(max(1, events/perBucket), most/2)
	size := 1 << bits.Len(uint(max(2*inHorizon, fewest)-1))
	return calendar{
		shift:   min(uint(bits.Len64(uint64(horizon)/uint64(inHorizon))), 64-indexBits),
		buckets: make([][]event, size), occupied: make([]uint64, size/64),
	}
}

func (c *calendar) key(at units.Time, index int) uint64 {
	return uint64(at)&(1<<(c.shift&63)-1)<<indexBits | uint64(index)
}

// add takes an event, which must not be in the past.
func (c *calendar) add(e event) {
	slot := uint64(e.at) >> (c.shift & 63)
	if ahead := slot - c.slot; ahead-1 >= uint64(len(c.buckets)-1) {
		if ahead == 0 {
			c.addNow(e)
		} else {
			c.addFar(e)
		}
		return
	}
	slot &= uint64(len(c.buckets) - 1)
	bucket := &c.buckets[slot]
	if len(*bucket) == 0 {
		c.occupied[slot/64] |= 1 << (slot % 64)
		c.filled++
		// The memory used last is the likeliest to be in the cache.
		if last := len(c.spare) - 1; last >= 0 {
			*bucket, c.spare = c.spare[last], c.spare[:last]
		}
	}
	// Copying the whole event would read wide what was just written narrow, which stalls the processor.
	*bucket = append(*bucket, event{})
	added := &(*bucket)[len(*bucket)-1]
	added.at, added.frame, added.port, added.kind, added.lines = e.at, e.frame, e.port, e.kind, e.lines
}

func (c *calendar) addNow(e event) {
	key, i := c.key(e.at, len(c.events)), len(c.keys)
	c.events, c.keys = append(c.events, e), append(c.keys, key)
	for ; i > c.served && c.keys[i-1] > key; i-- {
		c.keys[i] = c.keys[i-1]
	}
	c.keys[i] = key
}

// nextFilled returns the number of the wheel's first bucket that has events, or the greatest number.
func (c *calendar) nextFilled() uint64 {
	if c.filled == 0 {
		return 1<<64 - 1
	}
	for slot := c.slot + 1; ; slot = slot&^63 + 64 {
		if rest := c.occupied[slot/64&uint64(len(c.occupied)-1)] >> (slot % 64); rest != 0 {
			return slot + uint64(bits.TrailingZeros64(rest))
		}
	}
}

func (c *calendar) bucketAt(slot uint64) *[]event { return &c.buckets[slot&uint64(len(c.buckets)-1)] }

func (c *calendar) earliest() units.Time {
	if c.served < len(c.keys) {
		return c.events[c.keys[c.served]&(1<<indexBits-1)].at
	}
	at := units.Never
	if len(c.far) > 0 {
		at = c.far[0].at
	}
	if c.filled > 0 {
		for _, e := range *c.bucketAt(c.nextFilled()) {
			at = min(at, e.at)
		}
	}
	return at
}

// pop moves time to the next event, unless that is after the limit. The event is valid until the next add.
func (c *calendar) pop(limit units.Time) *event {
	if c.served == len(c.keys) && !c.turn(limit) {
		return nil
	}
	e := &c.events[c.keys[c.served]&(1<<indexBits-1)]
	if e.at > limit {
		return nil
	}
	if len(c.upcoming) > 0 {
		prefetch(c.upcoming[0].frame, int(c.upcoming[0].lines))
		c.upcoming = c.upcoming[1:]
	}
	c.served++
	c.now = e.at
	return e
}

// peek returns the event that many places after the next one, if it is in the bucket being served.
func (c *calendar) peek(places int) *event {
	if i := c.served + places; i < len(c.keys) {
		return &c.events[c.keys[i]&(1<<indexBits-1)]
	}
	return nil
}

// turn makes the next bucket that has events the one served, unless it starts after the limit.
func (c *calendar) turn(limit units.Time) bool {
	slot := c.nextFilled()
	if len(c.far) > 0 {
		slot = min(slot, uint64(c.far[0].at)>>(c.shift&63))
	}
	if slot > uint64(limit)>>(c.shift&63) {
		return false
	}
	for i := range c.upcoming {
		prefetch(c.upcoming[i].frame, int(c.upcoming[i].lines))
	}
	// Of two events at one time, the one from the heap was added first, when that time was still far off.
	c.slot, c.events = slot, c.events[:0]
	for len(c.far) > 0 && uint64(c.far[0].at)>>(c.shift&63) == slot {
		c.events = append(c.events, c.popFar())
	}
	if bucket := c.bucketAt(slot); len(*bucket) > 0 {
		if len(c.events) == 0 {
			c.events, *bucket = *bucket, c.events
		} else {
			c.events = append(c.events, *bucket...)
		}
		c.spare, *bucket = append(c.spare, (*bucket)[:0]), nil
		c.occupied[slot/64&uint64(len(c.occupied)-1)] &^= 1 << (slot % 64)
		c.filled--
	}
	c.sort()
	if c.upcoming = nil; c.filled > 0 {
		c.upcoming = *c.bucketAt(c.nextFilled())
	}
	return true
}

// sort orders the keys by insertion, unless that takes too many moves.
func (c *calendar) sort() {
	const few, mostMoves = 8, 8
	c.keys, c.served = c.keys[:0], 0
	for i := range c.events {
		c.keys = append(c.keys, c.key(c.events[i].at, i))
	}
	if len(c.keys) > few {
		c.deal()
	}
	keys, moves := c.keys, mostMoves*len(c.keys)
	for next := 1; next < len(keys); next++ {
		key, i := keys[next], next
		if keys[i-1] < key {
			continue
		}
		for ; i > 0 && keys[i-1] > key; i-- {
			keys[i] = keys[i-1]
		}
		if keys[i], moves = key, moves-(next-i); moves < 0 {
			slices.Sort(keys)
			return
		}
	}
}

// deal piles the keys by the top bits of their times, which takes no branch and leaves few out of order.
func (c *calendar) deal() {
	const pileBits = 6
	var starts [1 << pileBits]uint32
	unsorted, toPile := c.keys, (c.shift+indexBits-pileBits)&63
	keys := slices.Grow(c.spareKeys[:0], len(unsorted))[:len(unsorted)]
	for _, key := range unsorted {
		starts[key>>toPile%(1<<pileBits)]++
	}
	before := uint32(0)
	for pile, size := range &starts {
		starts[pile], before = before, before+size
	}
	for _, key := range unsorted {
		start := &starts[key>>toPile%(1<<pileBits)]
		keys[*start] = key
		*start++
	}
	c.keys, c.spareKeys = keys, unsorted
}

func (a *farEvent) before(b *farEvent) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (c *calendar) addFar(e event) {
	c.order++
	added, i := farEvent{e, c.order}, len(c.far)
	c.far = append(c.far, added)
	for ; i > 0 && added.before(&c.far[(i-1)/2]); i = (i - 1) / 2 {
		c.far[i] = c.far[(i-1)/2]
	}
	c.far[i] = added
}

func (c *calendar) popFar() event {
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
