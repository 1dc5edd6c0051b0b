package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/units"
)

func TestTheDigestTellsWhenTheSameFramesCame(t *testing.T) {
	digest := func(start string) uint64 {
		return finish(t, roundStar+"workload:\n"+packets(1, "h0", "h1", "start: "+start)).Digest
	}
	expect(t, "equal a picosecond later", digest("0ns") == digest("1ps"), false)
}

func TestEachLatencyIsPaidWhereAFrameArrives(t *testing.T) {
	o, frames := watch(t, roundStar+"switch: {latency: 300ns}\nnic: {latency: 70ns}\nworkload:\n"+packets(1, "h0", "h1", ""))
	expect(t, "the packet and its ACK", arrivals(slices.Concat(frames["h0>s0"], frames["s0>h1"], frames["h1>s0"], frames["s0>h0"])), "[2300 4370 5770 6940]")
	expect(t, "FCT", o.Results[0].FCT, roundTrip+2*370*units.Nanosecond)
}

func TestWholeNanosecondsCutEachFramesTime(t *testing.T) {
	// A packet of 1001 bytes takes 333.67 ns at the one rate, and 8.008 ns at the other.
	for rate, want := range map[string]string{"24Gbps": "[1333 1666 1999]", "1000Gbps": "[1008 1016 1024]"} {
		_, frames := watch(t, roundStar+"workload:\n"+packets(3, "h0", "h1", ""), "wire.whole_nanoseconds=true", "wire.data_overhead=101B", "topology.rate="+rate)
		expect(t, rate, arrivals(frames["h0>s0"]), want)
	}
}

func TestADelayFaultAddsExactlyItsTime(t *testing.T) {
	o := finish(t, roundStar+"faults: [{from: h0, action: delay, by: 777ns}]\nworkload:\n"+packets(1, "h0", "h1", ""))
	expect(t, "FCT", o.Results[0].FCT, roundTrip+777*units.Nanosecond)
}

func TestASlowFaultHoldsFromItsStartUpToItsEnd(t *testing.T) {
	const half, quarter = "{from: h0, action: slow, rate: 4Gbps, start: 2us, end: 10us}", "{from: h0, action: slow, rate: 2Gbps, start: 4us, end: 8us}"
	// Packets begin at 0, 1, 2, 4, 8 and 10 µs, so each change comes at the instant of one. The slower fault wins.
	for _, faults := range []string{half + ", " + quarter, quarter + ", " + half} {
		_, frames := watch(t, roundStar+"faults: ["+faults+"]\nworkload:\n"+packets(6, "h0", "h1", ""))
		expect(t, faults, arrivals(frames["h0>s0"]), "[2000 3000 5000 9000 11000 12000]")
	}
}

func TestEachLinkDrawsItsOwnLosses(t *testing.T) {
	_, frames := watch(t, roundStar+"stop: 50us\nfaults: [{to: s0, action: drop, probability: 50%, match: {type: data}}]\nworkload:\n"+
		packets(100, "h0", "h1", "")+packets(100, "h2", "h3", ""))
	isLost := func(f seen) bool { return f.dropped != "" }
	expect(t, "the same losses", arrivals(framesWhere(frames["h0>s0"], isLost)) == arrivals(framesWhere(frames["h2>s0"], isLost)), false)
}

func TestRoutingLagsALinkByExactlyItsDelay(t *testing.T) {
	// A new queue pair sends one packet every 100 ns, and about half of them hash to each spine.
	const yaml = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1, rate: 100Gbps, delay: 10ns}}\nswitch: {reroute_after: 7us}\nstop: 40us\n" +
		"workload: [{incast: {senders: h0, dst: h1, size: 100, every: 100ns, duration: 40us}}]\nfaults: [%s]"
	const down = "{from: leaf0, to: spine0, action: down, start: %dus, end: %dus},"
	for faults, want := range map[string]string{
		fmt.Sprintf(down, 5, 25):                            "[{0 11} {32 39}]",
		fmt.Sprintf(down, 5, 25) + fmt.Sprintf(down, 8, 15): "[{0 11} {32 39}]",
		// Routing knows from the outset of a link that was never up.
		fmt.Sprintf(down, 0, 25): "[{32 39}]",
	} {
		_, frames := watch(t, fmt.Sprintf(yaml, faults))
		var used []struct{ first, last int64 }
		for _, frame := range frames["leaf0>spine0"] {
			us := int64(frame.at / units.Microsecond)
			if len(used) == 0 || us > used[len(used)-1].last+2 {
				used = append(used, struct{ first, last int64 }{first: us})
			}
			used[len(used)-1].last = us
		}
		expect(t, "the microseconds in which the link is used, with "+faults, fmt.Sprint(used), want)
	}
}
