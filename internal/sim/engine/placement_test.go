package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/units"
)

func TestDirectPlacementNeedsNoReorderBuffer(t *testing.T) {
	const yaml = star4 + "workload: [{flow: {src: h0, dst: h1, size: 10KiB, count: 3}}]\nfaults: [{from: h0, action: drop, match: {psn: 2, attempt: 1}}]"
	for _, recovery := range []string{"gbn", "sr", "irn", "rack", "dlbf"} {
		for _, verb := range []string{"write", "send"} {
			for placement, held := range map[string]units.Bytes{"kept_ahead": 27 * units.KiB, "direct": 0} {
				set := []string{"recovery=" + recovery, "workload.0.flow.verb=" + verb, "nic.placement=" + placement}
				expect(t, fmt.Sprint("the most held with ", set), finish(t, yaml, set...).Reordering.PeakBuffer, held)
			}
		}
	}
}

func TestAPlacementThatARecoveryCannotUseIsRefused(t *testing.T) {
	_, err := scenario.Parse("a.yaml", []byte(star4+"recovery: irn\nnic: {placement: in_order}\nworkload: [{flow: {src: h0, dst: h1, size: 1}}]"), scenario.Options{})
	if err == nil || !strings.Contains(err.Error(), "a.yaml:3:") || !strings.Contains(err.Error(), "keep packets that come past a hole") {
		t.Errorf("got %v", err)
	}
}

var repairTrims = []string{"recovery=rack", "recovery=irn", "recovery=dlbf", "recovery=dcp"}

// No later packet shows that the last one is missing, so only its header can.
func TestATrimmedPacketIsResentAtOnce(t *testing.T) {
	const yaml, rtt = star4 + "workload: [{flow: {src: h0, dst: h1, size: 10KiB}}]\n", 4200 * units.Nanosecond
	for _, recovery := range repairTrims {
		for verb, resends := range map[string]int64{"write": 1, "send": 1, "read": 2} {
			for _, packet := range []int{3, 9} {
				set := []string{recovery, "workload.0.flow.verb=" + verb}
				o := finish(t, yaml+fmt.Sprintf("faults: [{from: s0, action: trim, match: {psn: %d, attempt: 1}}]", packet), set...)
				// A READ resends its request too.
				if cost := o.Elapsed - finish(t, yaml, set...).Elapsed; o.Trims != 1 || o.Retransmissions != resends || cost > rtt {
					t.Errorf("%v, packet %d: %d trims, %d resends and %v more", set, packet, o.Trims, o.Retransmissions, cost)
				}
			}
		}
	}
}

func TestATrimmedIncastHasNoTimeoutAndFewNeedlessResends(t *testing.T) {
	for _, recovery := range repairTrims {
		for _, verb := range []string{"write", "read"} {
			o := finish(t, star9+"protection: {name: trim, threshold: 100KB}\nworkload: [{incast: {senders: 8, dst: h0, size: 200KB}}]",
				recovery, "workload.0.incast.verb="+verb)
			if o.Trims < 100 || o.Timeouts != 0 || o.SpuriousRetransmissions > o.Trims/100 {
				t.Errorf("%s, %s: %d trims, %d timeouts and %d needless resends", recovery, verb, o.Trims, o.Timeouts, o.SpuriousRetransmissions)
			}
		}
	}
}

// NüWa's switch retags the last packet of a message, which must not make a header look like a whole packet.
func TestAProtectionLeavesATrimmedHeaderAlone(t *testing.T) {
	o := finish(t, star4+"recovery: rack\nprotection: nuwa-switch\nworkload: [{flow: {src: h0, dst: h1, size: 3KiB}}]\n"+
		"faults: [{from: h0, action: trim, match: {psn: 2, attempt: 1}}]")
	expect(t, "trims, resends and damaged frames", [3]int64{o.Trims, o.Retransmissions, o.Drops["icrc"]}, [3]int64{1, 1, 0})
	if o.Elapsed > 9*units.Microsecond {
		t.Errorf("it took %v, which is more than two round trips", o.Elapsed)
	}
}
