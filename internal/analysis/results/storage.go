package results

import (
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/units"
)

// throughput counts the operations that a closed loop completed while it made new requests. After that the loop
// only empties, and one late timeout would weigh as if all clients had stood still.
type throughput struct {
	from, until units.Time
	completed   int
}

func (t throughput) perSecond() Number { return ratio(t.completed, (t.until - t.from).Seconds()) }

// addIOPS needs Groups.
func (s *Summary) addIOPS(source *scenario.Source, o *outcome.Outcome, tallies []*tally) {
	loops := make([]throughput, len(tallies))
	for i, group := range source.Groups {
		if first := tallies[i].first; isStorage(group) && first != units.Never {
			if loops[i] = (throughput{from: max(first, source.Warmup), until: first + group.Duration}); o.Stopped || o.Partial {
				loops[i].until = min(loops[i].until, o.Elapsed)
			}
		}
	}
	for id := range o.Flows {
		loop, end := &loops[o.Flows[id].Group], o.Flows[id].Start+o.Results[id].FCT
		if o.Results[id].Status == outcome.Finished && loop.from < end && end <= loop.until {
			loop.completed++
		}
	}
	all := throughput{from: units.Never}
	for i, loop := range loops {
		if s.Groups[i].IOPS = loop.perSecond(); loop.from < loop.until {
			all = throughput{min(all.from, loop.from), max(all.until, loop.until), all.completed + loop.completed}
		}
	}
	s.Storage.IOPS = all.perSecond()
}
