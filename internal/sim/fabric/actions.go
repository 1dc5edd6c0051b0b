package fabric

import (
	"container/heap"

	"github.com/rocelab/rocelab/units"
)

// Action is something that happens to the whole fabric at one time, such as a reroute or a sample. It runs between
// windows, before the nodes' events of that time, and may touch any node.
type Action interface{ Act() }

// Stage orders the actions of one instant. Within a stage they run in the order in which they were added.
type Stage uint8

// The stages.
const (
	Changing Stage = iota
	Sampling
	Ending
)

// At adds an action for a time, or for the present if that has passed.
func (f *Fabric) At(at units.Time, stage Stage, action Action) {
	at = max(at, f.Now())
	f.actions.added++
	heap.Push(&f.actions, plannedAction{at, stage, f.actions.added, action})
	f.endWindowBy(max(at-1, f.Now()))
}

type plannedAction struct {
	at     units.Time
	stage  Stage
	serial uint64
	Action
}

type actionQueue struct {
	planned []plannedAction
	added   uint64
}

func (q *actionQueue) next() units.Time {
	if len(q.planned) == 0 {
		return units.Never
	}
	return q.planned[0].at
}

func (q *actionQueue) pop() Action { return heap.Pop(q).(Action) }

func (q *actionQueue) Len() int      { return len(q.planned) }
func (q *actionQueue) Swap(i, j int) { q.planned[i], q.planned[j] = q.planned[j], q.planned[i] }
func (q *actionQueue) Push(x any)    { q.planned = append(q.planned, x.(plannedAction)) }

func (q *actionQueue) Less(i, j int) bool {
	a, b := &q.planned[i], &q.planned[j]
	return a.at < b.at || a.at == b.at && (a.stage < b.stage || a.stage == b.stage && a.serial < b.serial)
}

func (q *actionQueue) Pop() any {
	last := len(q.planned) - 1
	action := q.planned[last].Action
	q.planned[last], q.planned = plannedAction{}, q.planned[:last]
	return action
}
