package engine_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/rocelab/rocelab/units"
)

// A byte takes 80 ps at 100 Gb/s. A data packet takes 82 bytes beyond its payload, and an ACK 86 in all.
const perByte, overhead, ackBytes = 80, 82, 86

func TestALoneFlowTakesTheTimeWorkedOutByHand(t *testing.T) {
	// 1 MB is 976 packets of 1024 bytes and one of 576. The first, with its RETH, is the longest, so it sets
	// the pace at each of the three later links. Then the ACK crosses all four.
	const train = 976*(1024+overhead) + 576 + overhead + 16
	want := units.Time((train+3*(1024+overhead+16)+4*ackBytes)*perByte) + 8*units.Microsecond
	o := finish(t, leafSpine16+"workload: [{flow: {src: h0, dst: h5, size: 1MB}}]")
	expect(t, "FCT", o.Results[0].FCT, want)
	expect(t, "ideal", o.Results[0].Ideal, want)
}

func TestALoneFlowTakesItsIdealTimeOnAnyPath(t *testing.T) {
	const chain = `
		topology:
		  links: [{a: h0, b: s0, rate: 40Gbps, delay: 1us}, {a: s0, b: s1, rate: 7Gbps, delay: 3us},
		    {a: s1, b: s2, rate: 100Gbps, delay: 10ns}, {a: s2, b: h1, rate: 25Gbps, delay: 2us}]
		congestion: none
		switch: {latency: 300ns}
		nic: {latency: 1us}
		`
	for _, verb := range []string{"write", "send", "read"} {
		for _, size := range []int{1, 1023, 1024, 1025, 2048, 3000, 100_001} {
			o := finish(t, chain+fmt.Sprintf("workload: [{flow: {src: h0, dst: h1, size: %d, verb: %s}}]", size, verb))
			expect(t, fmt.Sprint("FCT of a ", verb, " of ", size), o.Results[0].FCT, o.Results[0].Ideal)
		}
	}
}

func TestAQueueWaitsAsMD1Does(t *testing.T) {
	// Many fast links feed one slow link with single packets, so arrivals are Poisson and service is constant.
	const service = (1024 + overhead) * 8 / 10e9
	for _, rho := range []float64{0.5, 0.8} {
		const senders, hostRate = 16, 1600e9
		payloadLoad := rho * 1024 * 8 / service / (senders * hostRate)
		o := finish(t, fmt.Sprintf(`
			topology:
			  star: {hosts: 17, rate: 1600Gbps, delay: 1us}
			  overrides: [{a: h16, b: s0, rate: 10Gbps}]
			congestion: none
			series: {interval: off}
			workload: [{poisson: {hosts: h0-h15, dst: h16, sizes: 1024, verb: send, load: %g, duration: 100ms, draws: independent}}]`, payloadLoad))
		var waited float64
		for _, result := range o.Results {
			waited += (result.FCT - result.Ideal).Seconds()
		}
		got, want := waited/float64(len(o.Results)), rho*service/(2*(1-rho))
		t.Logf("load %.1f: mean wait %.0f ns, theory %.0f ns", rho, got*1e9, want*1e9)
		expectNear(t, "mean wait", got, want, 0.05)
	}
}

// goodput returns the share of the link that a long flow turns into payload, with loss on its first link.
func goodput(t *testing.T, recovery string, loss float64) float64 {
	t.Helper()
	o := run(t, star4+fmt.Sprintf(`
		congestion: none
		stop: 60ms
		series: {interval: off}
		recovery: %s
		workload: [{flow: {src: h0, dst: h1, size: 1GB}}]
		faults: [{from: h0, action: drop, probability: %g}]`, recovery, loss))
	return float64(o.Results[0].Delivered) / 1024 * (1024 + overhead) * perByte / float64(o.Elapsed)
}

func TestGoBackNLosesARoundTripWithEachLoss(t *testing.T) {
	// A loss wastes the packets sent until its NAK is back: itself, the next, and that one's round trip.
	const packet = (1024 + overhead) * perByte
	wasted := math.Ceil(2 + float64(packet+2*ackBytes*perByte+4*units.Microsecond)/packet)
	for _, loss := range []float64{0.002, 0.01, 0.03} {
		// The formula has every loss reported, so the NAK must repeat when a resend is lost as well.
		got, want := goodput(t, "{name: gbn, style: ns3, nak_interval: 4.4us, retries: unlimited}", loss), (1-loss)/(1-loss+wasted*loss)
		t.Logf("loss %g: goodput %.4f, theory %.4f", loss, got, want)
		expectNear(t, "goodput", got, want, 0.02)
	}
}

func TestStandardGoBackNAlsoPaysATimeoutWhenAResendIsLost(t *testing.T) {
	const packet, loss, timeout = (1024 + overhead) * perByte, 0.02, 20 * units.Microsecond
	wasted := math.Ceil(2 + float64(packet+2*ackBytes*perByte+4*units.Microsecond)/packet)
	// With every packet asking for an ACK, the timer starts with the round's first packet.
	perLoss := wasted + loss/(1-loss)*math.Ceil(float64(timeout)/packet)
	got, want := goodput(t, "{name: gbn, ack_every: 1, timeout: 20us}", loss), 1/(1+loss*perLoss)
	t.Logf("loss %g: goodput %.4f, theory %.4f", loss, got, want)
	expectNear(t, "goodput", got, want, 0.03)
}

func TestSelectiveRepeatLosesOnlyWhatWasLost(t *testing.T) {
	for _, loss := range []float64{0.002, 0.01, 0.03} {
		got := goodput(t, "{name: irn, window: none, timeout: 20us}", loss)
		t.Logf("loss %g: goodput %.4f, theory %.4f", loss, got, 1-loss)
		// A lost resend, once in 1/loss² packets, ends in a timeout that resends the other holes too.
		expectNear(t, "goodput", got, 1-loss, 0.0005+10*loss*loss)
	}
}
