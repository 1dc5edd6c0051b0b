package fabric

import (
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// Counts are the fabric's totals since it was built. Drops and marks are counted by port.
type Counts struct {
	outcome.Frames
	ACKs, NAKs, CNPs, Trims, MarksReceived int64
	// Pauses counts the frames sent that pause a class. Those that resume one are not among them.
	Pauses     int64
	Collisions int64
	Protection outcome.Protection
}

// Counts returns the totals.
func (f *Fabric) Counts() Counts {
	counts := f.counts
	// The pools know this independently, so sent = delivered + dropped + in flight is a real check.
	counts.InFlight = f.frames.used
	for i := range f.state.Nodes {
		counts.Collisions += f.state.Nodes[i].Collisions
	}
	return counts
}

// InFlight returns how many frames are on links or in queues.
func (f *Fabric) InFlight() int64 { return f.frames.used }

// Hops returns how many times a frame has crossed a link.
func (f *Fabric) Hops() int64 { return f.counts.Hops }

// pauseLog is bounded, since a run may pause millions of times.
type pauseLog struct {
	entries []outcome.Pause
	cut     bool
}

func (l *pauseLog) add(at units.Time, p *port, resume bool) {
	const most = 250_000
	if l.cut = len(l.entries) == most; !l.cut {
		l.entries = append(l.entries, outcome.Pause{At: at, Port: int32(p.id), Resume: resume})
	}
}

// TakePauses returns the pauses and resumes since the last call, and whether there were too many to keep.
func (f *Fabric) TakePauses() (log []outcome.Pause, cut bool) {
	log, cut = f.pauses.entries, f.pauses.cut
	f.pauses = pauseLog{}
	return log, cut
}

// Port returns the counters of the link direction that leaves by a port.
func (f *Fabric) Port(id topology.Port) outcome.Port {
	p := &f.ports[id]
	counters := outcome.Port{
		Frames: p.frames, Bytes: p.bytes, Queue: units.Bytes(p.state.Depth), PeakQueue: units.Bytes(max(p.peak, p.recentPeak)),
		Marks: p.marks, Pauses: p.pauses, Paused: p.paused, Busy: p.busy - max(0, p.busyUntil-f.now), Kmin: p.ecn.Kmin,
	}
	if p.host != nil {
		counters.Kmin = param.None
	}
	if p.blocked != 0 {
		counters.Paused += f.now - p.blockedAt
	}
	for reason, count := range p.drops {
		if count > 0 {
			if counters.Drops == nil {
				counters.Drops = map[string]int64{}
			}
			counters.Drops[pipeline.DropReason(reason).String()] = count
		}
	}
	return counters
}

// SamplePort returns a port's counters since the start, and its deepest queue since the last call.
func (f *Fabric) SamplePort(id topology.Port) outcome.PortSample {
	p := &f.ports[id]
	sample := outcome.PortSample{Port: int32(id), Queue: units.Bytes(p.recentPeak), Sent: units.Bytes(p.bytes), Marks: int32(p.marks), Pauses: int32(p.pauses)}
	for _, count := range p.drops {
		sample.Drops += int32(count)
	}
	p.peak, p.recentPeak = max(p.peak, p.recentPeak), p.state.Depth
	return sample
}
