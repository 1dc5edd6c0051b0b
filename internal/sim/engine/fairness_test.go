package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/loader"
	"github.com/rocelab/rocelab/units"
)

// Each case has equal senders at one full queue. Under dcp every refusal is one resend.
func TestEqualSendersShareTheLoss(t *testing.T) {
	const common = "system: dcp\ncongestion: none\nswitch: {buffer: 256KiB}\n"
	for claim, yaml := range map[string]string{
		"two that start together": star4 + "workload: [{incast: {senders: h1-h2, dst: h0, size: 4MB}}]",
		"a nanosecond apart":      star4 + "workload: [{incast: {senders: h1-h2, dst: h0, size: 4MB, stagger: 1ns}}]",
		"half a frame apart":      star4 + "workload: [{incast: {senders: h1-h2, dst: h0, size: 4MB, stagger: 45ns}}]",
		"four":                    star9 + "workload: [{incast: {senders: h1-h4, dst: h0, size: 2MB, stagger: 10ns}}]",
		"two that come by one link": "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, rate: 25Gbps, fabric_rate: 100Gbps, delay: 1us}}\n" +
			"workload: [{incast: {senders: h2-h3, dst: h0, size: 4MB, stagger: 1ns}}]",
		"two queue pairs of one host": "topology: {delay: 1us, links: [{a: h0, b: s0, rate: 50Gbps}, {a: h1, b: s0, rate: 100Gbps}]}\n" +
			"workload: [{incast: {senders: h1, dst: h0, size: 4MB, flows_per_sender: 2}}]",
	} {
		var resends []float64
		for _, result := range finish(t, common+yaml).Results {
			resends = append(resends, float64(result.Retransmissions))
		}
		if least, most := slices.Min(resends), slices.Max(resends); least < 1000 || most > 1.15*least {
			t.Errorf("%s: resends %v", claim, resends)
		}
	}
}

func TestWithoutJitterSendersLockInPhase(t *testing.T) {
	o := finish(t, star4+"congestion: none\nswitch: {buffer: 256KiB, jitter: false}\nworkload: [{incast: {senders: h1-h2, dst: h0, size: 1MB, stagger: 1ns}}]")
	if first, second := o.Results[0].Retransmissions, o.Results[1].Retransmissions; first != 0 || second == 0 {
		t.Errorf("resends: %d and %d", first, second)
	}
}

func TestJitterLeavesAloneAFlowThatMeetsNoOther(t *testing.T) {
	const lone = "topology: {delay: 1us, links: [{a: h0, b: s0, rate: 100Gbps}, {a: h1, b: s0, rate: 25Gbps}]}\n" +
		"system: dcp\ncongestion: none\nswitch: {buffer: 256KiB}\nworkload: [{flow: {src: h0, dst: h1, size: 1MB}}]"
	with, without := finish(t, lone), finish(t, lone, "switch.jitter=false")
	if with.Trims == 0 || with.Results[0] != without.Results[0] {
		t.Errorf("%d trims; results %+v and %+v", with.Trims, with.Results[0], without.Results[0])
	}
	o := finish(t, star9+"congestion: none\nrecovery: irn\nswitch: {buffer: 64KiB}\n"+
		"workload: [{flow: {src: h7, dst: h8, size: 20KB, start: 30us}}, {incast: {senders: h1-h4, dst: h0, size: 1MB}}]")
	expect(t, "a bystander's time", o.Results[0].FCT, o.Results[0].Ideal)
}

func TestJitterKeepsAQueuePairsOrder(t *testing.T) {
	o, frames := watch(t, star9+"congestion: none\nrecovery: sr\nswitch: {buffer: 128KiB}\nworkload: [{incast: {senders: 8, dst: h0, size: 300100}}]")
	requireFinished(t, o)
	if o.Drops["buffer"] == 0 || o.Reordering.Packets != 0 || len(frames["s0>h0"]) == 0 {
		t.Errorf("%d drops, and %d packets out of order", o.Drops["buffer"], o.Reordering.Packets)
	}
}

func TestABalancerAvoidsItsOwnDeadPort(t *testing.T) {
	const yaml = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1, rate: 100Gbps, delay: 1us}}\n" +
		"recovery: dlbf\nswitch: {reroute_after: never}\nstop: 300us\nworkload: [{flow: {src: h0, dst: h1, size: 2MB, start: 10us}}]\n" +
		"faults: [{from: leaf0, to: spine0, action: down, start: 1us, end: 150us}]"
	for _, lb := range []string{"adaptive", "drill", "conga", "letflow", "dlbf"} {
		_, frames := watch(t, yaml, "lb="+lb)
		expect(t, lb+": frames sent to the dead port", slices.ContainsFunc(frames["leaf0>spine0"], func(f seen) bool { return f.at < 150*units.Microsecond }), false)
		expect(t, lb+": frames sent to the other", len(frames["leaf0>spine1"]) > 100, true)
	}
	_, frames := watch(t, yaml, "lb=adaptive", "workload.0.flow.start=200us")
	expect(t, "the port is used again", len(frames["leaf0>spine0"]) > 100, true)
}

func TestAHeldFrameCrossesItsLinkOnce(t *testing.T) {
	for _, fault := range []string{"{action: delay, by: 1us}", "{from: s0, to: h0, action: duplicate}"} {
		o := finish(t, fmt.Sprintf("%sworkload: [{flow: {src: h0, dst: h1, size: 1KB}}]\nfaults: [%s]", star4, fault))
		expect(t, fault, o.Frames.Hops, 4)
	}
}

func TestOnlyLeavesHaveALeafsTable(t *testing.T) {
	s := load(t, "topology: {fat_tree: {k: 16, rate: 100Gbps, delay: 1us}}\nsystem: dlbf\nworkload: [{flow: {src: h0, dst: h1023, size: 100KB}}]")
	if err := engine.CheckDatapath(&s.Setup, loader.XDP); err != nil {
		t.Error(err)
	}
}
