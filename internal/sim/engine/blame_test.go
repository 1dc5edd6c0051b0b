package engine_test

import (
	"fmt"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
)

func TestATimeoutIsNotBlamedOnALossThatNoLongerMatters(t *testing.T) {
	const lostACK, lateACK = "{from: h1, action: drop, count: 1}", "{to: h0, action: delay, by: 60us, count: 1, match: {psn: 3, type: ack}}"
	for claim, c := range map[string]struct{ keys, faults, want string }{
		"the end of a window":                 {"recovery: {timeout: 50us, window: 1800B}", "{from: h0, action: drop, match: {psn: 1}, count: 1}", "map[window:1]"},
		"an RNR NAK":                          {"recovery: {timeout: 50us}\nnic: {receive_delay: 20us}", lostACK, "map[rnr_nak:1]"},
		"an ACK that a later one made up for": {"recovery: {timeout: 50us, ack_every: 1}", lostACK + ", " + lateACK, "map[delay:1]"},
		"an ACK that has had its timeout":     {"recovery: {timeout: 50us}", lostACK + ", {to: h0, action: delay, by: 60us}", "map[ack:1 delay:1]"},
		"a NAK that a later one made up for": {
			"recovery: {name: irn, timeout: 50us, timeout_low: 50us}",
			"{from: h0, action: drop, match: {psn: 0}, count: 2}, " + lostACK, "map[resend:1]",
		},
	} {
		o := finish(t, roundStar+c.keys+"\nfaults: ["+c.faults+"]\nworkload:\n"+packets(4, "h0", "h1", "verb: send"))
		expect(t, claim, fmt.Sprint(o.TimeoutsByCause), c.want)
	}
}

func TestTheRecorderFindsALossWhereverPSNsBegin(t *testing.T) {
	for _, first := range []string{"0", "5000", "0xfffffe"} {
		o := finish(t, roundStar+"faults: [{from: h0, action: drop, skip: 3, count: 1}]\nworkload:\n"+packets(4, "h0", "h1", ""), "nic.first_psn="+first)
		expect(t, "causes from "+first, fmt.Sprint(o.TimeoutsByCause), "map[tail:1]")
		expect(t, "needed resends from "+first, o.Retransmissions-o.SpuriousRetransmissions, 1)
	}
}

func TestACopyThatAFaultMadeIsNeitherLostNorLate(t *testing.T) {
	const twice = roundStar + "recovery: {timeout: 50us}\nfaults: [{from: h0, action: duplicate, count: 1}, %s]\nworkload:\n%s"
	o := finish(t, fmt.Sprintf(twice, "{to: h1, action: drop, skip: 1, count: 1}, {to: h1, action: delay, by: 60us, count: 1}", packets(1, "h0", "h1", "")))
	expect(t, "causes", fmt.Sprint(o.TimeoutsByCause), "map[delay:1]")
	expect(t, "spurious resends", o.SpuriousRetransmissions, 1)
	o = finish(t, fmt.Sprintf(twice, "{to: h1, action: delay, by: 3500ns, skip: 1, count: 1}", packets(9, "h0", "h1", "")))
	expect(t, "reordering", o.Reordering, outcome.Reordering{})
}

func TestReorderingHasTheMeanAndTheGreatestDistance(t *testing.T) {
	// Three packets overtake the first that is held, and one the second.
	o := finish(t, roundStar+"recovery: irn\nfaults: [{to: h1, action: delay, by: 3500ns, match: {psn: 0}, count: 1}, "+
		"{to: h1, action: delay, by: 1500ns, match: {psn: 4}, count: 1}]\nworkload:\n"+packets(6, "h0", "h1", ""))
	expect(t, "reordering", o.Reordering, outcome.Reordering{Packets: 2, MeanDistance: 2, MaxDistance: 3, PeakBuffer: 3 * 900})
}
