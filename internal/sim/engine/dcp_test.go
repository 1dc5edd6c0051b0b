package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// The engine keeps its own map of the bytes written, and fails a run that completes a message with a hole.
// So every run of finish here is also a check of the receiver's counters.

const dcpStar = star4 + "system: dcp\nrecovery: {timeout: 100us}\n"

var dcpTrackings = []string{"recovery.tracking=counter", "recovery.tracking=bitmap"}

// dataSent lists data packets as PSN/retry number.
func dataSent(frames []seen) string {
	var sent []string
	for _, frame := range frames {
		if frame.Opcode.IsData() {
			sent = append(sent, fmt.Sprintf("%d/%d", frame.PSN, frame.Retry))
		}
	}
	return strings.Join(sent, " ")
}

func TestDCPResendsExactlyWhatAnIncastTrims(t *testing.T) {
	for _, verb := range []string{"write", "send"} {
		for _, congestion := range []string{"dcqcn", "none"} {
			timeouts, _ := overFiveSeeds(t, func(o *outcome.Outcome) {
				if o.Trims < 100 || o.Retransmissions != o.Trims || o.SpuriousRetransmissions != 0 || o.Frames.Sent != o.Frames.Delivered+o.Frames.InFlight {
					t.Errorf("%s, %s: %d trims, %d resends of which %d spurious, and the drops %v",
						verb, congestion, o.Trims, o.Retransmissions, o.SpuriousRetransmissions, o.Drops)
				}
			}, "system=dcp", "congestion="+congestion, "workload.0.incast.verb="+verb)
			expect(t, "timeouts", timeouts, 0)
		}
	}
}

func TestAdaptiveRoutingMakesIRNResendAndNotDCP(t *testing.T) {
	const yaml = leafSpine16 + "workload: [{poisson: {sizes: hadoop, load: 30%, duration: 200us}}]"
	dcp, irn := finish(t, yaml, "system=dcp"), finish(t, yaml, "system=irn", "lb=adaptive")
	for _, o := range []*outcome.Outcome{dcp, irn} {
		expect(t, "frames lost or trimmed", o.Drops["buffer"]+o.Trims, 0)
		expect(t, "many packets reordered", o.Reordering.Packets > 100, true)
	}
	expect(t, "DCP's resends", dcp.Retransmissions, 0)
	if irn.Retransmissions < 100 || irn.SpuriousRetransmissions != irn.Retransmissions {
		t.Errorf("IRN resent %d packets, %d of them needlessly; want many, and all", irn.Retransmissions, irn.SpuriousRetransmissions)
	}
}

// The delay outlasts the timer, so packets and headers of an old attempt arrive in the midst of a new one.
func TestDCPNeverCompletesAMessageWithAHole(t *testing.T) {
	const yaml = leafSpine16 + `
		system: dcp
		recovery: {timeout: 20us, retries: 31}
		nic: {max_message: 8KiB}
		workload: [{flow: {src: h0, dst: h5, size: 60KB, count: 3}}, {flow: {src: h1, dst: h5, size: 7KB, count: 20, verb: send}}]
		faults:
		  - {from: leaf0, action: drop, probability: 2%}
		  - {from: h5, action: drop, probability: 20%}
		  - {from: leaf0, action: trim, probability: 10%}
		  - {from: "spine*", action: delay, by: 27us, probability: 5%}`
	for _, tracking := range dcpTrackings {
		causes := map[string]int64{}
		for seed := range 50 {
			o := finish(t, yaml, tracking, fmt.Sprint("seed=", seed))
			for cause, count := range o.TimeoutsByCause {
				causes[cause] += count
			}
		}
		for _, cause := range []string{"ack", "header", "unreported", "delay"} {
			expect(t, fmt.Sprint(tracking, " meets the cause ", cause, " in ", causes), causes[cause] > 0, true)
		}
	}
}

func TestDCPOnTheWire(t *testing.T) {
	const (
		one, two = "size: 3KiB", "size: 2KiB, count: 2"
		trim1    = "{from: h0, action: trim, match: {psn: 1, attempt: 1}}"
		drop1    = "{from: h0, action: drop, match: {psn: 1, attempt: 1}}"
	)
	for _, c := range []struct{ claim, flow, faults, sent, timeouts string }{
		{"a trim costs one packet", one, trim1, "0/0 1/0 2/0 1/0", ""},
		{"a trimmed resend costs one more", one, trim1 + ", {from: h0, action: trim, match: {psn: 1, attempt: 2}}", "0/0 1/0 2/0 1/0 1/0", ""},
		{"a silent loss costs a timeout and the message", one, drop1, "0/0 1/0 2/0 0/1 1/1 2/1", "unreported:1"},
		{"so does a lost header", one, trim1 + ", {from: h1, action: drop, count: 1}", "0/0 1/0 2/0 0/1 1/1 2/1", "header:1"},
		{
			"each attempt must arrive whole", one, drop1 + ", {from: h0, action: drop, match: {psn: 2, attempt: 2}}",
			"0/0 1/0 2/0 0/1 1/1 2/1 0/2 1/2 2/2", "resend:1 unreported:1",
		},
		{"a lost last ACK is sent again", one, "{from: h1, action: drop, count: 1}", "0/0 1/0 2/0 0/1 1/1 2/1", "ack:1"},
		{"a later ACK covers a lost one", two, "{from: h1, action: drop, count: 1}", "0/0 1/0 2/0 3/0", ""},
		{"a timeout leaves later messages alone", two, drop1, "0/0 1/0 2/0 3/0 0/1 1/1", "unreported:1"},
		{
			"a header from before a timeout is ignored", one, trim1 + ", {from: h1, action: delay, by: 98us, count: 1}",
			"0/0 1/0 2/0 0/1 1/1 2/1", "unreported:1",
		},
	} {
		for _, verb := range []string{"write", "send"} {
			t.Run(c.claim+"/"+verb, func(t *testing.T) {
				o, frames := watch(t, dcpStar+fmt.Sprintf("workload: [{flow: {src: h0, dst: h1, verb: %s, %s}}]\nfaults: [%s]", verb, c.flow, c.faults))
				requireFinished(t, o)
				expect(t, "sent", dataSent(frames["h0>s0"]), c.sent)
				expect(t, "timeouts", fmt.Sprint(o.TimeoutsByCause), "map["+c.timeouts+"]")
			})
		}
	}
}

func TestAFinishedMessageIsNotWrittenAgain(t *testing.T) {
	o := finish(t, dcpStar+"workload: [{flow: {src: h0, dst: h1, size: 3KiB}}]\nfaults: [{from: h1, action: drop, count: 1}]")
	expect(t, "resends, all of them duplicates", [2]int64{o.Retransmissions, o.SpuriousRetransmissions}, [2]int64{3, 3})
	expect(t, "ACKs", o.ACKs, 4)
}

// Packet 0 is so late that it comes during the second attempt, which loses packet 1 as the first did.
// Counted, it would complete the message.
func TestAPacketOfAnOldAttemptIsNotCounted(t *testing.T) {
	o, frames := watch(t, dcpStar+`
		workload: [{flow: {src: h0, dst: h1, size: 3KiB}}]
		faults:
		  - {from: h0, action: delay, by: 110us, match: {psn: 0, attempt: 1}}
		  - {from: h0, action: drop, match: {psn: 1}, count: 2}`)
	requireFinished(t, o)
	expect(t, "arrivals", dataSent(frames["s0>h1"]), "2/0 0/1 2/1 0/0 0/2 1/2 2/2")
}

func TestOnlyTheBitmapTakesDuplicatedFrames(t *testing.T) {
	o := finish(t, dcpStar+`
		workload: [{flow: {src: h0, dst: h1, size: 3KiB}}]
		faults: [{from: h0, action: duplicate, match: {psn: 0}}, {from: h0, action: drop, match: {psn: 2, attempt: 1}}]`, "recovery.tracking=bitmap")
	expect(t, "timeouts, which the copy must not stand in for", o.Timeouts, 1)
}

func TestADuplicatedHeaderDrawsNoSecondResend(t *testing.T) {
	o := finish(t, dcpStar+`workload: [{flow: {src: h0, dst: h1, size: 1KiB}}]
faults: [{from: h0, action: trim, count: 5}, {from: h1, action: duplicate}]`, "recovery.tracking=bitmap")
	expect(t, "resends", o.Retransmissions, 5)
	expect(t, "timeouts", o.Timeouts, 0)
}

func TestAMessageMayOutlastDCPsTimer(t *testing.T) {
	// It also has more packets than the paper's 14 bits can count.
	o := finish(t, dcpStar+"workload: [{flow: {src: h0, dst: h1, size: 20MB}}]\nfaults: [{from: h0, action: trim, probability: 1%}]")
	expect(t, "ten timers long", o.Results[0].FCT > 1000*units.Microsecond, true)
	expect(t, "timeouts", o.Timeouts, 0)
	expect(t, "resends", o.Retransmissions, o.Trims)
}

func TestDCPKeepsEightMessagesOpen(t *testing.T) {
	for set, want := range map[string]int{"system=dcp": 8, "recovery.messages=3": 3} {
		_, frames := watch(t, dcpStar+"workload: [{flow: {src: h0, dst: h1, size: 100, count: 20}}]", set)
		firstAck := frames["s0>h0"][0].at
		expect(t, "messages sent before the first ACK", slices.IndexFunc(frames["h0>s0"], func(f seen) bool { return f.at > firstAck }), want)
	}
}

func TestResendsKeepToTheRateAndGoBeforeNewData(t *testing.T) {
	// Ten headers are held up on their way back, and then come at once.
	yaml := dcpStar + "congestion: {name: fixed, rate: 1Gbps}\nworkload: [{flow: {src: h0, dst: h1, size: 30KiB}}]\nfaults:\n"
	yaml += "  - {from: h0, action: trim, count: 10}\n  - {from: s0, to: h0, action: slow, rate: 1Gbps}\n"
	for psn := range 6 {
		yaml += fmt.Sprintf("  - {from: h1, action: delay, by: %dus, match: {psn: %d}, count: 1}\n", 100-9*psn, psn)
	}
	o, frames := watch(t, yaml)
	requireFinished(t, o)
	sent := slices.DeleteFunc(frames["h0>s0"], func(f seen) bool { return !f.Opcode.IsData() })
	for i := 1; i < len(sent); i++ {
		expectNear(t, "the gap", (sent[i].at - sent[i-1].at).Seconds(), 1126*8/1e9, 0.001)
	}
	first := slices.IndexFunc(sent, func(f seen) bool { return f.PSN == 0 && f.ID == 2 })
	expect(t, "resends in a row", slices.ContainsFunc(sent[first:first+4], func(f seen) bool { return f.ID == 1 }), false)
}

func TestHeadersGetTheirWeightOfAPort(t *testing.T) {
	// r is 1126/84, or 13.4. N = 16 is past it, so N-1 is capped at 13.
	const r = 1126.0 / 84
	for incast, weight := range map[int]float64{4: 3 / (r - 3), 8: 7 / (r - 7), 16: 13 / (r - 13)} {
		_, frames := watch(t, `
			topology: {star: {hosts: 41, rate: 100Gbps, delay: 1us}}
			system: dcp
			congestion: none
			stop: 25us
			workload: [{incast: {senders: 40, dst: h0, size: 1MB}}]`, fmt.Sprint("protection.incast=", incast))
		var headers, data float64
		for _, frame := range frames["s0>h0"] {
			switch {
			case frame.at < 5*units.Microsecond:
			case frame.Trimmed():
				headers += 84
			default:
				data += 1126
			}
		}
		expectNear(t, fmt.Sprint("bytes of headers for each of data with N = ", incast), headers/data, weight, 0.1)
	}
}

func TestHeadersDoNotStarveALargeIncastOfData(t *testing.T) {
	for _, mtu := range []string{"256", "1024", "4096"} {
		o := finish(t, star9+"system: dcp\nworkload: [{incast: {senders: 8, flows_per_sender: 8, dst: h0, size: 32KB}}]", "mtu="+mtu, "protection.threshold=100KB", "congestion=none")
		// Data keeps at least 1/4.5 of the port. With small packets it is a third headers itself.
		if wire := (100 * units.Gbps).TimeFor(64 * 32_000); o.Trims == 0 || o.Elapsed > 6*wire {
			t.Errorf("mtu %s: %d trims, and %v for %v of payload", mtu, o.Trims, o.Elapsed, wire)
		}
	}
}

func TestHeadersThatOverflowAreCountedAndTheTimerRepairsThem(t *testing.T) {
	o := finish(t, incast32, "system=dcp", "protection={incast: 2, buffer: 2KB}")
	if o.Drops["header_queue"] == 0 || o.Timeouts == 0 || o.TimeoutsByCause["header"] != o.Timeouts {
		t.Errorf("the drops %v gave the timeouts %v", o.Drops, o.TimeoutsByCause)
	}
}

func TestAQueueMarksBeforeItTrims(t *testing.T) {
	o, frames := watch(t, star9+"system: dcp\nworkload: [{incast: {senders: 8, dst: h0, size: 200KB}}]")
	trimmed := slices.IndexFunc(frames["s0>h0"], func(f seen) bool { return f.Trimmed() })
	if trimmed < 0 || o.CNPs == 0 {
		t.Fatalf("%d trims and %d CNPs", o.Trims, o.CNPs)
	}
	peak := slices.MaxFunc(o.Ports, func(a, b outcome.Port) int { return int(a.PeakQueue - b.PeakQueue) }).PeakQueue
	expectNear(t, "the deepest queue, a quarter above kmax", float64(peak), 500_000, 0.02)
	back := slices.IndexFunc(frames["h0>s0"], func(f seen) bool { return f.Trimmed() })
	header, reflected := frames["s0>h0"][trimmed], frames["h0>s0"][back]
	expect(t, "the header that is sent back", [2]any{reflected.Dst, reflected.PSN}, [2]any{header.Src, header.PSN})
	expect(t, "its class", reflected.DSCP.Class(), roce.TrimmedClass)
}

func TestAWindowHoldsDCPsQueueAsItHoldsIRNs(t *testing.T) {
	const yaml = star4 + "congestion: none\nworkload: [{incast: {senders: 2, dst: h0, size: 2MB}}]"
	irn := finish(t, yaml, "system=irn")
	for _, tracking := range dcpTrackings {
		dcp := finish(t, yaml, "system=dcp", "nic.window=52KB", tracking)
		expect(t, "trims", dcp.Trims, 0)
		expectNear(t, "the deepest queue", float64(peakQueue(dcp)), float64(peakQueue(irn)), 0.05)
	}
}

func TestDCPsWindowOutlivesLostACKsAndTrims(t *testing.T) {
	const yaml = dcpStar + "nic: {window: 16KiB}\nworkload: [{flow: {src: h0, dst: h1, size: 1MB}}]\n"
	clean := finish(t, yaml).Elapsed.Seconds()
	for _, fault := range []string{"{from: h1, action: drop, probability: 10%, end: 200us}", "{from: h0, action: trim, probability: 10%}"} {
		o := finish(t, yaml+"faults: ["+fault+"]")
		expect(t, "timeouts", o.Timeouts, 0)
		expectNear(t, "the time with "+fault, o.Elapsed.Seconds(), 1.1*clean, 0.1)
	}
}

func TestDCPTimesOutWhenAWholeWindowIsLost(t *testing.T) {
	for _, tracking := range dcpTrackings {
		o, frames := watch(t, dcpStar+"nic: {window: 2KiB}\nworkload: [{flow: {src: h0, dst: h1, size: 5KiB}}]\n"+
			"faults: [{from: h0, action: drop, skip: 2, count: 2}]", tracking)
		requireFinished(t, o)
		expect(t, "sent", dataSent(frames["h0>s0"]), "0/0 1/0 2/0 3/0 0/1 1/1 2/1 3/1 4/1")
	}
}

func TestDCPFeedsREPS(t *testing.T) {
	o, frames := watch(t, leafSpine16+"system: dcp\nlb: reps\nworkload: [{flow: {src: h0, dst: h5, size: 1MB}}]")
	requireFinished(t, o)
	ports := map[uint16]bool{}
	for _, frame := range frames["h0>leaf0"] {
		ports[frame.SrcPort] = true
	}
	// Only the packets of the first round trip take new ports.
	expectNear(t, "source ports", float64(len(ports)), 93, 0.1)
	expect(t, "resends", o.Retransmissions, 0)
}

func TestWhatDCPCannotCarryIsRefused(t *testing.T) {
	for set, want := range map[string]string{
		"faults=[{from: h0, action: duplicate}]": "set recovery.tracking to bitmap",
		"protection=nuwa-nic":                    "use the protection trim",
		"recovery=sr":                            "does not resend a packet whose header comes back",
		"nic.placement=kept_ahead":               "each packet must name its message",
		"lb=themis":                              "a standard NAK for each hole",
	} {
		_, err := scenario.Parse("a.yaml", []byte(dcpStar+"workload: [{flow: {src: h0, dst: h1, size: 1}}]"), scenario.Options{Set: []string{set}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}
