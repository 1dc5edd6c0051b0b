package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/loader"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func TestALossThatNothingFollowsCostsOneTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		size           int
		faults, cause  string
		resent, needed int64
	}{
		"the last packet":    {10240, "{from: h0, action: drop, match: {flow: 0, packet: 9}, count: 1}", "tail", 10, 1},
		"the final ACK":      {10240, "{from: h1, action: drop, match: {type: ack}, count: 1}", "ack", 10, 0},
		"a packet and a NAK": {10240, "{from: h0, action: drop, match: {flow: 0, packet: 4}, count: 1}, {from: h1, action: drop, match: {type: nak}, count: 1}", "nak", 10, 6},
		"the only packet":    {1, "{from: h0, action: drop, count: 1}", "tail", 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			o := finish(t, star4+fmt.Sprintf("workload: [{flow: {src: h0, dst: h1, size: %d}}]\nfaults: [%s]", c.size, c.faults), "recovery.timeout=1ms")
			expect(t, "timeouts", fmt.Sprint(o.TimeoutsByCause), "map["+c.cause+":1]")
			expect(t, "resends", o.Retransmissions, c.resent)
			expect(t, "needed resends", o.Retransmissions-o.SpuriousRetransmissions, c.needed)
			expect(t, "verified bytes", o.VerifiedBytes, int64(c.size))
			expectNear(t, "FCT", o.Results[0].FCT.Seconds(), 1.006e-3, 0.003)
		})
	}
}

func TestPSNsWrap(t *testing.T) {
	for scheme, want := range map[string][]roce.PSN{
		"gbn": {0xfffffe, 0xffffff, 0, 1, 2, 0, 1, 2, 3},
		"irn": {0xfffffe, 0xffffff, 0, 1, 2, 0, 3},
		// A commodity NIC repairs one packet, and sends its highest again as a probe.
		"sr": {0xfffffe, 0xffffff, 0, 1, 2, 0, 2, 3},
	} {
		o, frames := watch(t, star4+`
			nic: {first_psn: 0xfffffe}
			workload: [{flow: {src: h0, dst: h1, size: 5KiB, connection: a}}, {flow: {src: h0, dst: h1, size: 1, start: 50us, connection: a}}]
			faults: [{from: h0, action: drop, match: {psn: 0}, count: 1}]`, "recovery="+scheme)
		requireFinished(t, o)
		if got := psnsOf(frames["h0>s0"]); !slices.Equal(got, want) || o.Timeouts != 0 {
			t.Errorf("%s sent %x with %d timeouts, want %x with none", scheme, got, o.Timeouts, want)
		}
	}
}

func TestAQueuePairGivesUpAfterItsRetries(t *testing.T) {
	o, frames := watch(t, star4+`
		recovery: {timeout: 10ms, retries: 7}
		workload: [{flow: {src: h0, dst: h1, size: 100}}, {flow: {src: h0, dst: h1, size: 1MB}}]
		faults: [{from: h0, action: drop, match: {flow: 0}}]`)
	expect(t, "the failure", o.Failures[0], "retry count exceeded")
	expect(t, "the healthy flow", o.Results[1].Status, outcome.Finished)
	expect(t, "transmissions", len(slices.DeleteFunc(frames["h0>s0"], func(f seen) bool { return f.dropped == "" })), 8)
	expectNear(t, "the end", o.Elapsed.Seconds(), 0.080, 0.001)
	expect(t, "frames left", o.Frames.InFlight, 0)
}

func TestAFailedQueuePairFlushesTheFlowsBehind(t *testing.T) {
	o := run(t, star4+`
		workload: [{flow: {src: h0, dst: h1, size: 100, count: 3}}]
		faults: [{from: h0, action: drop, match: {flow: 1}}]`)
	expect(t, "the flow before", o.Results[0].Status, outcome.Finished)
	expect(t, "the flow itself", o.Failures[1], "retry count exceeded")
	expect(t, "the flow behind", strings.HasPrefix(o.Failures[2], "flushed"), true)
}

const thousandFlows = star9 + `
	system: roce-pfc
	switch: {buffer: 1MiB}
	workload:
	`

func thousandFlowIncast() string {
	yaml := thousandFlows
	for sender := 1; sender <= 8; sender++ {
		yaml += strings.Repeat(fmt.Sprintf("  - flow: {src: h%d, dst: h0, size: 8KiB}\n", sender), 125)
	}
	return yaml
}

func TestPFCDropsNothing(t *testing.T) {
	for _, mtu := range []string{"1024", "256", "9000"} {
		o := finish(t, thousandFlowIncast(), "mtu="+mtu)
		expect(t, "bytes", o.VerifiedBytes, 8_192_000)
		expect(t, "drops", o.Drops["buffer"], 0)
		expect(t, "paused at all", o.Pauses > 0, true)
		paused := map[int32]bool{}
		for _, pause := range o.PauseLog {
			paused[pause.Port] = !pause.Resume
		}
		for port, still := range paused {
			expect(t, fmt.Sprint("port ", port, " left paused"), still, false)
		}
	}
}

func TestAPauseIsRenewedBeforeItRunsOut(t *testing.T) {
	o := finish(t, thousandFlowIncast(), "flow_control.pause=2us")
	expect(t, "drops", o.Drops["buffer"], 0)
}

func TestAQueueUnderNS3sPFCTakesHalfOfWhatIsNotReserved(t *testing.T) {
	o := finish(t, thousandFlowIncast(), "flow_control={name: pfc, style: ns3, alpha: 1024, reserve: 8KiB, headroom: 10KB}",
		"switch.alpha=1", "congestion=none", "recovery=irn", "recovery.retries=unlimited")
	var deepest units.Bytes
	for _, port := range o.Ports {
		deepest = max(deepest, port.PeakQueue)
	}
	// Each of the nine ports sets four reserves aside.
	if limit := (units.MiB - 9*4*8*units.KiB) / 2; deepest > limit+units.KiB || deepest < limit-units.KiB {
		t.Errorf("the deepest queue was %v, want %v", deepest, limit)
	}
}

func TestTooLittleHeadroomIsToldBeforeTheRun(t *testing.T) {
	s := load(t, thousandFlowIncast(), "flow_control.headroom=5KB")
	if !slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "may drop frames") }) {
		t.Errorf("warnings: %q", s.Warnings)
	}
	if o := runWith(t, s, engine.Options{}); o.Drops["buffer"] == 0 {
		t.Error("the warning was needless")
	}
	_, err := scenario.Parse("x.yaml", []byte(star9+"system: roce-pfc\nswitch: {buffer: 200KB}"), scenario.Options{})
	if err == nil || !strings.Contains(err.Error(), "raise switch.buffer") {
		t.Errorf("got %v", err)
	}
}

func TestAPauseStopsOneClassOnly(t *testing.T) {
	o := finish(t, star4+`
		system: roce-pfc
		congestion: none
		switch: {buffer: 1MiB}
		workload: [{flow: {src: h0, dst: h1, size: 4MB}}, {flow: {src: h0, dst: h2, size: 1MB, start: 100us, priority: 1}},
		  {flow: {src: h0, dst: h3, size: 1MB, start: 100us}}]
		faults: [{from: s0, to: h1, action: slow, rate: 10Gbps}]`)
	slowdown := func(flow int) float64 { return float64(o.Results[flow].FCT) / float64(o.Results[flow].Ideal) }
	if slowdown(1) > 1.3 || slowdown(2) < 5 {
		t.Errorf("the other class slowed by %.1f, and the victim in the paused class by %.1f", slowdown(1), slowdown(2))
	}
}

func TestADeadlockEndsTheRunAndIsNamed(t *testing.T) {
	yaml := "system: roce-pfc\ncongestion: none\nswitch: {buffer: 300KB}\ntopology:\n  rate: 100Gbps\n  delay: 1us\n  links:\n"
	flows := "workload:\n"
	for i := range 5 {
		yaml += fmt.Sprintf("    - {a: h%d, b: s%d}\n    - {a: s%d, b: s%d}\n", i, i, i, (i+1)%5)
		flows += fmt.Sprintf("  - flow: {src: h%d, dst: h%d, size: 20MB}\n", i, (i+2)%5)
	}
	o := run(t, yaml+flows)
	report := strings.Join(o.Stall, "\n")
	for _, want := range []string{"flow control is in deadlock", "s0>s1 waits for s1>s2", "h0>s0 is stopped by s0", "flow 0 (h0 to h2) waits"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
	expect(t, "drops", o.Drops["buffer"], 0)
}

func TestEndlessRetriesEndAsAStall(t *testing.T) {
	o := run(t, star4+"recovery: {retries: unlimited}\nworkload: [{flow: {src: h0, dst: h1, size: 100}}]\nfaults: [{from: h0, action: drop}]")
	if report := strings.Join(o.Stall, "\n"); !strings.Contains(report, "flow 0 (h0 to h1) waits for h1 to answer packet 0") {
		t.Errorf("the report is %q", report)
	}
}

func TestAnOutageThatEndsIsNoStall(t *testing.T) {
	finish(t, star4+"recovery: {retries: unlimited}\nworkload: [{flow: {src: h0, dst: h1, size: 100}}]\nfaults: [{from: h0, action: down, end: 5s}]")
}

func TestAnUnevenFabricFinishes(t *testing.T) {
	const yaml = `
		topology:
		  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, rate: 100Mbps, fabric_rate: 400Mbps, delay: 1ms}
		  overrides: [{a: "leaf*", b: spine1, delay: 2ms}]
		workload: [{incast: {senders: 7, dst: h0, size: 500KB}}]`
	for _, system := range []string{"roce-lossy", "roce-pfc", "irn", "dcp"} {
		expect(t, system+"'s timeouts", finish(t, yaml, "system="+system).Timeouts, 0)
	}
}

// A fabric this large is one where the event loop looks ahead, at every kind of frame and event.
func TestAFabricOfThousandsOfPortsFinishes(t *testing.T) {
	o := finish(t, `topology: {fat_tree: {k: 12, rate: 100Gbps, delay: 1us}}
system: roce-pfc
workload: [{incast: {senders: 200, dst: h0, size: 50KB}}, {permutation: {size: 5KB, start: 2us}}]
faults: [{from: h1, action: duplicate, probability: 10%}]`)
	expect(t, "bytes", o.VerifiedBytes, 200*50_000+432*5000)
	expect(t, "paused at all", o.Pauses > 0, true)
}

func TestABarrierReleasesItsFlowOnce(t *testing.T) {
	o := finish(t, star4+`
		workload: [{flow: {name: a, src: h0, dst: h1, size: 100KB}}, {flow: {name: b, src: h2, dst: h3, size: 1MB}},
		  {flow: {after: [a, b], src: h1, dst: h2, size: 10KB}}]
		faults: [{from: h1, action: duplicate, match: {flow: 0, type: ack}}]`)
	expect(t, "flows", len(o.Results), 3)
	expect(t, "the start", o.Flows[2].Start, o.Results[1].FCT)
	expect(t, "the FCT", o.Results[2].FCT, o.Results[2].Ideal)
	expect(t, "timeouts", o.Timeouts, 0)
}

func TestStopLeavesAFlowUnfinished(t *testing.T) {
	o := run(t, `
		topology: {star: {hosts: 4, rate: 1Gbps, delay: 1us}}
		stop: 1s
		workload: [{flow: {src: h0, dst: h1, size: 10KB}}, {flow: {src: h2, dst: h3, size: 1000000000000}}]`)
	expect(t, "the short flow", o.Results[0].Status, outcome.Finished)
	expect(t, "the endless flow", o.Results[1].Status, outcome.Unfinished)
	expect(t, "its FCT", o.Results[1].FCT, 0)
	expectNear(t, "its bytes", float64(o.Results[1].Delivered), 125e6*1024/1106, 0.001)
	expect(t, "stopped", o.Stopped && !o.Partial && o.Elapsed == units.Second, true)
}

func TestAFlowOfFiveGigabytes(t *testing.T) {
	o := finish(t, star4+"mtu: 9000\nworkload: [{flow: {src: h0, dst: h1, size: 5000000000}}]")
	expect(t, "packets", o.DataPackets, 555_556)
	expect(t, "bytes", o.VerifiedBytes, 5_000_000_000)
}

func TestMarksAreCountedWhereTheyArrive(t *testing.T) {
	const yaml = star9 + "switch: {ecn: {kmin: 5KiB, kmax: 5KiB}}\n"
	expect(t, "marks of a lone flow", finish(t, yaml+"workload: [{flow: {src: h1, dst: h0, size: 1MB}}]").Marks, 0)
	o := finish(t, yaml+"workload: [{incast: {senders: 8, dst: h0, size: 200KB}}]")
	if o.Marks == 0 || o.Marks != o.MarksReceived || o.CNPs == 0 {
		t.Errorf("%d marks, %d received, %d CNPs", o.Marks, o.MarksReceived, o.CNPs)
	}
}

func TestTheChanceOfAMarkFollowsTheRamp(t *testing.T) {
	// The windows keep the queue at one depth.
	o := finish(t, star4+`
		congestion: none
		recovery: {name: gbn, window: 150KB, ack_every: 1}
		switch: {ecn: {kmin: 100KB, kmax: 400KB, pmax: 50%}}
		workload: [{incast: {senders: 2, dst: h0, size: 5000KiB}}]`)
	var depth units.Bytes
	for _, port := range o.Ports {
		depth = max(depth, port.PeakQueue)
	}
	expectNear(t, "share marked", float64(o.Marks)/10_000, 0.5*float64(depth-100_000)/300_000, 0.08)
}

func TestASendWaitsForItsReceive(t *testing.T) {
	const yaml = star4 + "nic: {receive_delay: 100us, rnr_timer: 4}\nworkload: [{flow: {src: h0, dst: h1, size: 3KB, verb: send}}]"
	for _, system := range []string{"roce-lossy", "irn", "dcp"} {
		// Tries start at about 0, 44, 88 and 132 µs: a round trip and the 40 µs that the NAK asks for.
		o := finish(t, yaml, "system="+system)
		expect(t, system+"'s RNR NAKs", o.NAKs, 3)
		expect(t, system+"'s timeouts", o.Timeouts, 0)
		expect(t, system+"'s failure", run(t, yaml, "system="+system, "nic.rnr_retries=2").Failures[0], "RNR retry count exceeded")
	}
}

func TestAReadResumesAtTheMissingResponse(t *testing.T) {
	for scheme, length := range map[string]uint32{"gbn": 7 * 1024, "sr": 1024, "irn": 1024} {
		o, frames := watch(t, star4+`
			workload: [{flow: {src: h0, dst: h1, size: 10KiB, verb: read}}]
			faults: [{from: h1, action: drop, match: {flow: 0, packet: 3}, count: 1}]`, "recovery="+scheme)
		requireFinished(t, o)
		requests := slices.DeleteFunc(frames["h0>s0"], func(f seen) bool { return f.Opcode != roce.ReadRequest })
		if len(requests) != 2 || requests[1].PSN != 3 || requests[1].RETH.Address != 3*1024 || requests[1].RETH.Length != length || o.Timeouts > 0 {
			t.Errorf("%s: %d timeouts and the requests %+v", scheme, o.Timeouts, requests)
		}
	}
}

func TestAnAttemptPicksOneTransmission(t *testing.T) {
	_, frames := watch(t, leafSpine16+`
		recovery: irn
		workload: [{flow: {src: h0, dst: h5, size: 10KiB}}]
		faults: [{from: h0, action: drop, match: {flow: 0, packet: 3, attempt: 1}}, {to: h5, action: corrupt, match: {flow: 0, packet: 3, attempt: 2}}]`)
	var fates []string
	for _, frame := range frames["leaf1>h5"] {
		if frame.PSN == 3 {
			fates = append(fates, fmt.Sprint(frame.ID, frame.dropped))
		}
	}
	expect(t, "packet 3 at the last link", fmt.Sprint(fates), "[2icrc 3]")
}

func TestRoutingAvoidsAFailedLinkAfterItsDelay(t *testing.T) {
	o, frames := watch(t, leafSpine16+`
		recovery: irn
		congestion: {name: fixed, rate: 10Gbps}
		lb: spray
		workload: [{flow: {src: h0, dst: h5, size: 1MB}}]
		faults: [{from: leaf0, to: spine1, action: down, start: 100us, end: 400us}]`)
	requireFinished(t, o)
	counts := map[string]int{}
	for _, frame := range frames["leaf0>spine1"] {
		switch us := frame.at / units.Microsecond; {
		case frame.dropped != "" && us >= 100 && us <= 202:
			counts["lost"]++
		case frame.dropped == "" && us < 100:
			counts["before"]++
		case frame.dropped == "" && us >= 500:
			counts["after"]++
		default:
			t.Fatalf("a frame at %v, dropped %q", frame.at, frame.dropped)
		}
	}
	expect(t, "phases seen", len(counts), 3)
}

func TestAHostWithTwoLinksUsesBothAndSurvivesOne(t *testing.T) {
	const yaml = `
		topology: {rate: 100Gbps, delay: 1us, links: [{a: h0, b: s0}, {a: h0, b: s1}, {a: h1, b: s0}, {a: h1, b: s1}]}
		workload: [{flow: {src: h0, dst: h1, size: 100KB, queue_pairs: 16}}]`
	_, frames := watch(t, yaml)
	expect(t, "both in use", len(frames["h0>s0"]) > 100 && len(frames["h0>s1"]) > 100, true)
	o := finish(t, yaml+"\nfaults: [{from: s0, to: h1, action: down, start: 10us}]")
	expect(t, "frames lost to the failure", o.Drops["link_down"] > 0, true)
}

func TestQueuePairsShareAHostFairly(t *testing.T) {
	o := finish(t, star9+`
		congestion: none
		workload: [{flow: {src: h0, dst: h1, size: 1MB}}, {flow: {src: h0, dst: h2, size: 1MB}}, {flow: {src: h3, dst: h0, size: 1MB, verb: read}}]`)
	for flow := range 3 {
		expectNear(t, "FCT", o.Results[flow].FCT.Seconds(), 3*1.082e6*8/100e9+4e-6, 0.01)
	}
}

func TestPacedRatesHoldOnASharedLink(t *testing.T) {
	o := finish(t, star9+"congestion: {name: fixed, rate: 23Gbps}\nworkload: [{flow: {src: h0, dst: h1, size: 1000KiB, queue_pairs: 4}}]")
	for _, result := range o.Results {
		expectNear(t, "FCT", result.FCT.Seconds(), 999*1106*8/23e9+4.4e-6, 0.002)
	}
}

func TestAPacedFlowMakesUpForWaitingBehindOtherPackets(t *testing.T) {
	// The two flows have different gaps, so their packets keep meeting.
	o := finish(t, star4+`
		congestion: {name: fixed, rate: 40Gbps}
		workload:
		  - flow: {src: h0, dst: h1, size: 1000KiB}
		  - flow: {src: h0, dst: h2, size: 700, count: 1500}`)
	expectNear(t, "FCT", o.Results[0].FCT.Seconds(), 999*1106*8/40e9+4.2e-6, 0.002)
	expectNear(t, "the last small message's FCT", o.Results[1500].FCT.Seconds(), 1499*798*8/40e9+4.2e-6, 0.002)
}

const mixedLoad = leafSpine16 + `
	lb: spray
	recovery: irn
	workload: [{poisson: {sizes: storage, load: 50%, duration: 200us}}]
	faults: [{action: drop, probability: 0.1%}]`

func TestTheDigestFollowsTheSeedAlone(t *testing.T) {
	digest := finish(t, mixedLoad).Digest
	expect(t, "another run", finish(t, mixedLoad).Digest, digest)
	expect(t, "without series", finish(t, mixedLoad, "series.interval=off").Digest, digest)
	expect(t, "traced", runWith(t, load(t, mixedLoad), engine.Options{TraceFlow: new(3)}).Digest, digest)
	expect(t, "equal with another seed", finish(t, mixedLoad, "seed=2").Digest == digest, false)
	expect(t, "equal with a picosecond more", finish(t, mixedLoad, "nic.latency=1ps").Digest == digest, false)
}

func TestReorderingIsMeasuredInEachDirection(t *testing.T) {
	o := finish(t, leafSpine16+"workload: [{storage: {clients: 4, servers: 2, size: 8KiB, reads: 50%, depth: 8, duration: 100us}}]")
	expect(t, "packets reordered on single paths", o.Reordering.Packets, 0)
	o = finish(t, star4+`
		recovery: irn
		workload: [{flow: {src: h0, dst: h1, size: 10KiB}}]
		faults: [{from: h0, action: delay, by: 300ns, match: {flow: 0, packet: 2}, count: 1}]`)
	expect(t, "reordering", o.Reordering, outcome.Reordering{Packets: 1, MeanDistance: 3, MaxDistance: 3, PeakBuffer: 3 * 1024})
	expect(t, "resends, all spurious", [2]int64{o.Retransmissions, o.SpuriousRetransmissions}, [2]int64{5, 5}) // IRN resends the late packet, and then the four that each later ACK stops at
}

func TestSeriesAreBoundedAndAddUp(t *testing.T) {
	o := finish(t, mixedLoad, "series.interval=1us", "series.samples=2000")
	sent := map[int32]int64{}
	for _, sample := range o.Series.Ports {
		sent[sample.Port] += int64(sample.Sent)
		expect(t, "a sample's offset from the grid", sample.At%o.Series.Interval, 0)
	}
	for port, counters := range o.Ports {
		expect(t, "bytes", sent[int32(port)], counters.Bytes)
	}
	if samples := len(o.Series.Ports) + len(o.Series.Flows); samples > 2400 || samples < 500 {
		t.Errorf("%d samples at an interval of %v", samples, o.Series.Interval)
	}
}

func TestAnInterruptedRunIsPartial(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := load(t, star4+"workload: [{flow: {src: h0, dst: h1, size: 1000GB}}]")
	o, err := engine.Run(ctx, &s.Setup, engine.Options{Datapath: loader.Native, Progress: func(engine.Progress) { cancel() }})
	if err != nil || !o.Partial || o.Results[0].Delivered == 0 || o.Frames.InFlight == 0 {
		t.Fatalf("got %+v, %v", o, err)
	}
}

func TestPacketsCostNoAllocation(t *testing.T) {
	for _, system := range catalog.Systems() {
		allocations := func(size string) float64 {
			s := load(t, leafSpine16+"series: {interval: off}\nworkload: [{incast: {senders: 4, dst: h0, size: "+size+"}}]", "system="+system.Name)
			return testing.AllocsPerRun(1, func() { runWith(t, s, engine.Options{}) })
		}
		// The longer run has 35,000 more packets.
		if short, long := allocations("1MB"), allocations("10MB"); long > short+200 {
			t.Errorf("%s: %.0f allocations for a short run, and %.0f for a long one", system.Name, short, long)
		}
	}
}
