package explain

import "github.com/rocelab/rocelab/internal/sim/outcome"

// CountInSteps counts the events that the folded steps stand for.
func CountInSteps(events []outcome.Event) map[outcome.EventKind]int64 {
	counts := map[outcome.EventKind]int64{}
	for _, st := range fold(events) {
		counts[st.Kind] += int64(st.count)
	}
	return counts
}
