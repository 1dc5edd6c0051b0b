package workload

import (
	"container/heap"

	"github.com/rocelab/rocelab/units"
)

// schedule merges the plan's timed flows with those that triggers and closed loops have made ready.
type schedule struct {
	plan      *Plan
	flows     []Flow
	nextTimed int
	ready     readyHeap
	signalled []int32
	// slots holds, for each open request of a closed loop, who makes the next one.
	slots map[int32]*slot
}

// due orders flows by start, and then by number, so that messages on one queue pair keep their order.
type due struct {
	at   units.Time
	flow int32
}

func (d due) before(other due) bool {
	return d.at < other.at || d.at == other.at && d.flow < other.flow
}

func (s *schedule) peek() (next due, timed bool) {
	next.at = units.Never
	switch order := s.plan.timed; {
	case order == nil && s.nextTimed < len(s.plan.Flows):
		next = due{s.flows[s.nextTimed].Start, int32(s.nextTimed)}
	case s.nextTimed < len(order):
		next = due{s.flows[order[s.nextTimed]].Start, order[s.nextTimed]}
	}
	if len(s.ready) > 0 && s.ready[0].before(next) {
		return s.ready[0], false
	}
	return next, true
}

func (s *schedule) NextStart() units.Time {
	next, _ := s.peek()
	return next.at
}

func (s *schedule) Release() int {
	next, timed := s.peek()
	if timed {
		s.nextTimed++
	} else {
		heap.Pop(&s.ready)
	}
	return int(next.flow)
}

func (s *schedule) Stop(flow int) units.Time {
	if flow >= len(s.plan.stops) {
		return units.Never
	}
	return s.plan.stops[flow]
}

func (s *schedule) Delivered(flow int, now units.Time) { s.signal(int32(flow), now, true) }

func (s *schedule) Ended(flow int, now units.Time, finished bool) {
	owner := s.slots[int32(flow)]
	delete(s.slots, int32(flow))
	if !finished {
		return
	}
	s.signal(int32(flow), now, false)
	if owner != nil && now+owner.think < owner.end {
		s.flows = append(s.flows, owner.next(now+owner.think))
		added := int32(len(s.flows) - 1)
		s.slots[added] = owner
		s.makeReady(added, now)
	}
}

func (s *schedule) Flows() []Flow { return s.flows }

func (s *schedule) signal(flow int32, now units.Time, onDelivery bool) {
	for _, signal := range s.plan.signalsOf(flow) {
		if signal.OnDelivery != onDelivery {
			continue
		}
		s.signalled[signal.Trigger]++
		released := s.plan.released(signal.Trigger, s.signalled[signal.Trigger])
		if entry, held := s.plan.held[signal.Trigger]; held && len(released) > 0 {
			entry.begin(s.flows, now)
		}
		for _, wait := range released {
			s.makeReady(wait.Flow, now)
		}
	}
}

func (s *schedule) makeReady(flow int32, now units.Time) {
	s.flows[flow].Start = max(s.flows[flow].Start, now)
	s.ready = append(s.ready, due{s.flows[flow].Start, flow})
	heap.Fix(&s.ready, len(s.ready)-1)
}

// readyHeap is grown by append and read at its root, so that no value is boxed.
type readyHeap []due

func (h *readyHeap) Len() int           { return len(*h) }
func (h *readyHeap) Less(i, j int) bool { return (*h)[i].before((*h)[j]) }
func (h *readyHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *readyHeap) Push(x any)         { *h = append(*h, x.(due)) }
func (h *readyHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
