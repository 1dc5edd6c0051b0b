package engine

import (
	"cmp"
	"fmt"

	"github.com/rocelab/rocelab/internal/base/memory"
	"github.com/rocelab/rocelab/internal/spec/setup"
)

// The least that a run adds for each flow, for each flow while it is open, and for each pair of queue pairs.
// They are below what any scheme takes, so that a run that would fit is never refused.
const leastPerFlow, leastPerOpenFlow, leastPerConnection = 40, 300, 1700

// RequireMemory refuses a workload that plainly cannot fit in this machine's memory.
func RequireMemory(s *setup.Setup) error {
	if s.Workload == nil {
		return nil
	}
	bytes, together := leastMemory(s)
	return memory.Require(fmt.Sprintf("%d flows, of which %d start together", len(s.Workload.Flows), together), bytes)
}

// leastMemory counts as open only the flows of the largest burst, since only a run can tell how long a flow lasts.
func leastMemory(s *setup.Setup) (bytes int64, together int) {
	schedule, stop := s.Workload.Start(), cmp.Or(s.Stop, endOfTime)
	// A shared connection counts once, in the burst that opens it.
	var opened []bool
	for at := schedule.NextStart(); at <= stop; at = schedule.NextStart() {
		flows, burst := 0, int64(0)
		for ; schedule.NextStart() == at; flows++ {
			shared := int(s.Workload.Flows[schedule.Release()].Connection)
			opened = append(opened, make([]bool, max(0, shared+1-len(opened)))...)
			if burst += leastPerOpenFlow; !opened[shared] {
				burst, opened[shared] = burst+leastPerConnection, shared != 0
			}
		}
		if burst > bytes {
			bytes, together = burst, flows
		}
	}
	return bytes + leastPerFlow*int64(len(s.Workload.Flows)), together
}
