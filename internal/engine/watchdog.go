package engine

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/fault"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/units"
)

// watchdog ends a run in which flows are open and none gets any further.
type watchdog struct {
	job        *Job
	progressAt units.Time
}

func (w *watchdog) noteProgress(now units.Time) { w.progressAt = now }

func (w *watchdog) start(j *Job) {
	w.job = j
	w.check()
}

// patience is well beyond the longest that a sound flow can go without progress before it fails by itself.
func (w *watchdog) patience() units.Time {
	const unlimitedRetries, longest = 64, float64(100_000 * units.Second)
	j, s := w.job, w.job.setup
	retries := s.Recovery.Scheme.Retries
	if retries < 0 {
		retries = unlimitedRetries
	}
	slowest, held := s.Scale.Rate, units.Time(0)
	j.eachOpen(func(f *openFlow) { slowest = min(slowest, f.sender().Gauges(j.fabric.Now()).Rate) })
	for _, status := range j.fabric.Faults() {
		if held += status.Spec.By; status.Spec.Action == fault.Slow {
			slowest = min(slowest, status.Spec.Rate)
		}
	}
	// A retry may have to send an ACK interval's worth of packets before its timer even starts.
	const packetsPerRetry = 64
	retry := float64(s.Recovery.Scheme.Timeout+s.Scale.LoadedRTT) + packetsPerRetry*float64(max(slowest, 1).TimeFor(s.MTU)) +
		float64(held)*float64(2*s.Scale.Switches+2)
	return units.Time(min(2*float64(retries+2)*retry, longest)) + s.NIC.ReceiveDelay + 4*nic.RNRWait(uint8(s.NIC.RNRTimer))
}

// quietFrom returns the last progress, or a later time at which a fault ends or a flow starts and so may bring some.
func (w *watchdog) quietFrom() units.Time {
	j, from := w.job, w.progressAt
	for _, status := range j.fabric.Faults() {
		if end := status.Spec.Until(); end != units.Never {
			from = max(from, end-j.origin+max(0, j.setup.Switch.RerouteAfter))
		}
	}
	if next := j.schedule.NextStart(); next != units.Never {
		from = max(from, next)
	}
	return from
}

func (w *watchdog) check() {
	j := w.job
	if j.done {
		return
	}
	if deadline := w.quietFrom() + w.patience(); j.now() < deadline {
		j.fabric.At(j.origin+deadline, w.check)
		return
	}
	const mostFlows = 10
	report := []string{fmt.Sprintf("no flow has got any further since %v; %d are open", w.progressAt, j.open)}
	report = append(report, j.fabric.Blockages()...)
	limit := len(report) + mostFlows
	j.eachOpen(func(f *openFlow) {
		if len(report) < limit {
			report = append(report, f.describeWait())
		}
	})
	j.outcome.Stall = report
	j.finish()
}

// sender returns the queue pair that sends the flow's data.
func (f *openFlow) sender() *nic.QP {
	if f.Verb == workload.Read {
		return f.conn.target
	}
	return f.conn.poster
}

func (f *openFlow) describeWait() string {
	nodes, flight := f.job.setup.Graph.Nodes, f.conn.poster.Gauges(f.job.fabric.Now()).Flight
	who := fmt.Sprintf("flow %d (%s to %s)", f.id, nodes[f.Src].Name, nodes[f.Dst].Name)
	switch {
	case flight.Acked < f.start:
		return who + " waits for an earlier flow on its queue pair"
	case flight.Acked == flight.Sent:
		return fmt.Sprintf("%s waits to send packet %d", who, flight.Sent-f.start)
	}
	return fmt.Sprintf("%s waits for %s to answer packet %d, after %d timeouts", who, nodes[f.Dst].Name, flight.Acked-f.start, f.timeouts)
}
