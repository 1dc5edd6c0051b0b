package fabric

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/recovery"
)

// Note is what the recorder knows of a frame beyond its bytes. It influences nothing.
type Note struct {
	// Role is why its NIC sent it.
	Role recovery.Role
	// Copy says that a fault made it.
	Copy bool
}

type frame struct {
	next *frame
	data []byte
	// in is the port by which it entered the switch that holds it. It is nil for a frame made there.
	in     *port
	charge int32
	// faultsDone is set while it waits to be presented a second time.
	faultsDone, inHeadroom bool
	class, pool            uint8
	note                   Note
}

type frameQueue struct{ head, tail *frame }

func (q *frameQueue) push(f *frame) {
	if f.next = nil; q.head == nil {
		q.head = f
	} else {
		q.tail.next = f
	}
	q.tail = f
}

func (q *frameQueue) pop() *frame {
	f := q.head
	q.head = f.next
	return f
}

// The sizes of frame memory. With a frame's own bytes before it, each fills whole cache lines.
const (
	frameHeaderSize = 56

	smallFrame  = 136
	mediumFrame = 1160
	largeFrame  = 4296
	// MaxFrame is the longest frame that the fabric carries.
	MaxFrame = 9224
)

// framePools keeps free frames by size. The one freed last is used first, while it is still in the cache.
type framePools struct {
	free [4]*frame
	// made is the memory of each pool's small slabs. A small lab needs no others.
	made [4]uintptr
	// used counts the frames that are anywhere in the fabric.
	used int64
}

func (p *framePools) get(size int) *frame {
	pool := uint8(0)
	switch {
	case size > largeFrame:
		pool = 3
	case size > mediumFrame:
		pool = 2
	case size > smallFrame:
		pool = 1
	}
	if p.free[pool] == nil {
		p.refill(pool)
	}
	f := p.free[pool]
	p.free[pool], p.used = f.next, p.used+1
	f.data, f.in, f.faultsDone, f.note = f.data[:size], nil, false, Note{}
	return f
}

func (p *framePools) put(f *frame) {
	f.next, p.free[f.pool] = p.free[f.pool], f
	p.used--
}

func (p *framePools) refill(pool uint8) {
	switch pool {
	case 0:
		addSlab(p, pool, func(b *[smallFrame]byte) []byte { return b[:] })
	case 1:
		addSlab(p, pool, func(b *[mediumFrame]byte) []byte { return b[:] })
	case 2:
		addSlab(p, pool, func(b *[largeFrame]byte) []byte { return b[:] })
	default:
		addSlab(p, pool, func(b *[MaxFrame]byte) []byte { return b[:] })
	}
}

// addSlab puts each frame beside its bytes, so that a hop touches one place in memory.
func addSlab[B any](p *framePools, pool uint8, bytes func(*B) []byte) {
	type cell struct {
		frame
		memory B
	}
	const few = 256
	var slab []cell
	if size := unsafe.Sizeof(cell{}); p.made[pool] < hugePage/4 {
		slab, p.made[pool] = make([]cell, few), p.made[pool]+few*size
	} else {
		slab = make([]cell, hugePage/size)
		askForHugePages(uintptr(unsafe.Pointer(&slab[0])), hugePage)
	}
	for i := range slices.Backward(slab) {
		f := &slab[i].frame
		f.data, f.pool, f.next = bytes(&slab[i].memory), pool, p.free[pool]
		p.free[pool] = f
	}
}

const hugePage = 2 << 20

// askForHugePages spares most hops a walk of the page tables. It is only advice, so an error does not matter.
func askForHugePages(address, length uintptr) {
	start, end := address&^(hugePage-1), (address+length+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_HUGEPAGE)
}
