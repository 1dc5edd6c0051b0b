package engine_test

import (
	"testing"

	"github.com/rocelab/rocelab/units"
)

func TestNoLinkIsBusyForLongerThanTheTimeThereWas(t *testing.T) {
	// Needless resends outlive the flows, in the gap between the two bursts and after the second.
	o := finish(t, star9+`system: dlbf
		workload:
		  - incast: {senders: 8, dst: h0, size: 1KB, flows_per_sender: 200}
		  - incast: {senders: 8, dst: h0, size: 1KB, flows_per_sender: 200, start: 2ms}`)
	sums, interval := make([]units.Time, len(o.Ports)), o.Series.Interval
	for _, sample := range o.Series.Ports {
		if sums[sample.Port] += sample.Busy; sample.Busy > min(sample.At, o.Elapsed)-(sample.At-interval) {
			t.Errorf("port %d is busy for %v in the %v before %v, in a run of %v", sample.Port, sample.Busy, interval, sample.At, o.Elapsed)
		}
	}
	for id, port := range o.Ports {
		expect(t, "busy time over all samples", sums[id], port.Busy)
	}
}

func TestAQueuePairsSamplesHaveAllItsMessages(t *testing.T) {
	for _, samples := range []string{"50000", "1000"} {
		o := finish(t, pair+`
			workload: [{flow: {src: h0, dst: h1, size: 4KiB, count: 3000, depth: 2}}]`, "series.samples="+samples, "series.interval=7us")
		carried, last := units.Bytes(0), units.Time(0)
		for _, sample := range o.Series.Shares {
			expect(t, "one sample in each interval", sample.At, last+o.Series.Interval)
			carried, last = carried+sample.Carried, sample.At
		}
		expectNear(t, "bytes carried", float64(carried), float64(o.Ports[0].Bytes), 0.001)
	}
}
