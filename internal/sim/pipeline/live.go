package pipeline

import (
	"time"

	netnslab "github.com/rocelab/rocelab/netns-lab"
)

// Live is a datapath in the kernel, where frames also move without the loop.
type Live interface {
	Datapath
	// Namespaces returns the lab's namespaces, which the datapath closes.
	Namespaces() *netnslab.Lab
	// Listen sets the reading of the monotonic clock at which the lab's time is zero, and the receiver of reports.
	// Both Hop and Poll call it, with memory that is valid during that call only. Listen returns a descriptor
	// that becomes readable when a report comes after Doze.
	Listen(origin time.Duration, receive func(Report)) int
	// Poll passes on the reports that wait, but no more than limit.
	Poll(limit int)
	// Doze reports whether the caller may sleep, since no report waits. It then wakes the caller for any
	// that comes before the next Poll.
	Doze() bool
	// Capture turns on or off the Captured reports of the frames that reach a port.
	Capture(port int32, on bool)
	// Wire returns the counters of the link direction that ends at a port. Frames that were sent and never
	// arrived count as DropHost: the kernel reports such a loss to nobody.
	Wire(port int32) Wire
}

// Report is a frame that the kernel of a live lab hands to the loop unasked.
type Report struct {
	Kind ReportKind
	At   int64 // picoseconds
	// Verdict has the port that the frame reached, and for Captured what became of the frame there.
	Verdict *Verdict
	Frame   []byte
}

// Wire counts what only the kernel sees of a link direction.
type Wire struct {
	// Frames and Bytes count all that crossed an unshaped link.
	Frames, Bytes int64
	// Marks and Drops count what the loop was not told of.
	Marks int64
	Drops [DropReasons]int64
}
