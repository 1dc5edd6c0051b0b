package engine_test

import (
	"testing"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// Four flows share a link for 6 ms, of which the second half is measured.
func TestEachCongestionControlSettlesWhereItAims(t *testing.T) {
	const shared = star9 + "flow_control: pfc\nstop: 6ms\nseries: {interval: 20us}\nworkload: [{incast: {senders: 4, dst: h0, size: 1GB}}]\n"
	for _, c := range []struct {
		choice          string
		busy            [2]float64
		queue           [2]units.Bytes
		leastJainsIndex results.Number
	}{
		// HPCC's default step is sized for a hundred flows, and is too small to keep four equal.
		{"congestion: {name: hpcc, rate_ai: 300Mbps}", [2]float64{0.95, 0.97}, [2]units.Bytes{0, 5 * units.KB}, 0.95},
		{"congestion: {name: hpcc, rate_ai: 300Mbps, eta: 80%}", [2]float64{0.8, 0.82}, [2]units.Bytes{0, 5 * units.KB}, 0.95},
		{"congestion: dctcp\nswitch: {ecn: {kmin: 30KB, kmax: 30KB}}", [2]float64{0.99, 1.001}, [2]units.Bytes{20 * units.KB, 40 * units.KB}, 0.95},
		// A round trip of t_low is a queue of 570 KB.
		{"congestion: {name: timely, style: ns3}", [2]float64{0.8, 1.001}, [2]units.Bytes{100 * units.KB, 700 * units.KB}, 0.95},
		// With no t_low it aims at no depth, only at a queue that does not grow.
		{"congestion: timely", [2]float64{0.98, 1.001}, [2]units.Bytes{0, 150 * units.KB}, 0.95},
	} {
		s := load(t, shared+c.choice)
		o := runWith(t, s, engine.Options{})
		var sent, queued, samples units.Bytes
		for _, sample := range o.Series.Ports {
			if sample.At > 3*units.Millisecond && sample.At <= 6*units.Millisecond && s.Graph.PortName(topology.Port(sample.Port)) == "s0>h0" {
				sent, queued, samples = sent+sample.Sent, queued+sample.Queue, samples+1
			}
		}
		busy, queue, jain := float64(sent)/37.5e6, queued/samples, results.Summarise(s.Source(), o).Fairness.JainSettled
		t.Logf("%q: the link is %.3f busy with a queue of %v, and Jain's index is %.3f", c.choice, busy, queue, jain)
		if busy < c.busy[0] || busy > c.busy[1] || queue < c.queue[0] || queue > c.queue[1] || !(jain >= c.leastJainsIndex) {
			t.Errorf("want %+v", c)
		}
	}
}

func TestCongestionControlByACKCostsNoAllocation(t *testing.T) {
	for _, name := range []string{"hpcc", "timely", "dctcp"} {
		allocations := func(size string) float64 {
			s := load(t, leafSpine16+"series: {interval: off}\nworkload: [{incast: {senders: 4, dst: h0, size: "+size+"}}]", "system=roce-pfc", "congestion="+name)
			return testing.AllocsPerRun(1, func() { runWith(t, s, engine.Options{}) })
		}
		if short, long := allocations("2MB"), allocations("6MB"); long > short+200 {
			t.Errorf("%s: %.0f allocations for a short run, and %.0f for one with 15,000 more packets", name, short, long)
		}
	}
}
