package engine_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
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

// 3,072 ports and 512 flows, with room for 64 of each in an interval.
const wideRun = `topology: {leaf_spine: {leaves: 32, spines: 32, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}}
	congestion: none
	series: {interval: 1us, samples: 4096}
	workload: [{permutation: {size: 20KB}}, {incast: {senders: 8, dst: h0, size: 100KB, start: 30us}}]`

func TestAWideRunKeepsWholeSeriesOfSomePortsAndFlows(t *testing.T) {
	o := finish(t, wideRun)
	s := o.Series
	if kept := len(s.Ports) + len(s.Flows); kept > 4096*5/4 || s.PortsLeftOut == 0 || s.FlowsOneIn < 2 || o.Elapsed/s.Interval < 16 {
		t.Fatalf("%d samples at %v in %v, without %d ports and with one flow in %d", kept, s.Interval, o.Elapsed, s.PortsLeftOut, s.FlowsOneIn)
	}
	busy, delivered, used := map[int32]units.Time{}, map[int32]units.Bytes{}, 0
	for _, sample := range s.Ports {
		busy[sample.Port] += sample.Busy
	}
	for port, sum := range busy {
		expect(t, "a kept port's busy time", sum, o.Ports[port].Busy)
	}
	for _, sample := range s.Flows {
		delivered[sample.Flow] += sample.Delivered
	}
	for flow, sum := range delivered {
		expect(t, "a kept flow's bytes", sum, o.Results[flow].Delivered)
	}
	for flow := int32(512); flow < 520; flow++ {
		expect(t, "a large flow is kept", delivered[flow], 100*units.KB)
	}
	var want, got outcome.PortSample
	for _, port := range o.Ports {
		if want.Busy, want.Queue = want.Busy+port.Busy, max(want.Queue, port.PeakQueue); port.Frames > 0 {
			used++
		}
	}
	for _, sample := range s.LayerSamples {
		if got.Busy, got.Queue = got.Busy+sample.Busy, max(got.Queue, sample.Queue); sample.Queue == want.Queue {
			expect(t, "the queue of the port that a layer names", o.Ports[sample.Port].PeakQueue, want.Queue)
		}
	}
	expect(t, "the layers' busy time and deepest queue", got, want)
	expect(t, "ports kept and left out", len(busy)+s.PortsLeftOut, used)
	if want := []outcome.Layer{{From: 0, To: 1, Ports: 512}, {From: 1, To: 0, Ports: 512}, {From: 1, To: 2, Ports: 1024}, {From: 2, To: 1, Ports: 1024}}; !slices.Equal(s.Layers, want) {
		t.Errorf("the layers are %v", s.Layers)
	}
	if again := runWith(t, load(t, wideRun), engine.Options{Workers: 3}).Series; !reflect.DeepEqual(s, again) {
		t.Error("three workers kept another series")
	}
}

func TestFairnessCoversAllQueuePairsWhenFlowsAreLeftOut(t *testing.T) {
	o := finish(t, star9+`system: roce-pfc
		congestion: none
		series: {interval: 1us, samples: 1000}
		workload: [{incast: {senders: 8, dst: h0, size: 10KB, flows_per_sender: 40}}]`)
	s, carried := o.Series, map[int32]units.Bytes{}
	for _, sample := range s.Shares {
		if carried[sample.Flow] += sample.Carried; sample.At%s.ShareInterval != 0 {
			t.Fatalf("a sample at %v, with an interval of %v", sample.At, s.ShareInterval)
		}
	}
	if s.FlowsOneIn < 2 || s.ShareInterval <= s.Interval || len(carried) != 320 {
		t.Fatalf("one flow in %d at %v, and %d queue pairs at %v", s.FlowsOneIn, s.Interval, len(carried), s.ShareInterval)
	}
	for _, bytes := range carried {
		expectNear(t, "bytes carried, with headers", float64(bytes), 10_820, 0.01)
	}
}

func TestIdlePortsLengthenTheInterval(t *testing.T) {
	o := finish(t, wideRun, "workload=[{flow: {src: h0, dst: h1, size: 2MB}}]", "series={interval: 1us, samples: 1000}")
	// Four ports and a flow have room for 200 intervals, but reading 3,072 ports stops at 130.
	if o.Series.Interval != 2*units.Microsecond || o.Series.PortsLeftOut != 0 {
		t.Errorf("%v in a run of %v, without %d ports", o.Series.Interval, o.Elapsed, o.Series.PortsLeftOut)
	}
}
