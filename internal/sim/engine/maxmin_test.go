package engine_test

import (
	"fmt"
	"testing"

	"github.com/rocelab/rocelab/units"
)

// Flow 0 crosses both bottlenecks of a chain. It meets flow 1 on the first, and flows 2 to 4 on the second.
const twoBottlenecks = `topology:
  rate: 100Gbps
  delay: 1us
  links: [{a: s0, b: s1, rate: %v}, {a: s1, b: s2}, {a: h0, b: s0}, {a: h1, b: s0}, {a: h2, b: s1}, {a: h3, b: s1}, {a: h4, b: s1},
    {a: h5, b: s2}, {a: h6, b: s1}, {a: h7, b: s2}, {a: h8, b: s2}, {a: h9, b: s2}]
switch: {buffer: 2MB}
series: {interval: off}
workload:
  - flow: {src: h0, dst: h5, size: 1GB}
  - flow: {src: h1, dst: h6, size: 1GB}
  - flow: {src: h2, dst: h7, size: 1GB}
  - flow: {src: h3, dst: h8, size: 1GB}
  - flow: {src: h4, dst: h9, size: 1GB}`

// chainRates returns each flow's rate on the wire in Gb/s, from 1 ms, when the queues have filled, to 4 ms.
func chainRates(t *testing.T, first units.Rate, set ...string) (rates [5]float64) {
	t.Helper()
	chain := fmt.Sprintf(twoBottlenecks, first)
	early, late := run(t, chain, append(set, "stop=1ms")...), run(t, chain, append(set, "stop=4ms")...)
	for flow := range rates {
		packets := float64(late.Results[flow].Delivered-early.Results[flow].Delivered) / 1024
		rates[flow] = packets * (1024 + overhead) * 8 / (late.Elapsed - early.Elapsed).Seconds() / 1e9
	}
	return rates
}

func TestRoundRobinWithPerFlowCreditsGivesMaxMinShares(t *testing.T) {
	for _, c := range []struct {
		first units.Rate
		ideal [5]float64
	}{
		// The second link holds flow 0 to a quarter, and flow 1 takes what that leaves of the first.
		{100 * units.Gbps, [5]float64{25, 75, 25, 25, 25}},
		// The first holds it to a half of 20, and the other three divide the 90 that are left of the second.
		{20 * units.Gbps, [5]float64{10, 10, 30, 30, 30}},
	} {
		for _, congestion := range []string{"none", "flowstar"} {
			rates := chainRates(t, c.first, "system=flowstar", "congestion="+congestion)
			t.Logf("first link %v, congestion %s: %.2f Gb/s, max-min %v", c.first, congestion, rates, c.ideal)
			for flow, rate := range rates {
				expectNear(t, fmt.Sprint("the rate of flow ", flow), rate, c.ideal[flow], 0.01)
			}
		}
	}
}

// Flow 1 shares a lane with flow 0, so it is held to that flow's quarter of a link that it does not cross.
func TestASharedLaneHoldsAFlowBelowItsMaxMinShare(t *testing.T) {
	rates := chainRates(t, 100*units.Gbps, "system=infiniband", "congestion=none", "flow_control.lane_buffer=100KB")
	t.Logf("%.2f Gb/s", rates)
	expectNear(t, "the rate of flow 0", rates[0], 25, 0.1)
	expectNear(t, "that of flow 1", rates[1], rates[0], 0.01)
}
