package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

func roundLinks(links ...string) string {
	return roundFrames + "topology: {rate: 8Gbps, delay: 1us, links: [" + strings.Join(links, ", ") + "]}\n"
}

func TestTheRoundTripIsThatOfTheLongestEqualPath(t *testing.T) {
	for _, spine := range []string{"spine0", "spine1", "spine2"} {
		s := load(t, roundFrames+"topology:\n  leaf_spine: {leaves: 2, spines: 3, hosts_per_leaf: 1, rate: 8Gbps, delay: 1us}\n"+
			"  overrides: [{a: leaf1, b: "+spine+", delay: 6us}]\nworkload:\n"+packets(1, "h0", "h1", ""))
		expect(t, "with a long link to "+spine, s.Scale.RTT, 2*roundTrip+10*units.Microsecond)
	}
}

func TestNeighboursWithDifferentLinksHaveTheirOwnWindows(t *testing.T) {
	// IRN's window is the round trip at the slower end's rate, in packets of 900 bytes.
	_, frames := watch(t, roundLinks("{a: h0, b: s0}", "{a: h1, b: s0, delay: 10us}", "{a: h2, b: s0, rate: 80Gbps}", "{a: h3, b: s0}")+
		"recovery: {name: irn, timeout: 1ms, timeout_low: 1ms}\nstop: 100us\nfaults: [{to: h3, action: drop}]\nworkload:\n"+
		packets(99, "h0", "h3", "")+packets(99, "h1", "h3", "")+packets(99, "h2", "h3", ""))
	for link, bytes := range map[string]int{"h0>s0": 6200, "h1>s0": 6200 + 18_000, "h2>s0": 6200 - 990} {
		expect(t, link, len(frames[link]), (bytes+899)/900)
	}
}

func TestAReadsRequestsFollowTheirOwnSendersRate(t *testing.T) {
	// The fixed rate is by default that of the sender's link, so a request of 100 bytes follows another at once.
	_, frames := watch(t, roundLinks("{a: h0, b: s0}", "{a: h1, b: s0, rate: 800Mbps}")+"workload:\n"+packets(1, "h0", "h1", "verb: read, count: 3"), "congestion=fixed")
	expect(t, "requests", arrivals(frames["h0>s0"]), "[1100 1200 1300]")
}

func TestTheTimeoutOutlastsFullQueuesInEitherDirection(t *testing.T) {
	// A queue holds 5 MB, which the slower link sends in 10 ms. Two such round trips are just over 20 ms.
	for _, slow := range []string{"h0", "h1"} {
		o := finish(t, roundFrames+"topology:\n  star: {hosts: 2, rate: 8Gbps, delay: 1us}\n  overrides: [{a: "+slow+", b: s0, rate: 4Gbps}]\n"+
			"switch: {buffer: 10MB}\nfaults: [{from: h0, action: drop, count: 1}]\nworkload:\n"+packets(1, "h0", "h1", ""))
		expect(t, "the timeout with a slow "+slow, o.Results[0].FCT-o.Results[0].Ideal, 21*units.Millisecond)
	}
}

func TestAPortAndASwitchFollowTheLongestFlowThatCrossesThem(t *testing.T) {
	// h1's round trips are 3 whole times 8.32 µs, and h0's less than twice that. No flow of h1 reaches s2.
	const links = "topology: {rate: 100Gbps, delay: 1us, links: [{a: h0, b: s0}, {a: h1, b: s0, delay: 11us}, {a: s0, b: s1}, {a: h2, b: s1}, " +
		"{a: s1, b: s2}, {a: h3, b: s2}]}\nworkload:\n"
	flows := []string{packets(1, "h0", "h2", ""), packets(1, "h1", "h2", ""), packets(1, "h0", "h3", "")}
	for first := range flows {
		s := load(t, links+strings.Join(flows[first:], "")+strings.Join(flows[:first], ""))
		ports := map[string]outcome.Port{}
		for port, counters := range runWith(t, s, engine.Options{}).Ports {
			ports[s.Graph.PortName(topology.Port(port))] = counters
		}
		for name, times := range map[string]units.Bytes{"s0>s1": 3, "s1>h2": 3, "s1>s2": 1, "s2>h3": 1} {
			expect(t, fmt.Sprint("kmin of ", name, " in order ", first), ports[name].Kmin, times*100*units.KB)
		}
		expect(t, "s2's buffer", ports["s2>h3"].Buffer, 9*units.MiB)
		expect(t, "the largest buffer", s.Scale.Buffer, 27*units.MiB)
	}
}
