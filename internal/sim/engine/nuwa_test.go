package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

const incast32 = `
	topology: {leaf_spine: {leaves: 4, spines: 4, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}}
	switch: {buffer: 1MiB}
	recovery: {timeout: 4ms}
	workload: [{incast: {senders: 32, dst: h0, size: 64KB, placement: random}}]
	`

// overFiveSeeds returns the timeouts of the incast in all, and the mean of its p99 FCT, which of 32 flows is the longest.
func overFiveSeeds(t *testing.T, each func(*outcome.Outcome), set ...string) (timeouts int64, p99 units.Time) {
	t.Helper()
	const seeds = 5
	for seed := 1; seed <= seeds; seed++ {
		o := finish(t, incast32, append(set, fmt.Sprint("seed=", seed))...)
		each(o)
		timeouts += o.Timeouts
		p99 += slices.MaxFunc(o.Results, func(a, b outcome.FlowResult) int { return int(a.FCT - b.FCT) }).FCT / seeds
	}
	return timeouts, p99
}

func TestNuwaRemovesTheTimeoutsOfAnIncast(t *testing.T) {
	congested := func(o *outcome.Outcome) {
		if o.Drops["buffer"] < 100 {
			t.Errorf("the incast dropped only %d frames", o.Drops["buffer"])
		}
	}
	for _, scheme := range []string{"gbn", "sr"} {
		for _, verb := range []string{"write", "send", "read"} {
			set := []string{"recovery=" + scheme, "workload.0.incast.verb=" + verb}
			timeouts, p99 := overFiveSeeds(t, congested, set...)
			for _, mode := range nuwaModes {
				left, shorter := overFiveSeeds(t, congested, append(set, "protection="+mode)...)
				t.Logf("%s, %s, %s: %d timeouts become %d, and p99 FCT %v becomes %v", scheme, verb, mode, timeouts, left, p99, shorter)
				if timeouts < 5 || left*20 > timeouts || shorter*2 > p99 {
					t.Errorf("%s, %s, %s: want 95%% fewer timeouts and half the p99", scheme, verb, mode)
				}
			}
		}
	}
}

func TestNICModeProtectsFewerOfPipelinedMessages(t *testing.T) {
	const pipelined = star4 + "workload: [{flow: {src: h0, dst: h1, size: 512, count: 1000}}]"
	bySwitch, byNIC := finish(t, pipelined, "system=nuwa-switch"), finish(t, pipelined, "system=nuwa-nic")
	expect(t, "data packets", bySwitch.DataPackets, 1000)
	expect(t, "those that a switch protects", bySwitch.Counters["protection.protected_data"], 1000)
	// The first leaves before the second is posted.
	if byNIC.Counters["protection.protected_data"] < 1 || byNIC.Counters["protection.protected_data"] > 2 {
		t.Errorf("the NIC protects %d data packets, want the last and at most the first", byNIC.Counters["protection.protected_data"])
	}
	expect(t, "ACKs that a switch protects", bySwitch.Counters["protection.protected"]-bySwitch.Counters["protection.protected_data"], 1000)
	expect(t, "ACKs that the NIC protects", byNIC.Counters["protection.protected"]-byNIC.Counters["protection.protected_data"], 1000)
}

func TestProtectedPacketsThatAreLostAreCounted(t *testing.T) {
	for _, mode := range nuwaModes {
		o := finish(t, star4+`
			workload: [{flow: {src: h0, dst: h1, size: 10KiB}}]
			faults: [{from: s0, action: drop, match: {flow: 0, packet: 9, type: data}, count: 1}]`, "system="+mode)
		expect(t, mode+" cannot help against a link's loss", fmt.Sprint(o.TimeoutsByCause), "map[tail:1]")
		expect(t, mode+" counts it", o.Counters["protection.dropped_by_fault"], 1)
		expect(t, mode+" does not blame the buffer", o.Counters["protection.dropped_by_buffer"], 0)

		// Every packet of this incast is a tail, so there are more than any buffer holds.
		o = finish(t, star9+`
			switch: {buffer: 64KB}
			workload: [{incast: {senders: 8, dst: h0, size: 1KiB, flows_per_sender: 20}}]`, "system="+mode)
		if o.Drops["buffer"] == 0 || o.Counters["protection.dropped_by_buffer"] != o.Drops["buffer"] {
			t.Errorf("%s: %d protected packets among %d dropped, want all and some", mode, o.Counters["protection.dropped_by_buffer"], o.Drops["buffer"])
		}
	}
}

// congestedScenario has a low threshold in a large buffer, so that many plain packets are dropped and no
// protected one. The timeout is far above any queue's delay.
func congestedScenario(seed uint64, scheme, protection string, mixes [][]string) string {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 1))}
	d.linef("seed: %d\n%s", seed, d.pick(star9, "topology: {leaf_spine: {leaves: 3, spines: 1, hosts_per_leaf: 3, rate: 100Gbps, delay: 1us}}"))
	d.linef("recovery: {name: %s, timeout: 500ms, window: %s}", scheme, d.pick("none", "none", "8KB", "40KB"))
	d.linef("protection: {name: %s, threshold: %s}", protection, d.pick("3KB", "10KB", "30KB"))
	d.linef("congestion: %s\nswitch: {buffer: 32MiB, ecn: {kmin: 1KB, kmax: 3KB}}", d.pick("none", "dcqcn"))
	d.linef("nic: {%s}\nworkload:", d.pick("", "", "first_psn: 0xfffff0", "max_message: 5KB, max_reads: 2", "receive_delay: 20us, rnr_timer: 2"))
	for range 3 + d.IntN(6) {
		dst, verbs := d.IntN(2), mixes[d.IntN(len(mixes))]
		src, connection := 2+d.IntN(7), d.Int()
		for range 1 + d.IntN(4) {
			size := []int{1 + d.IntN(3000), 1 + d.IntN(20_000), 1 + d.IntN(60_000)}[d.IntN(3)]
			a, b, verb := src, dst, d.pick(verbs...)
			if len(verbs) == 1 && verb == "read" || len(verbs) > 1 && connection%2 == 0 {
				a, b = b, a
			}
			d.linef("  - flow: {src: h%d, dst: h%d, size: %d, verb: %s, start: %dns, count: %d, connection: c%d}",
				a, b, size, verb, d.IntN(10_000), 1+d.IntN(2), connection)
		}
	}
	return d.String()
}

func TestNoTimeoutWhileNoProtectedPacketIsLost(t *testing.T) {
	// Each queue pair has one of these mixes. docs/systems/nuwa.md says why the last is not for every case.
	all := [][]string{{"write"}, {"write", "send"}, {"read"}, {"write", "read"}}
	for _, c := range []struct {
		scheme, protection string
		mixes              [][]string
	}{
		{"gbn", "nuwa-switch", all[:3]}, {"gbn", "nuwa-nic", all}, {"sr", "nuwa-switch", all}, {"sr", "nuwa-nic", all},
		{"gbn", "tlt, form: window", all[:3]}, {"sr", "tlt, form: window", all[:3]},
		// No echo clocks a READ's responses, and IRN asks for each hole only once.
		{"irn, timeout_low: never", "tlt", all[:2]},
	} {
		t.Run(c.scheme+"/"+c.protection, func(t *testing.T) {
			var drops int64
			for seed := range uint64(80) {
				yaml := congestedScenario(seed, c.scheme, c.protection, c.mixes)
				o := finish(t, yaml)
				if drops += o.Drops["buffer"]; o.Timeouts > 0 || o.Counters["protection.dropped_by_buffer"] > 0 {
					t.Fatalf("timeouts %v with %d protected packets dropped in\n%s", o.TimeoutsByCause, o.Counters["protection.dropped_by_buffer"], yaml)
				}
			}
			if drops < 1000 {
				t.Errorf("only %d frames were dropped", drops)
			}
		})
	}
}
