package engine

import (
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// sampler takes the time series. It rests while no flow is open. A nil sampler takes none.
type sampler struct {
	job    *Job
	series outcome.Series
	// totals has each port's counters at the last sample.
	totals  []outcome.PortSample
	running bool
	tick    func()
}

func newSampler(j *Job) *sampler {
	if j.setup.Series.Interval == param.None || j.setup.Series.Interval == 0 {
		return nil
	}
	s := &sampler{job: j, series: outcome.Series{Interval: j.setup.Series.Interval}, totals: make([]outcome.PortSample, j.setup.Graph.PortCount())}
	for id := range s.totals {
		s.totals[id] = j.fabric.SamplePort(topology.Port(id))
	}
	s.tick = s.onTick
	return s
}

// intervalEnd returns the end of the interval that has the time.
func (s *sampler) intervalEnd(at units.Time) units.Time {
	return max(1, (at+s.series.Interval-1)/s.series.Interval) * s.series.Interval
}

func (s *sampler) run() {
	if s != nil && !s.running {
		s.running = true
		s.job.fabric.At(s.job.origin+s.intervalEnd(s.job.now()+1), s.tick)
	}
}

func (s *sampler) onTick() {
	j := s.job
	if s.running = false; j.done {
		return
	}
	s.sample(j.now())
	// Only a time on both grids can end an interval of twice the length.
	if len(s.series.Ports)+len(s.series.Flows) > j.setup.Series.Samples && j.now()%(2*s.series.Interval) == 0 {
		s.coarsen()
	}
	if j.open > 0 {
		s.run()
	}
}

func (s *sampler) sample(at units.Time) {
	for id := range s.totals {
		total, before := s.job.fabric.SamplePort(topology.Port(id)), s.totals[id]
		sample := outcome.PortSample{
			At: at, Port: total.Port, Queue: total.Queue, Sent: total.Sent - before.Sent,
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
	if s != nil && s.intervalEnd(f.postedAt+1) < s.intervalEnd(s.job.now()) {
		s.sampleFlow(f, s.intervalEnd(s.job.now()))
	}
}

// coarsen doubles the interval, and joins the samples that then fall together.
func (s *sampler) coarsen() {
	s.series.Interval *= 2
	s.series.Ports = join(s.series.Ports,
		func(p *outcome.PortSample) (units.Time, int32) {
			p.At = s.intervalEnd(p.At)
			return p.At, p.Port
		},
		func(into, later *outcome.PortSample) {
			into.Queue, into.Sent = max(into.Queue, later.Queue), into.Sent+later.Sent
			into.Marks, into.Pauses, into.Drops = into.Marks+later.Marks, into.Pauses+later.Pauses, into.Drops+later.Drops
		})
	flows := join(s.series.Flows,
		func(f *outcome.FlowSample) (units.Time, int32) {
			f.At = s.intervalEnd(f.At)
			return f.At, f.Flow
		},
		func(into, later *outcome.FlowSample) {
			later.Sent, later.Delivered = later.Sent+into.Sent, later.Delivered+into.Delivered
			*into = *later
		})
	s.series.Flows = flows[:0]
	for _, sample := range flows {
		start, result := s.job.schedule.Flows()[sample.Flow].Start, &s.job.outcome.Results[sample.Flow]
		if result.Status != outcome.Finished || s.intervalEnd(start+1) < s.intervalEnd(start+result.FCT) {
			s.series.Flows = append(s.series.Flows, sample)
		}
	}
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
	}
	series := s.series
	return &series
}
