package engine_test

import (
	"fmt"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

// balancedFabric has full bisection, and a permutation on it in which every flow crosses the top tier.
type balancedFabric struct {
	name, topology string
	shift          int
	trouble        troubledLink
}

// troubledLink has its two ends, and the share of its capacity that the tightest cut keeps when the link runs
// at a quarter of its rate.
type troubledLink struct {
	a, b string
	left float64
}

var (
	twoTiers128 = balancedFabric{"128 hosts", "leaf_spine: {leaves: 8, spines: 16, hosts_per_leaf: 16", 16, troubledLink{"leaf0", "spine0", 15.25 / 16}}
	twoTiers    = balancedFabric{"two tiers", "leaf_spine: {leaves: 3, spines: 4, hosts_per_leaf: 4", 4, troubledLink{"leaf0", "spine0", 3.25 / 4}}
	threeTiers  = balancedFabric{"three tiers", "fat_tree: {k: 4", 4, troubledLink{"agg0", "core0", 3.25 / 4}}
)

const blindLoss = "faults=[{action: drop, probability: 0.1%}]"

func (f balancedFabric) permutation(verb string) string {
	return fmt.Sprintf("topology: {%s, rate: 100Gbps, delay: 1us}}\nsystem: dlbf\nworkload: [permutation: {size: 4MB, shift: %d, verb: %s}]\n",
		f.topology, f.shift, verb)
}

func (l troubledLink) slow() string {
	return fmt.Sprintf("topology.overrides=[{a: %s, b: %s, rate: 25Gbps}]", l.a, l.b)
}

func onSmallFabrics(t *testing.T, test func(t *testing.T, yaml string, link troubledLink)) {
	for _, f := range []balancedFabric{twoTiers, threeTiers} {
		for _, verb := range []string{"write", "send", "read"} {
			t.Run(f.name+", "+verb, func(t *testing.T) { test(t, f.permutation(verb), f.trouble) })
		}
	}
}

func expectSlowestWithin(t *testing.T, o *outcome.Outcome, slowdown float64) {
	t.Helper()
	worst := 0.0
	for _, result := range o.Results {
		worst = max(worst, float64(result.FCT)/float64(result.Ideal))
	}
	if t.Logf("slowdown %.3f, %d resends, %d spurious, %d timeouts", worst, o.Retransmissions, o.SpuriousRetransmissions, o.Timeouts); worst > slowdown {
		t.Errorf("the slowest flow took %.3f times its ideal, want at most %.3f", worst, slowdown)
	}
}

func expectNoRecovery(t *testing.T, o *outcome.Outcome) {
	t.Helper()
	expect(t, "resends", o.Retransmissions, 0)
	expect(t, "timeouts", o.Timeouts, 0)
}

func expectCleanRecovery(t *testing.T, o *outcome.Outcome) {
	t.Helper()
	lost := o.Drops["fault"] + o.Drops["link_down"]
	t.Logf("%d lost, %d resends, %d spurious, %d timeouts", lost, o.Retransmissions, o.SpuriousRetransmissions, o.Timeouts)
	// A READ's loss counts two resends, the request and the response, so the losses bound the spurious ones too.
	if lost < 100 || o.Timeouts*100 > lost || o.SpuriousRetransmissions*20 >= min(lost, o.Retransmissions) {
		t.Error("want 100 losses or more, 99% recovered without a timeout, and under 5% of resends spurious")
	}
}

func TestDLBFFillsAFullBisection(t *testing.T) {
	check := func(t *testing.T, o *outcome.Outcome) {
		expectSlowestWithin(t, o, 1.15)
		expectNoRecovery(t, o)
	}
	t.Run(twoTiers128.name, func(t *testing.T) {
		check(t, finish(t, twoTiers128.permutation("write"), "workload.0.permutation.shift=random"))
	})
	onSmallFabrics(t, func(t *testing.T, yaml string, _ troubledLink) {
		check(t, finish(t, yaml, "workload.0.permutation.shift=random", "workload.0.permutation.size=1MB"))
	})
}

// The slow link is an uplink for one rack's flows, and lies further on for the flows that come to that rack.
func TestDLBFUsesWhatASlowLinkLeaves(t *testing.T) {
	check := func(t *testing.T, yaml string, link troubledLink) {
		o := finish(t, yaml, link.slow())
		expectSlowestWithin(t, o, 1.2/link.left)
		expectNoRecovery(t, o)
	}
	t.Run(twoTiers128.name, func(t *testing.T) { check(t, twoTiers128.permutation("write"), twoTiers128.trouble) })
	// With about one seed in eight, a chance mark has DCQCN halve one flow's rate, which says nothing of the balancer.
	onSmallFabrics(t, func(t *testing.T, yaml string, link troubledLink) { check(t, yaml+"congestion: none\n", link) })
}

func TestDLBFRecoversBlindLossBesideASlowLink(t *testing.T) {
	check := func(t *testing.T, yaml string, link troubledLink) {
		expectCleanRecovery(t, finish(t, yaml, link.slow(), blindLoss))
	}
	t.Run(twoTiers128.name, func(t *testing.T) { check(t, twoTiers128.permutation("write"), twoTiers128.trouble) })
	onSmallFabrics(t, check)
}

// Routing never notices here, so it is the echoes that find the failure.
func TestDLBFLeavesAFailedLink(t *testing.T) {
	check := func(t *testing.T, yaml string, link troubledLink) {
		o := finish(t, yaml, "switch.reroute_after=1s", "workload.0.permutation.size=2MB",
			fmt.Sprintf("faults=[{from: %s, to: %s, action: down, start: 50us}]", link.a, link.b))
		expectSlowestWithin(t, o, 3)
		expectCleanRecovery(t, o)
	}
	t.Run(twoTiers128.name, func(t *testing.T) { check(t, twoTiers128.permutation("write"), twoTiers128.trouble) })
	onSmallFabrics(t, check)
}

func TestOnlyFeedbackFindsTroubleOneHopOn(t *testing.T) {
	yaml := twoTiers.permutation("write")
	slowest := func(set ...string) (longest units.Time) {
		set = append(set, "workload.0.permutation.size=1MB", "faults=[{from: spine0, to: leaf0, action: slow, rate: 25Gbps}]")
		for _, result := range finish(t, yaml, set...).Results {
			longest = max(longest, result.FCT)
		}
		return longest
	}
	dlbf := slowest()
	for _, rival := range []string{"spray", "adaptive", "drill"} {
		if took := slowest("lb=" + rival); took < 3*dlbf/2 {
			t.Errorf("%s took %v, and dlbf %v", rival, took, dlbf)
		}
	}
}

func TestSprayingNeedsANICOrALeafThatAllowsForIt(t *testing.T) {
	spray := func(set ...string) *outcome.Outcome {
		return finish(t, twoTiers.permutation("write"), append(set, "workload.0.permutation.size=300KB",
			"topology.overrides=[{a: leaf0, b: spine0, delay: 2us}]")...)
	}
	for _, c := range []struct {
		lb, recovery string
		spurious     bool
	}{
		{"spray", "gbn", true}, {"spray", "sr", true}, {"spray", "dlbf", false}, {"reps", "dlbf", false}, {"themis", "sr", false}, {"dlbf", "dlbf", false},
	} {
		o, name := spray("lb="+c.lb, "recovery="+c.recovery), c.lb+" with "+c.recovery
		expect(t, name+" reorders", o.Reordering.Packets > 0 && o.Reordering.MaxDistance >= 10, true)
		expect(t, name+" holds packets", o.Reordering.PeakBuffer > 0, c.recovery != "gbn")
		expect(t, name+" resends", o.Retransmissions > 0, c.spurious)
		expect(t, name+": spurious resends", o.SpuriousRetransmissions, o.Retransmissions)
	}
}

func TestThemisStillRecoversALoss(t *testing.T) {
	o := finish(t, twoTiers.permutation("write"), "lb=themis", "recovery=sr", "workload.0.permutation.size=300KB",
		"faults=[{from: leaf0, action: drop, match: {flow: 0, packet: 50, attempt: 1}}]")
	// sr sends a probe behind the packet that it repairs.
	expect(t, "resends", o.Retransmissions, 2)
	expect(t, "timeouts", o.Timeouts, 0)
}
