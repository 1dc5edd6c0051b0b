package live

import (
	"fmt"
	"slices"
	"time"

	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/results"
	"github.com/rocelab/rocelab/internal/topology"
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
	if i := slices.IndexFunc(l.graph.Links, func(link topology.Link) bool { return link.Rate == 0 }); i >= 0 {
		nominal := results.Bandwidth(results.Number(fabric.NominalRate(l.graph.Links[i])) / 1e9)
		notes = append(notes, "a link with no rate is as fast as the machine; ideal times, and so slowdowns, take it for "+nominal)
	}
	return notes
}

// warningsOn says why a run's times are the machine's, and not the fabric's.
func (l *Lab) warningsOn(r *run) []string {
	const tolerated = 0.05
	var total float64
	for _, result := range r.outcome.Results {
		total += float64(result.FCT)
	}
	shaped := slices.ContainsFunc(l.graph.Links, func(link topology.Link) bool { return !isUnshaped(link) })
	switch share := float64(r.job.Late) / total; {
	case share > tolerated && shaped:
		return []string{fmt.Sprintf("the machine could not keep up, and lateness is %.0f%% of the flows' completion times; %s", 100*share, overloadAdvice)}
	case time.Since(l.datapath.overloadedAt) < l.clock.wall(l.clock.now()-r.origin):
		return []string{"the machine could not keep up during the run; " + overloadAdvice}
	}
	return nil
}
