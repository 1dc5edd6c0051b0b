package fabric

import (
	"github.com/rocelab/rocelab/internal/outcome"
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

// Hops returns how many frames the pipeline has seen.
func (f *Fabric) Hops() int64 { return f.counts.Hops }

// Digest returns a hash of every frame's arrival time, place and headers so far.
func (f *Fabric) Digest() uint64 { return f.digest }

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
