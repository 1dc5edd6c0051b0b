package nic

import "github.com/rocelab/rocelab/units"

// A queue pair can be in two heaps at once, and has a slot for its place in each.
const (
	timerSlot = iota
	pacingSlot
	heapSlots
)

type heapEntry struct {
	at units.Time
	qp *QP
}

// qpHeap orders queue pairs by a time. container/heap would allocate for each push.
type qpHeap struct {
	entries []heapEntry
	slot    int
}

func (h *qpHeap) earliest() units.Time {
	if len(h.entries) == 0 {
		return units.Never
	}
	return h.entries[0].at
}

// timeOf returns the queue pair's time, or units.Never if it is not in the heap.
func (h *qpHeap) timeOf(qp *QP) units.Time {
	if place := qp.heapPlace[h.slot]; place > 0 {
		return h.entries[place-1].at
	}
	return units.Never
}

// set adds the queue pair, or changes its time.
func (h *qpHeap) set(qp *QP, at units.Time) {
	i := int(qp.heapPlace[h.slot]) - 1
	if i < 0 {
		i, h.entries = len(h.entries), append(h.entries, heapEntry{})
	}
	h.settle(i, heapEntry{at, qp})
}

func (h *qpHeap) pop() *QP {
	qp := h.entries[0].qp
	h.remove(qp)
	return qp
}

func (h *qpHeap) remove(qp *QP) {
	i, last := int(qp.heapPlace[h.slot])-1, len(h.entries)-1
	if i < 0 {
		return
	}
	moved := h.entries[last]
	h.entries[last], qp.heapPlace[h.slot] = heapEntry{}, 0
	if h.entries = h.entries[:last]; i < last {
		h.settle(i, moved)
	}
}

// settle puts an entry in the hole at i, moving the hole up or down to where the entry belongs.
func (h *qpHeap) settle(i int, entry heapEntry) {
	for parent := (i - 1) / 2; i > 0 && h.entries[parent].at > entry.at; parent = (i - 1) / 2 {
		h.put(i, h.entries[parent])
		i = parent
	}
	for child := 2*i + 1; child < len(h.entries); child = 2*i + 1 {
		if child+1 < len(h.entries) && h.entries[child+1].at < h.entries[child].at {
			child++
		}
		if h.entries[child].at >= entry.at {
			break
		}
		h.put(i, h.entries[child])
		i = child
	}
	h.put(i, entry)
}

func (h *qpHeap) put(i int, entry heapEntry) {
	h.entries[i], entry.qp.heapPlace[h.slot] = entry, int32(i+1)
}
