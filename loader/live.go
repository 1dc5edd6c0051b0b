package loader

import (
	"sync/atomic"
	"time"

	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// Report is a frame that the kernel of a live lab hands to the loop unasked.
type Report struct {
	Kind ReportKind
	At   int64 // picoseconds
	// Verdict has the port that the frame reached, and for Captured what became of the frame there.
	Verdict *Verdict
	Frame   []byte
}

// Namespaces returns the lab's namespaces, which the datapath closes.
func (k *Kernel) Namespaces() *netnslab.Lab { return k.namespaces }

// Listen sets the reading of the monotonic clock at which the lab's time is zero, and the receiver of reports.
// Both Hop and Poll call it, with memory that is valid during that call only. Listen returns a descriptor
// that becomes readable when a report comes after Doze.
func (k *Kernel) Listen(origin time.Duration, receive func(Report)) int {
	k.crossing.origin, k.onReport = int64(origin), receive
	return k.objects.Maps[ringMap].FD()
}

func (k *Kernel) report(r *record, frame []byte) {
	if r.kind != verdictReport && k.onReport != nil {
		k.onReport(Report{r.kind, r.now, &r.verdict, frame})
	}
}

// Poll passes on the reports that wait, but no more than limit.
func (k *Kernel) Poll(limit int) {
	k.crossing.sleeping.Store(0)
	for range limit {
		record, frame := k.ring.peek()
		if record == nil {
			return
		}
		k.report(record, frame)
		k.ring.release()
	}
}

// Doze reports whether the caller may sleep, since no report waits. It then wakes the caller for any
// that comes before the next Poll.
func (k *Kernel) Doze() bool {
	k.crossing.sleeping.Store(1)
	return k.ring.empty()
}

// Capture turns on or off the Captured reports of the frames that reach a port.
func (k *Kernel) Capture(port int32, on bool) {
	if on {
		atomic.OrUint64(&k.wires[port].flags, wireCaptured)
	} else {
		atomic.AndUint64(&k.wires[port].flags, ^uint64(wireCaptured))
	}
}

// Wire returns the counters of the link direction that ends at a port. Frames that were sent and never
// arrived count as DropHost: the kernel reports such a loss to nobody.
func (k *Kernel) Wire(port int32) Wire {
	shared := &k.wires[port]
	wire := *shared
	// A frame may be under way on another CPU, but not for long.
	const tries, pause = 20, 50 * time.Microsecond
	missing := func() int64 { return atomic.LoadInt64(&shared.sent) - atomic.LoadInt64(&shared.arrived) }
	lost := missing()
	for try := 0; try < tries && lost > 0; try++ {
		for start := time.Now(); time.Since(start) < pause; {
			lost = min(lost, missing())
		}
	}
	wire.Drops[DropHost] += max(lost, 0)
	return wire
}
