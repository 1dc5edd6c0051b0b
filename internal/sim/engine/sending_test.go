package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func isCNP(f seen) bool { return f.Opcode == roce.CongestionNotification }

func TestAHostSendsACNPThenAnACKThenItsData(t *testing.T) {
	// h2's packet reaches h0 at 4.5 µs, in the middle of h0's fifth.
	_, frames := watch(t, roundStar+"faults: [{from: h2, action: mark}]\nworkload:\n"+packets(7, "h0", "h1", "")+packets(1, "h2", "h0", "start: 500ns"), "congestion=dcqcn")
	sent := frames["h0>s0"]
	expect(t, "times", arrivals(sent), "[2000 3000 4000 5000 6000 6100 6200 7200 8200]")
	expect(t, "the first reply is the CNP", isCNP(sent[5]), true)
	expect(t, "its class", sent[5].DSCP.Class(), roce.ControlClass)
}

func TestCNPsKeepTheirInterval(t *testing.T) {
	// A marked packet comes every microsecond, since the rate cannot fall.
	for verb, ends := range map[string][2]string{"write": {"h0", "h1"}, "read": {"h1", "h0"}} {
		_, frames := watch(t, roundStar+"faults: [{from: h0, action: mark}]\nworkload:\n"+packets(20, ends[0], ends[1], "verb: "+verb),
			"congestion={name: dcqcn, min_rate: 8Gbps, cnp_interval: 5us}")
		cnps := framesWhere(frames["h1>s0"], isCNP)
		expect(t, verb+": CNPs", len(cnps), 4)
		for i := 1; i < len(cnps); i++ {
			expect(t, verb+": the gap", cnps[i].at-cnps[i-1].at, 5*units.Microsecond)
		}
	}
}

func TestPacingSavesUpNothingWhileIdleAndOneGapWhileWaiting(t *testing.T) {
	const paced = "congestion={name: fixed, rate: 2Gbps}"
	_, frames := watch(t, roundStar+"workload:\n"+packets(3, "h0", "h1", "count: 2, every: 50us"), paced)
	expect(t, "after a rest", arrivals(frames["h0>s0"]), "[2000 6000 10000 52000 56000 60000]")

	// The first packet takes the link for 40 µs. The third follows the second at once, and the gaps go on from 40 µs.
	_, frames = watch(t, roundStar+"faults: [{from: h0, action: slow, rate: 200Mbps, end: 1us}]\nworkload:\n"+packets(5, "h0", "h1", ""), paced)
	expect(t, "after a wait", arrivals(frames["h0>s0"]), "[41000 42000 43000 46000 50000]")
}

func TestNS3sPacingCutsEachGapToNanoseconds(t *testing.T) {
	_, frames := watch(t, roundStar+"nic: {pacing: ns3}\nworkload:\n"+packets(3, "h0", "h1", ""), "congestion={name: fixed, rate: 3Gbps}")
	expect(t, "times", arrivals(frames["h0>s0"]), "[2000 4666 7332]")
}

func TestAWindowStopsTheSenderAtAPacketThatAsksForAnACK(t *testing.T) {
	for _, c := range []struct {
		set  []string
		want int
	}{
		{[]string{"nic.window=9000B"}, 10},
		{[]string{"nic.window=9001B"}, 11},
		{[]string{"recovery.window=9000B"}, 10},
		{[]string{"nic.window=9000B", "congestion={name: fixed, rate: 4Gbps}"}, 10},
		{[]string{"nic.window=9000B", "congestion={name: fixed, rate: 4Gbps}", "nic.window_follows_rate=true"}, 5},
		// DCTCP's own window is the 6200 bytes of a round trip, and the smaller holds.
		{[]string{"nic.window=9000B", "congestion=dctcp"}, 7},
		{[]string{"nic.window=2700B", "congestion=dctcp"}, 3},
	} {
		_, frames := watch(t, roundStar+"stop: 50us\nfaults: [{from: h1, action: drop}]\nworkload:\n"+packets(30, "h0", "h1", ""), c.set...)
		sent := frames["h0>s0"]
		expect(t, fmt.Sprint(c.set), len(sent), c.want)
		expect(t, fmt.Sprint(c.set, ": the last asks"), sent[len(sent)-1].AckRequest, true)
	}
}

func TestOneACKAnswersSeveralPackets(t *testing.T) {
	for set, want := range map[string]string{
		"recovery.ack_every=8": "[7 15 23 24]",
		// The sender also asks once a quarter of its timeout has passed since the first packet that did not.
		"recovery.timeout=40us": "[10 21 24]",
	} {
		_, frames := watch(t, roundStar+"workload:\n"+packets(25, "h0", "h1", ""), set)
		expect(t, set, fmt.Sprint(psnsOf(frames["h1>s0"])), want)
	}
}

func TestAnACKThatComesJustAtTheDeadlineIsInTime(t *testing.T) {
	for timeout, want := range map[units.Time]int64{roundTrip: 0, roundTrip - 1: 1} {
		o := finish(t, roundStar+"workload:\n"+packets(1, "h0", "h1", ""), fmt.Sprintf("recovery.timeout=%dps", int64(timeout)))
		expect(t, fmt.Sprint("timeouts with ", timeout), o.Timeouts, want)
	}
}

func TestLaterPacketsDoNotPutOffTheTimer(t *testing.T) {
	_, frames := watch(t, roundStar+"recovery: {ack_every: 1, timeout: 20500ns}\nstop: 30us\nfaults: [{from: h0, action: drop}]\nworkload:\n"+packets(99, "h0", "h1", ""))
	expect(t, "packets before the first resend", slices.IndexFunc(frames["h0>s0"], func(f seen) bool { return f.ID == 2 }), 21)
}

func TestProgressGivesBackTheRetries(t *testing.T) {
	o := finish(t, roundStar+"recovery: {retries: 1, timeout: 20us}\nfaults: [{from: h0, action: drop, match: {psn: 0, attempt: 1}}, {from: h0, action: drop, match: {psn: 1, attempt: 1}}]\n"+
		"workload:\n"+packets(1, "h0", "h1", "count: 2, every: 50us"))
	expect(t, "timeouts", o.Timeouts, 2)
	o = finish(t, roundStar+"nic: {receive_delay: 10us, rnr_timer: 1, rnr_retries: 1}\nworkload:\n"+packets(1, "h0", "h1", "verb: send, count: 2, every: 50us"))
	expect(t, "RNR NAKs", o.NAKs, 2)
}

func TestAnRNRNAKCostsTheWaitOfItsCode(t *testing.T) {
	// From the InfiniBand specification's table of RNR NAK timer codes.
	for code, us := range map[int]units.Time{1: 10, 5: 60, 12: 640, 13: 960, 20: 10_240, 31: 491_520} {
		o := finish(t, roundStar+"nic: {receive_delay: 10us}\nworkload:\n"+packets(1, "h0", "h1", "verb: send"), fmt.Sprint("nic.rnr_timer=", code))
		expect(t, fmt.Sprint("FCT with code ", code), o.Results[0].FCT, 2*roundTrip+us*units.Microsecond)
		expect(t, "resends, and spurious ones", [2]int64{o.Retransmissions, o.SpuriousRetransmissions}, [2]int64{1, 0})
	}
}
