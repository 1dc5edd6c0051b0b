package engine

import (
	"slices"

	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/units"
)

// sampler takes the time series. It rests while the fabric is idle. A nil sampler takes none.
type sampler struct {
	job    *Job
	series outcome.Series
	// totals has each port's counters at the last sample.
	totals  []outcome.PortSample
	shares  shares
	running bool
	tick    func()
}

func newSampler(j *Job) *sampler {
	if j.setup.Series.Interval == param.None || j.setup.Series.Interval == 0 {
		return nil
	}
	s := &sampler{job: j, shares: shares{}, series: outcome.Series{Interval: j.setup.Series.Interval}, totals: make([]outcome.PortSample, j.setup.Graph.PortCount())}
	for id := range s.totals {
		s.totals[id] = s.portTotals(id)
	}
	s.tick = s.onTick
	return s
}

// intervalEnd returns the end of the interval that has the time.
func (s *sampler) intervalEnd(at units.Time) units.Time {
	return max(1, (at+s.series.Interval-1)/s.series.Interval) * s.series.Interval
}

func (s *sampler) portTotals(id int) outcome.PortSample {
	total := s.job.fabric.SamplePort(topology.Port(id))
	if s.job.done {
		total.Busy = s.job.recorder.busyAtEnd[id]
	} else {
		total.Busy = s.job.fabric.Port(topology.Port(id)).Busy
	}
	return total
}

// run ends a rest.
func (s *sampler) run() {
	if s == nil || s.running {
		return
	}
	// What a link sent meanwhile, such as a pause frame, belongs to no later interval.
	for id := range s.totals {
		s.totals[id].Busy = s.job.fabric.Port(topology.Port(id)).Busy
	}
	s.await()
}

func (s *sampler) await() {
	s.running = true
	s.job.fabric.At(s.job.origin+s.intervalEnd(s.job.now()+1), s.tick)
}

func (s *sampler) onTick() {
	j := s.job
	if s.running = false; j.done {
		return
	}
	s.sample(j.now())
	// Only a time on both grids can end an interval of twice the length.
	if max(len(s.series.Ports)+len(s.series.Flows), len(s.series.Shares)) > j.setup.Series.Samples && j.now()%(2*s.series.Interval) == 0 {
		s.coarsen()
	}
	if j.open > 0 || j.fabric.InFlight() > 0 {
		s.await()
	}
}

func (s *sampler) sample(at units.Time) {
	for id := range s.totals {
		total, before := s.portTotals(id), s.totals[id]
		sample := outcome.PortSample{
			At: at, Port: total.Port, Queue: total.Queue, Sent: total.Sent - before.Sent, Busy: total.Busy - before.Busy,
			Marks: total.Marks - before.Marks, Pauses: total.Pauses - before.Pauses, Drops: total.Drops - before.Drops,
		}
		if s.totals[id] = total; sample != (outcome.PortSample{At: at, Port: total.Port}) {
			s.series.Ports = append(s.series.Ports, sample)
		}
	}
	s.job.eachOpen(func(f *openFlow) {
		// Of the many flows that may wait on one queue pair, only the one at its head has a rate to show.
		if f == *f.conn.flows.At(0) || f.sent > f.sampledSent || f.delivered > f.sampledDelivered {
			s.sampleFlow(f, at)
		}
	})
}

func (s *sampler) sampleFlow(f *openFlow, at units.Time) {
	s.sampleShare(f, at)
	gauges := f.sender().Gauges(s.job.fabric.Now())
	s.series.Flows = append(s.series.Flows, outcome.FlowSample{
		At: at, Flow: int32(f.id), Sent: f.sent - f.sampledSent, Delivered: f.delivered - f.sampledDelivered,
		Rate: gauges.Rate, Window: gauges.Window, RTT: gauges.RTT,
	})
	f.sampledSent, f.sampledDelivered = f.sent, f.delivered
}

// flowEnded takes a flow's last sample. A flow that lived within one interval has no series: one sample for
// each would grow with the run, and flows.csv has all that it would say.
func (s *sampler) flowEnded(f *openFlow) {
	if s == nil {
		return
	}
	if at := s.intervalEnd(s.job.now()); s.intervalEnd(f.postedAt+1) < at {
		s.sampleFlow(f, at)
	} else if f.Connection != 0 {
		s.sampleShare(f, at)
	}
}

// shares remembers, for each direction of each queue pair that flows share, its first flow and its latest sample.
type shares map[shareKey]shareState

type shareKey struct {
	connection int32
	isRead     bool
}

type shareState struct {
	flow   int32
	latest int
}

// sampleShare adds what a flow delivered since its last sample to the sample of its queue pair.
func (s *sampler) sampleShare(f *openFlow, at units.Time) {
	if f.sent == f.sampledSent && f.delivered == f.sampledDelivered {
		return
	}
	headers := float64(f.conn.freshCharge) / float64(max(1, f.conn.freshPayload))
	sample := outcome.ShareSample{At: at, Flow: int32(f.id), Carried: units.Bytes(float64(f.delivered-f.sampledDelivered) * headers)}
	if samples := s.series.Shares; f.Connection != 0 {
		key := shareKey{f.Connection, f.Verb == workload.Read}
		if state, known := s.shares[key]; known {
			if sample.Flow = state.flow; state.latest < len(samples) && samples[state.latest].At == at && samples[state.latest].Flow == state.flow {
				samples[state.latest].Carried += sample.Carried
				return
			}
		}
		s.shares[key] = shareState{sample.Flow, len(samples)}
	}
	s.series.Shares = append(s.series.Shares, sample)
}

// coarsen doubles the interval, and joins the samples that then fall together.
func (s *sampler) coarsen() {
	s.series.Interval *= 2
	s.joinSamples()
	s.series.Flows = slices.DeleteFunc(s.series.Flows, func(f outcome.FlowSample) bool { return s.isBrief(f.Flow) })
	s.series.Shares = slices.DeleteFunc(s.series.Shares, func(f outcome.ShareSample) bool {
		return s.job.schedule.Flows()[f.Flow].Connection == 0 && s.isBrief(f.Flow)
	})
}

// isBrief reports whether a flow started and finished within one interval.
func (s *sampler) isBrief(flow int32) bool {
	start, result := s.job.schedule.Flows()[flow].Start, &s.job.outcome.Results[flow]
	return result.Status == outcome.Finished && s.intervalEnd(start+1) >= s.intervalEnd(start+result.FCT)
}

func (s *sampler) joinSamples() {
	s.series.Ports = join(s.series.Ports,
		func(p *outcome.PortSample) (units.Time, int32) {
			p.At = s.intervalEnd(p.At)
			return p.At, p.Port
		},
		func(into, later *outcome.PortSample) {
			into.Queue, into.Sent, into.Busy = max(into.Queue, later.Queue), into.Sent+later.Sent, into.Busy+later.Busy
			into.Marks, into.Pauses, into.Drops = into.Marks+later.Marks, into.Pauses+later.Pauses, into.Drops+later.Drops
		})
	s.series.Flows = join(s.series.Flows,
		func(f *outcome.FlowSample) (units.Time, int32) {
			f.At = s.intervalEnd(f.At)
			return f.At, f.Flow
		},
		func(into, later *outcome.FlowSample) {
			later.Sent, later.Delivered = later.Sent+into.Sent, later.Delivered+into.Delivered
			*into = *later
		})
	s.series.Shares = join(s.series.Shares,
		func(f *outcome.ShareSample) (units.Time, int32) {
			f.At = s.intervalEnd(f.At)
			return f.At, f.Flow
		},
		func(into, later *outcome.ShareSample) { into.Carried += later.Carried })
}

// join merges, in place, the samples to which move gives the same time and subject.
func join[S any](samples []S, move func(*S) (units.Time, int32), merge func(into, later *S)) []S {
	joined, places, current := samples[:0], map[int32]int{}, units.Time(0)
	for i := range samples {
		at, subject := move(&samples[i])
		if at != current {
			clear(places)
			current = at
		}
		if place, found := places[subject]; found {
			merge(&joined[place], &samples[i])
		} else {
			places[subject], joined = len(joined), append(joined, samples[i])
		}
	}
	return joined
}

func (s *sampler) finish() *outcome.Series {
	if s == nil {
		return nil
	}
	if s.job.outcome.Elapsed > 0 {
		s.sample(s.intervalEnd(s.job.outcome.Elapsed))
		// A run may end just as an interval does, which then has been sampled twice.
		s.joinSamples()
	}
	series := s.series
	return &series
}
