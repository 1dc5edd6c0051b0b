package recovery

import (
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

// defaultTimeout is 4 ms, or two round trips with full queues if those take longer.
func defaultTimeout(scale units.Scale) units.Time {
	return max(4*units.Millisecond, (2*scale.LoadedRTT+units.Millisecond-1)/units.Millisecond*units.Millisecond)
}

const defaultRetries = 7

// retriesLasting returns the count at which a scheme with a short timeout gives up no sooner than the
// standard's would. With seven, it would fail a queue pair that is merely waiting in a long queue.
func retriesLasting(timeout units.Time, scale units.Scale) int {
	return int(max(defaultRetries, (defaultRetries+1)*defaultTimeout(scale)/timeout-1))
}

// after adds a wait that may be param.None, for never.
func after(now, wait units.Time) units.Time {
	if wait == param.None {
		return units.Never
	}
	return now + wait
}

// retryCounter is spent by each retry and refilled by progress.
type retryCounter struct{ limit, spent int }

func (c *retryCounter) refill() { c.spent = 0 }

// spend returns the verdict given, or Exhausted if no retry was left.
func (c *retryCounter) spend(verdict Verdict) Verdict {
	if c.spent == c.limit {
		return Exhausted
	}
	c.spent++
	return verdict
}

// ackTimer is the standard's transport timer. It runs only while a packet that asked for an ACK is
// unanswered, and it sees to it that such packets go often enough.
type ackTimer struct {
	timeout  units.Time
	every    int64
	deadline units.Time
	// requested is one past the last packet that asked for an ACK.
	requested   Seq
	sinceAsked  int64
	quietedFrom units.Time
}

func newAckTimer(timeout units.Time, every int) ackTimer {
	return ackTimer{timeout: timeout, every: int64(every), deadline: units.Never}
}

func (t *ackTimer) onSent(now units.Time, packet *Sent, urgent bool) (ackRequest bool) {
	if t.sinceAsked == 0 {
		t.quietedFrom = now
	}
	t.sinceAsked++
	if !urgent && t.sinceAsked < t.every && now-t.quietedFrom < t.timeout/4 {
		return false
	}
	t.sinceAsked, t.requested = 0, max(t.requested, packet.End)
	if t.deadline == units.Never {
		t.deadline = after(now, t.timeout)
	}
	return true
}

func (t *ackTimer) restart(now units.Time, flight Flight) {
	t.deadline = units.Never
	if flight.Acked < t.requested {
		t.deadline = after(now, t.timeout)
	}
}

func (t *ackTimer) stop() { t.deadline, t.requested = units.Never, 0 }
