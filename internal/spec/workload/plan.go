package workload

import (
	"slices"
	"sort"

	"github.com/rocelab/rocelab/units"
)

// Plan is a scenario's workload, generated from its seed. It does not change, so many runs can share it.
type Plan struct {
	Flows  []Flow
	Groups []Group

	triggers []Trigger
	reaches  []Reach
	waits    []Wait   // sorted by trigger
	signals  []Signal // sorted by flow
	// timed lists the flows that wait for nothing, by start. It is nil if that is all of Flows in order.
	timed []int32
	loops []*loop
	stops []units.Time
	held  map[int32]heldEntry
}

// Grows reports whether a closed loop adds flows during a run.
func (p *Plan) Grows() bool { return len(p.loops) > 0 }

func (p *Plan) waitsFor(trigger int32) []Wait {
	from := sort.Search(len(p.waits), func(i int) bool { return p.waits[i].Trigger >= trigger })
	to := sort.Search(len(p.waits), func(i int) bool { return p.waits[i].Trigger > trigger })
	return p.waits[from:to]
}

func (p *Plan) signalsOf(flow int32) []Signal {
	from := sort.Search(len(p.signals), func(i int) bool { return p.signals[i].Flow >= flow })
	to := sort.Search(len(p.signals), func(i int) bool { return p.signals[i].Flow > flow })
	return p.signals[from:to]
}

// released returns the flows that a trigger's nth signal lets go, counting from 1.
func (p *Plan) released(trigger, nth int32) []Wait {
	switch t, waits := p.triggers[trigger], p.waitsFor(trigger); {
	case t.Kind == Multishot && int(nth) <= len(waits):
		return waits[nth-1 : nth]
	case t.Kind == Oneshot && nth == 1, t.Kind == Barrier && nth == t.Count:
		return waits
	}
	return nil
}

// Stranded returns the flows that can never start, even if every other one finishes.
func (p *Plan) Stranded() []int {
	if len(p.waits) == 0 {
		return nil
	}
	started, signalled := make([]bool, len(p.Flows)), make([]int32, len(p.triggers))
	for queue := slices.Clone(p.timed); len(queue) > 0; queue = queue[1:] {
		started[queue[0]] = true
		for _, signal := range p.signalsOf(queue[0]) {
			signalled[signal.Trigger]++
			for _, wait := range p.released(signal.Trigger, signalled[signal.Trigger]) {
				queue = append(queue, wait.Flow)
			}
		}
	}
	var stranded []int
	for flow, ok := range started {
		if !ok {
			stranded = append(stranded, flow)
		}
	}
	return stranded
}
