package results

import (
	"math"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// tally gathers a set of flows.
type tally struct {
	counts FlowCounts
	// fcts and slowdowns have the finished flows after the warm-up, and lost counts the others after it.
	fcts, slowdowns []float64
	lost            int
	bytes           float64
	// first and last span the set's activity. An unfinished flow is active until the end of the run.
	first, last units.Time
}

func newTally(expected int) *tally {
	return &tally{first: units.Never, fcts: make([]float64, 0, expected), slowdowns: make([]float64, 0, expected)}
}

// slowdown divides the exact times, since whole nanoseconds are too coarse for a short flow on a fast link.
// It is NaN if there is no ideal.
func slowdown(result *outcome.FlowResult) float64 {
	return float64(ratio(result.FCT, result.Ideal))
}

func (t *tally) add(flow *workload.Flow, result *outcome.FlowResult, warmup, elapsed units.Time) {
	t.counts.Total++
	t.bytes += float64(flow.Bytes)
	end := elapsed
	switch result.Status {
	case outcome.Finished:
		t.counts.Finished++
		end = flow.Start + result.FCT
	case outcome.Failed:
		t.counts.Failed++
	case outcome.Unfinished:
		t.counts.Unfinished++
	}
	if result.Released {
		t.first, t.last = min(t.first, flow.Start), max(t.last, end)
	} else if result.Status == outcome.Unfinished {
		t.counts.NotStarted++
	}
	switch {
	case inWarmup(flow, result, warmup):
		t.counts.Warmup++
	case result.Status == outcome.Finished:
		if t.fcts = append(t.fcts, float64(nanoseconds(result.FCT))); result.Ideal > 0 {
			t.slowdowns = append(t.slowdowns, slowdown(result))
		}
	default:
		t.lost++
	}
}

func inWarmup(flow *workload.Flow, result *outcome.FlowResult, warmup units.Time) bool {
	return result.Released && flow.Start < warmup
}

func (t *tally) completion(infinities int) Completion {
	c := Completion{Slowdown: Describe(t.slowdowns, infinities), FCTNs: Describe(t.fcts, infinities)}
	if len(t.slowdowns) < len(t.fcts) {
		c.Slowdown = Describe(nil, 0)
	}
	return c
}

func (s *Summary) countLeftOut() {
	leftOut := s.AllFlows.FCTNs.Count - s.FCTNs.Count
	s.Slowdown.LeftOut, s.FCTNs.LeftOut = leftOut, leftOut
}

// jobTime is in nanoseconds, with their fraction.
func (t *tally) jobTime() Number {
	switch {
	case t.counts.Total == 0:
		return unknown()
	case t.counts.Finished < t.counts.Total:
		return infinite()
	}
	return Number((t.last - t.first).Nanoseconds())
}

func (t *tally) wholeJobTime() Number { return Number(math.Round(float64(t.jobTime()))) }

func isCollective(group workload.Group) bool {
	return group.Kind == "allreduce" || group.Kind == "alltoall"
}

func isStorage(group workload.Group) bool { return group.Kind == "storage" }

func (s *Summary) addFlows(source *scenario.Source, o *outcome.Outcome) {
	all, storage, groups := newTally(len(o.Flows)), newTally(0), make([]*tally, len(source.Groups))
	for i := range groups {
		if groups[i] = all; len(groups) > 1 {
			groups[i] = newTally(0)
		}
	}
	for id := range o.Flows {
		flow, result := &o.Flows[id], &o.Results[id]
		s.DeliveredBytes += int64(result.Delivered)
		all.add(flow, result, source.Warmup, o.Elapsed)
		if len(groups) > 1 {
			groups[flow.Group].add(flow, result, source.Warmup, o.Elapsed)
		}
		if isStorage(source.Groups[flow.Group]) {
			storage.add(flow, result, source.Warmup, o.Elapsed)
		}
	}
	s.Flows, s.Completion, s.AllFlows = all.counts, all.completion(0), all.completion(all.lost)
	s.countLeftOut()
	s.GoodputGbps = ratio(8*float64(s.DeliveredBytes), (all.last - all.first).Nanoseconds())
	s.Storage.LatencyNs = Describe(storage.fcts, storage.lost)
	s.Failures = map[string]int64{}
	for _, reason := range o.Failures {
		s.Failures[reason]++
	}
	s.addGroups(source, groups)
	s.addIOPS(source, o, groups)
}

func (s *Summary) addGroups(source *scenario.Source, tallies []*tally) {
	s.Groups, s.Collective = make([]Group, len(tallies)), Collective{unknown(), unknown(), unknown()}
	job := newTally(0)
	for i, t := range tallies {
		group := Group{source.Groups[i].Kind, source.Groups[i].Name, t.counts, t.wholeJobTime(), unknown(), unknown(), t.completion(t.lost)}
		if isCollective(source.Groups[i]) {
			// What one member sends in the job's time. This is nccl-tests' bus bandwidth for both collectives.
			group.BusBandwidthGbps = ratio(8*t.bytes/float64(source.Groups[i].Hosts), t.jobTime())
			if !s.Collective.SlowestPhaseNs.Known() || group.JCTNs > s.Collective.SlowestPhaseNs {
				s.Collective.SlowestPhaseNs, s.Collective.BusBandwidthGbps = group.JCTNs, group.BusBandwidthGbps
			}
			job.counts.Total, job.counts.Finished = job.counts.Total+t.counts.Total, job.counts.Finished+t.counts.Finished
			job.first, job.last = min(job.first, t.first), max(job.last, t.last)
		}
		s.Groups[i] = group
	}
	s.Collective.JCTNs = job.wholeJobTime()
}
