package engine

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/internal/ring"
)

// A flow's payload is one random pattern, repeated from a place that the flow's number gives. So a flow of any
// size needs no memory. The period is prime, so no shift by fewer than that many packets leaves it the same.
const patternPeriod = 16381

var pattern = sync.OnceValue(func() []byte {
	table, stream := make([]byte, patternPeriod, patternPeriod+MaxMTU), random.Stream(0)
	for i := range table {
		table[i] = byte(stream.Uint64())
	}
	return append(table, table[:MaxMTU]...)
})

// coverage is a set of numbers from 0 that mostly fills in order.
type coverage struct {
	// next is the first number missing.
	next  int64
	ahead ring.Window[int64, bool]
}

func (c *coverage) has(i int64) bool { return i < c.next || c.ahead.Get(i) }

// add reports whether the number is new.
func (c *coverage) add(i int64) bool {
	switch {
	case i == c.next:
		for c.next++; c.ahead.Get(c.next); {
			c.next++
		}
		return true
	case c.has(i):
		return false
	}
	c.ahead.Advance(c.next)
	c.ahead.Set(i, true)
	return true
}

// payloadAt returns at most MaxMTU bytes of the flow.
func (f *openFlow) payloadAt(offset int64, length int) []byte {
	start := (f.patternStart + uint64(offset)) % patternPeriod
	return f.job.pattern[start : start+uint64(length)]
}

// ReadAt makes the flow the memory that its sender reads.
func (f *openFlow) ReadAt(p []byte, offset int64) (int, error) {
	return copy(p, f.payloadAt(offset, len(p))), nil
}

// WriteAt makes the flow the memory that its receiver writes. It keeps nothing, and checks everything.
func (f *openFlow) WriteAt(p []byte, offset int64) (int, error) {
	j := f.job
	index := f.written.next
	if offset != index*j.mtu {
		if index = offset / j.mtu; !f.anyOrder || offset%j.mtu != 0 {
			j.fail(fmt.Errorf("flow %d was written at byte %d, out of order or twice", f.id, offset))
		}
	}
	if int64(len(p)) != min(j.mtu, int64(f.Bytes)-offset) || !bytes.Equal(p, f.payloadAt(offset, len(p))) {
		j.fail(fmt.Errorf("flow %d delivered wrong bytes at offset %d", f.id, offset))
	}
	if f.written.add(index) {
		j.delivered(f, len(p))
	} else if !j.placed {
		j.fail(fmt.Errorf("flow %d delivered the bytes at offset %d twice", f.id, offset))
	}
	return len(p), nil
}
