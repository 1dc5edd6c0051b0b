package engine

import (
	"container/heap"

	"github.com/rocelab/rocelab/units"
)

// taskKind also orders a host's tasks of one instant.
type taskKind uint8

const (
	openTarget taskKind = iota
	postReceives
	closeTarget
	kick
	startFlow
	checkStop
)

// task is something that a host has to do for a flow, at a time of the job.
type task struct {
	at units.Time
	// order breaks ties in a way that does not depend on when the task was added.
	order uint64
	flow  *flow
	kind  taskKind
}

// agenda is a heap that is grown by append and read at its root, so that no task is boxed.
type agenda []task

func (a *agenda) add(t task) {
	*a = append(*a, t)
	heap.Fix(a, len(*a)-1)
}

func (a *agenda) take() task {
	first := (*a)[0]
	heap.Pop(a)
	return first
}

func (a *agenda) Len() int      { return len(*a) }
func (a *agenda) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *agenda) Push(x any)    { *a = append(*a, x.(task)) }

func (a *agenda) Less(i, j int) bool {
	x, y := &(*a)[i], &(*a)[j]
	return x.at < y.at || x.at == y.at && (x.kind < y.kind || x.kind == y.kind && x.order < y.order)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	(*a)[last], *a = task{}, (*a)[:last]
	return nil
}
