package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// No depth lies on this ramp, so chance has no part.
const narrowRamp = "switch: {ecn: {kmin: 10KB, kmax: 10500B, pmax: 1%}}\n"

func TestEveryPacketAboveKmaxIsMarkedAndNoneUpToKmin(t *testing.T) {
	_, frames := watch(t, roundFunnel+narrowRamp+"workload:\n"+packets(100, "h0", "h1", ""))
	expect(t, "packets", len(frames["s0>h1"]), 100)
	for i, frame := range frames["s0>h1"] {
		// The first finds the link free. Each later one leaves all the rest behind it.
		expect(t, fmt.Sprint("the mark of packet ", i), frame.ECN == roce.CE, i > 0 && 99-i > 10)
	}
}

func TestAClassIsMarkedByItsOwnQueue(t *testing.T) {
	_, frames := watch(t, roundFunnel+narrowRamp+"workload:\n"+packets(100, "h0", "h1", "")+packets(10, "h2", "h1", "priority: 1, start: 500ns"))
	marked := framesWhere(frames["s0>h1"], func(f seen) bool { return f.ECN == roce.CE })
	expect(t, "the classes of the marked packets", classesOf(marked), strings.Repeat("3", 88))
}

func TestDataClassesTakeTurns(t *testing.T) {
	flows := "workload:\n" + packets(4, "h0", "h1", "priority: 1") + packets(4, "h0", "h1", "priority: 2") + packets(4, "h0", "h1", "priority: 4")
	_, frames := watch(t, roundFunnel+flows)
	for _, link := range []string{"h0>s0", "s0>h1"} {
		expect(t, link, classesOf(frames[link]), "124124124124")
	}
}

func TestTheControlClassOvertakesAQueue(t *testing.T) {
	// The ACK for h1 reaches the switch at 4.0055 µs. The burst's packets take its link from 1.005 to 51.005 µs.
	flows := "workload:\n" + packets(1, "h1", "h2", "") + packets(50, "h0", "h1", "")
	for class, leaves := range map[string]units.Time{"control": 5005, "data": 51005} {
		o := finish(t, roundFunnel+flows, "nic.ack_class="+class)
		expect(t, class, o.Results[0].FCT, (leaves+1100)*units.Nanosecond)
	}
}

func TestHeadersKeepTheirWeightToWithinAPacket(t *testing.T) {
	// Seven ports' headers are more than the weight for three lets through, so neither queue runs empty.
	const data, header = 1126.0, 84.0
	const weight = 3 / (data/header - 3)
	_, frames := watch(t, star9+"system: dcp\ncongestion: none\nprotection: {incast: 4, threshold: 20KB}\nstop: 40us\n"+
		"workload: [{incast: {senders: 8, dst: h0, size: 1MB}}]")
	owed := 0.0
	busy := framesWhere(frames["s0>h0"], func(f seen) bool { return f.at > 5*units.Microsecond })
	for _, frame := range busy {
		if frame.Trimmed() {
			owed -= header
		} else {
			owed += weight * data
		}
		if most := weight*data + header; owed > most || owed < -most {
			t.Fatalf("at %v, headers are owed %.0f B", frame.at, owed)
		}
	}
	expect(t, "the port was busy", len(busy) > 1000, true)
}

// A queue takes its nth packet if n is at most alpha times what was free before. One more finds the link free.
func TestALossyQueueTakesItsShareOfTheBufferToTheByte(t *testing.T) {
	flows := "stop: 200us\nworkload:\n" + packets(40, "h0", "h1", "") + packets(40, "h2", "h1", "start: 100us")
	for keys, want := range map[string]units.Bytes{
		"buffer: 29000B": 15, "buffer: 28999B": 14, "buffer: 29000B, alpha: 2": 20, "buffer: 29000B, alpha: 0.5": 10,
	} {
		// The second burst finds the buffer as the first did.
		for flow, result := range run(t, roundFunnel+flows+"switch: {"+keys+"}").Results {
			expect(t, fmt.Sprint(keys, ", burst ", flow), result.Delivered/900, 1+want)
		}
	}
}

func TestASecondClassGetsItsShareOfWhatTheFirstLeft(t *testing.T) {
	// The first holds 15 KB of 29, and the seventh packet of the second finds 8 free.
	o := run(t, roundFunnel+"switch: {buffer: 29KB, jitter: false}\nstop: 100us\nworkload:\n"+
		packets(40, "h0", "h1", "")+packets(40, "h2", "h1", "priority: 1, start: 300ns"))
	expect(t, "packets", o.Results[1].Delivered/900, 7)
}

func TestTheControlClassHasOnlyItsOwnRoom(t *testing.T) {
	// One ACK finds the slow link free, and twenty fit behind it.
	o := run(t, roundFunnel+"switch: {control_buffer: 2KB}\nnic: {ack_class: control}\nrecovery: {ack_every: 1}\nstop: 100us\n"+
		"faults: [{from: s0, to: h0, action: slow, rate: 800Mbps}]\nworkload:\n"+packets(50, "h0", "h2", ""))
	expect(t, "drops", o.Drops["buffer"], 50-21)
}

func TestADepartureMakesRoomForAnArrivalOfTheSameInstant(t *testing.T) {
	// The queue has room for one packet, and h2's keeps it full. Each of h0's then comes just as one leaves.
	o := run(t, roundStar+"switch: {buffer: 12KB, alpha: 0.125}\nworkload:\n"+packets(10, "h0", "h1", "")+packets(1, "h2", "h1", ""))
	expect(t, "drops", o.Drops["buffer"], 0)
	expect(t, "the deepest queue", deepestQueue(o), 1000)
}

func TestJitterHoldsASparseSenderNoLongerThanTheQueueWould(t *testing.T) {
	const every, flight = 100 * units.Microsecond, 2 * units.Microsecond
	o, frames := watch(t, roundStar+"recovery: {name: irn, window: none}\nswitch: {buffer: 20KB}\nstop: 1ms\nworkload:\n"+
		packets(1, "h3", "h1", "count: 10, every: 100us, priority: 1")+packets(1000, "h0", "h1", "")+packets(1000, "h2", "h1", ""))
	held := 0
	for _, frame := range framesWhere(frames["h3>s0"], func(f seen) bool { return f.ID == 1 }) {
		wait := frame.at - flight - units.Time(frame.PSN)*every
		if wait > (8 * units.Gbps).TimeFor(deepestQueue(o)) {
			t.Errorf("packet %d waited %v", frame.PSN, wait)
		}
		if wait > 0 {
			held++
		}
	}
	expect(t, "some were held", held > 0, true)
}

func TestJitterKeepsABurstInOrderAfterARest(t *testing.T) {
	// A burst's first packet may wait for several packets' time, and the others for at most one.
	_, frames := watch(t, roundStar+"recovery: {name: irn, window: none}\nswitch: {buffer: 40KB}\nstop: 500us\nworkload:\n"+
		packets(3, "h3", "h1", "count: 10, every: 50us, priority: 1")+packets(1000, "h0", "h1", "")+packets(1000, "h2", "h1", ""))
	if psns := psnsOf(framesWhere(frames["h3>s0"], func(f seen) bool { return f.ID == 1 })); len(psns) != 30 || !slices.IsSorted(psns) {
		t.Errorf("the switch took the packets as %v", psns)
	}
}

func TestTheSeedDecidesTheJitter(t *testing.T) {
	// No two packets come at one instant, so nothing else is left to chance.
	yaml := roundStar + "switch: {buffer: 20KB}\nstop: 60us\nworkload:\n" + packets(100, "h0", "h1", "") + packets(100, "h2", "h1", "start: 1ns")
	_, one := watch(t, yaml, "seed=1")
	_, other := watch(t, yaml, "seed=2")
	expect(t, "the same times", arrivals(one["h0>s0"]) == arrivals(other["h0>s0"]), false)
}

const pausedBySlowLink = roundStar + "flow_control: {name: pfc, pause: 20us}\nswitch: {buffer: 200KB}\n" +
	"faults: [{from: s0, to: h1, action: slow, rate: 100Mbps}]\nworkload:\n"

func TestAPauseIsRenewedHalfwayAndItsTimeIsCounted(t *testing.T) {
	// 20 µs are 313 quanta of 64 ns.
	const half = 313 * 64 * units.Nanosecond / 2
	o := finish(t, pausedBySlowLink+packets(60, "h0", "h1", ""))
	var paused units.Time
	resumes := 0
	for i, next := range o.PauseLog[1:] {
		pause := o.PauseLog[i]
		if pause.Resume {
			continue
		}
		if paused += next.At - pause.At; next.Resume {
			resumes++
		} else {
			expect(t, "the time to a renewal", next.At-pause.At, half)
		}
	}
	expect(t, "several pauses, each renewed", resumes > 1 && len(o.PauseLog) > 4*resumes, true)
	expect(t, "the time paused", o.Ports[o.PauseLog[0].Port].Paused, paused)
}

func TestEachClassInUseHasItsOwnHeadroom(t *testing.T) {
	// Four ports set aside 14 KB for each class.
	yaml := roundStar + "flow_control: {name: pfc, headroom: 10KB, reserve: 4KB}\nswitch: {buffer: 100KB}\nworkload:\n" + packets(1, "h0", "h1", "")
	load(t, yaml)
	_, err := scenario.Parse("test.yaml", []byte(yaml+packets(1, "h0", "h1", "priority: 1")), scenario.Options{})
	if err == nil || !strings.Contains(err.Error(), "112KB") {
		t.Errorf("with two classes: %v", err)
	}
}
