package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

const threeAroundS0 = `topology:
  rate: 100Gbps
  delay: 1us
  links: [{a: h0, b: s0}, {a: h1, b: s0}, {a: h2, b: s0}, %s]
workload:
  - incast: {senders: h1-h2, dst: h0, size: 2MB}
`

func expectSameIncast(t *testing.T, what string, got, want *outcome.Outcome) {
	t.Helper()
	for flow := range 2 {
		expect(t, fmt.Sprintf("%s, flow %d", what, flow), got.Results[flow], want.Results[flow])
	}
}

func TestALinkThatAFlowDoesNotCrossLeavesItAlone(t *testing.T) {
	const fast, long = "{a: h1, b: h2, rate: 3600Gbps}", "{a: s0, b: s1, delay: 500us}, {a: h3, b: s1}"
	for _, set := range []string{"system=roce-lossy", "system=roce-pfc", "system=irn", "system=tlt", "system=nuwa-nic", "system=dcp", "system=dlbf",
		"congestion=dctcp", "congestion=timely", "congestion=hpcc"} {
		control := finish(t, fmt.Sprintf(threeAroundS0, ""), set)
		for _, link := range []string{fast, long, "{a: h3, b: s0, rate: 3600Gbps}"} {
			expect(t, set+" beside "+link, finish(t, fmt.Sprintf(threeAroundS0, link), set).Digest, control.Digest)
		}
	}
}

func TestAnotherFlowsFastOrLongPathLeavesAFlowAlone(t *testing.T) {
	for _, system := range []string{"system=roce-lossy", "system=irn", "system=dcp"} {
		control := finish(t, fmt.Sprintf(threeAroundS0, ""), system)
		for _, link := range []string{"{a: h3, b: s1, rate: 3600Gbps}, {a: h4, b: s1, rate: 3600Gbps}", "{a: h3, b: s1, delay: 500us}, {a: h4, b: s1}"} {
			o := finish(t, fmt.Sprintf(threeAroundS0, link+", {a: s0, b: s1}")+"  - flow: {src: h3, dst: h4, size: 20MB}\n", system)
			expectSameIncast(t, system+" beside "+link, o, control)
			expectNear(t, system+", the other flow's slowdown", float64(o.Results[2].FCT)/float64(o.Results[2].Ideal), 1.02, 0.02)
		}
	}
}

func TestMarkingFollowsEachPort(t *testing.T) {
	kmins := func(set ...string) map[string]units.Bytes {
		s := load(t, "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1, rate: 25Gbps, fabric_rate: 100Gbps, delay: 1us}}\n"+
			"workload: [{flow: {src: h0, dst: h1, size: 1KB}}]", set...)
		byName := map[string]units.Bytes{}
		for port, counters := range runWith(t, s, engine.Options{}).Ports {
			byName[s.Graph.PortName(topology.Port(port))] = counters.Kmin
		}
		return byName
	}
	fitted := kmins()
	expect(t, "at 25 Gb/s", fitted["leaf1>h1"], 25*units.KB)
	expect(t, "at 100 Gb/s", fitted["leaf0>spine0"], 100*units.KB)
	expect(t, "one that was set holds everywhere", kmins("switch.ecn.kmin=60KB")["leaf0>spine0"], 60*units.KB)
	expect(t, "a long path's stays within the buffer", kmins("topology.delay=500us", "switch.buffer=8MB")["leaf0>spine0"], units.MB)
	expect(t, "as does that of a tiny buffer", kmins("switch.buffer=100KB")["leaf0>spine0"], 12_500)
}

func TestASavedScenarioRemembersItsDefaults(t *testing.T) {
	const original = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}}\n" +
		"workload: [{flow: {src: h0, dst: h2, size: 1MB}}]\nswitch: {alpha: 1, ecn: {kmax: 400KB}}\n"
	for _, system := range catalog.Systems() {
		saved := string(load(t, original, "system="+system.Name).YAML())
		for _, change := range []string{"topology.rate=400G", "topology.delay=50us", "mtu=4096"} {
			expect(t, system.Name+" with "+change, string(load(t, saved, change).YAML()), string(load(t, original, "system="+system.Name, change).YAML()))
		}
	}
	saved := string(load(t, original).YAML())
	expect(t, "a value that was given", load(t, saved, "topology.rate=400G").Switch.ECN.Kmax, 400*units.KB)
	edited := strings.Replace(saved, "buffer: 9MiB", "buffer: 2MB", 1)
	expect(t, "a value that was edited", load(t, edited, "topology.rate=400G").Switch.Buffer, 2*units.MB)
}

func TestTLTProtectsInASmallBuffer(t *testing.T) {
	for _, buffer := range []string{"200KB", "500KB", "1MB"} {
		o := finish(t, star9+"system: tlt\nworkload: [{incast: {senders: 8, dst: h0, size: 256KB}}]", "switch.buffer="+buffer)
		if o.Drops["buffer"] == 0 || o.Counters["protection.dropped_by_buffer"] != 0 {
			t.Errorf("in %s, %d frames were dropped, %d of them important", buffer, o.Drops["buffer"], o.Counters["protection.dropped_by_buffer"])
		}
	}
}

func TestTheDefaultBufferHoldsAWideSwitchsHeadroom(t *testing.T) {
	o := finish(t, "topology: {star: {hosts: 200, rate: 25Gbps, delay: 1us}}\nsystem: roce-pfc\nworkload: [{incast: {senders: 199, dst: h0, size: 30KB}}]")
	expect(t, "drops", o.Drops["buffer"], 0)
}

func TestAQueueThatTakesNoFrameIsRefused(t *testing.T) {
	for key, set := range map[string][]string{
		"threshold": {"system=dcp", "protection.threshold=1KB"}, "header": {"system=dcp", "protection.buffer=50B"},
		"alpha": {"switch.buffer=100KB", "switch.alpha=1/1024"},
	} {
		if _, err := scenario.Parse("a.yaml", []byte(star4), scenario.Options{Set: set}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%v: %v", set, err)
		}
	}
}

func TestAWindowCanFollowItsPath(t *testing.T) {
	// Two links of 1 µs at 100 Gb/s hold 4 µs and twice 80 ns of 1000-byte packets, which is 52 of them.
	_, frames := watch(t, leafSpine16+"mtu: 1000\nnic: {window: 104KB, window_follows_path: true}\n"+
		"workload: [{flow: {src: h0, dst: h1, size: 200KB}}, {flow: {src: h2, dst: h5, size: 200KB}}]\n"+
		"faults: [{action: delay, by: 100us, match: {type: ack}}]")
	for link, want := range map[string]int{"h0>leaf0": 52, "h2>leaf0": 104} {
		expect(t, link, slices.IndexFunc(frames[link], func(f seen) bool { return f.at > 50*units.Microsecond }), want)
	}
}
