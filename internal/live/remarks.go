package live

import (
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/internal/spec/topology"
)

// noteOtherFaults remembers the faults in force that the run's scenario does not name. r may be nil.
func (l *Lab) noteOtherFaults(r *run) {
	if r == nil {
		return
	}
	named := slices.Clone(r.named)
	for _, f := range l.fabric.Faults() {
		// An injected fault may equal one of the scenario's.
		if i := slices.Index(named, f.Spec); i >= 0 {
			named = slices.Delete(named, i, i+1)
		} else if f.Spec.Until() > r.origin && !slices.Contains(r.others, f.Spec) {
			r.others = append(r.others, f.Spec)
		}
	}
}

// notesOn says what shaped a run's results, and is not in the scenario that is saved with them.
func (l *Lab) notesOn(r *run) (notes []string) {
	for _, spec := range r.others {
		notes = append(notes, "the lab had a fault that the scenario does not name: "+describeFault(spec))
	}
	o := r.outcome
	if slices.ContainsFunc(l.graph.Links, func(link topology.Link) bool { return link.Rate == 0 }) {
		return append(notes, "a link with no rate is as fast as the machine, so the run has no ideal times and no slowdowns")
	}
	if behind := l.clock.wall(l.clock.now() - l.fabric.Now()); len(o.Invalid) == 0 && behind > max(lateFrame, l.clock.wall(o.Elapsed)) {
		notes = append(notes, fmt.Sprintf("the machine ended the run %s late; that changed no result, since times are on the lab's clock", spanText(behind)))
	}
	return notes
}
