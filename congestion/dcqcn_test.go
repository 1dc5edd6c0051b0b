package congestion_test

import (
	"math"
	"testing"

	"github.com/rocelab/rocelab/units"
)

func TestDCQCNPresetsHaveThePublishedValues(t *testing.T) {
	fortyGig := scale
	fortyGig.Rate = 40 * units.Gbps
	for _, c := range []struct {
		settings string
		on       units.Scale
		want     string
	}{
		{"", scale, "preset=conweave g=0.00390625 alpha_period=1us decrease_period=4us increase_period=300us byte_counter=none " +
			"fast_recovery=1 rate_ai=40Mbps rate_hai=100Mbps min_rate=100Mbps clamp_target=false"},
		{"preset=hpcc", scale, "g=0.00390625 increase_period=300us byte_counter=none rate_ai=20Mbps rate_hai=200Mbps min_rate=1Gbps"},
		{"preset=firmware", scale, "g=0.0048828125 alpha_period=1us decrease_period=4us increase_period=300us byte_counter=2097088B " +
			"fast_recovery=1 rate_ai=5Mbps rate_hai=50Mbps min_rate=1Mbps clamp_target=false cnp_interval=4us"},
		{"preset=paper", fortyGig, "g=0.00390625 alpha_period=55us decrease_period=0ns increase_period=55us byte_counter=10MB " +
			"fast_recovery=5 rate_ai=40Mbps clamp_target=true cnp_interval=50us"},
		{"rate_ai=7Mbps preset=paper", fortyGig, "rate_ai=7Mbps fast_recovery=5"},
	} {
		wantFields(t, "dcqcn", c.settings, c.on, c.want)
	}
}

func TestDCQCNCutsOnceAtTheEndOfEachPeriodWithACNP(t *testing.T) {
	s := newSender(t, "dcqcn", "g=1/4")
	s.cnp(10 * us)
	s.cnp(11*us + 500*ns)
	s.cnp(11*us + 600*ns)
	s.wantGbps(14*us-1, 100)
	// Alpha starts at 1, and only the second of its four periods has a CNP.
	alpha := (0.75*0.75 + 0.25) * 0.75 * 0.75
	s.wantGbps(14*us, 100*(1-alpha/2))
	s.wantGbps(100*us, 100*(1-alpha/2))
}

func TestDCQCNForgetsAlphaWhileNoCNPComes(t *testing.T) {
	s := newSender(t, "dcqcn", "increase_period=1s")
	s.cnp(0)
	const keep = 255.0 / 256
	first := 100 * (1 - math.Pow(keep, 4)/2)
	s.wantGbps(4*us, first)
	s.cnp(999*us + 500*ns)
	s.wantGbps(ms, first*(1-(math.Pow(keep, 1000)+1-keep)/2))
}

// With g=0, alpha stays 1 and each cut halves the rate.
func TestDCQCNRecoversFastThenAdditivelyThenByHyperSteps(t *testing.T) {
	s := newSender(t, "dcqcn", "g=0 clamp_target=true rate_ai=2Gbps rate_hai=10Gbps")
	s.cnp(0)
	s.cnp(5 * us)
	s.wantGbps(308*us-1, 25)
	// The target is 50, 52, 62 and 72.
	for i, want := range []float64{37.5, 44.75, 53.375, 62.6875} {
		s.wantGbps(308*us+units.Time(i)*300*us, want)
	}
	if rate := s.Rate(units.Second); rate != line {
		t.Errorf("it ends at %v", rate)
	}
}

func TestDCQCNWithoutClampingKeepsItsTargetUntilAnIncrease(t *testing.T) {
	s := newSender(t, "dcqcn", "g=0")
	s.cnp(0)
	s.cnp(5 * us)
	s.wantGbps(308*us, (25+100)/2.0)
	s.cnp(309 * us)
	s.wantGbps(312*us, 31.25)
	s.wantGbps(612*us, (31.25+62.5)/2)
}

func TestThePapersDCQCNCutsAtOnceAndCountsBytes(t *testing.T) {
	s := newSender(t, "dcqcn", "preset=paper fast_recovery=1 rate_ai=2Gbps rate_hai=10Gbps")
	s.cnp(0)
	s.wantGbps(0, 50)
	s.cnp(50 * us)
	s.wantGbps(50*us, 25)
	s.OnSent(51*us, 10*units.MB-1)
	s.wantGbps(51*us, 25)
	// The byte counter alone gives fast recovery to 50, and then only additive steps, to 52 and 54.
	for _, want := range []float64{37.5, 44.75, 49.375} {
		s.OnSent(52*us, 10*units.MB)
		s.wantGbps(52*us, want)
	}
	// The timer adds two more, to 56 and 58. Both counts are then over F, and the target goes to 68.
	s.wantGbps(105*us, 52.6875)
	s.wantGbps(160*us, 55.34375)
	s.wantGbps(215*us, 61.671875)
}

func TestDCQCNsByteCounterIsAnIncreaseLikeItsTimer(t *testing.T) {
	const counter = 32767 * 64
	s := newSender(t, "dcqcn", "preset=firmware g=0 rate_ai=2Gbps rate_hai=10Gbps")
	s.cnp(0)
	s.OnSent(5*us, counter)
	s.wantGbps(5*us, 75)
	// So the next cut takes the target down to 75. It also forgets the bytes counted so far.
	s.OnSent(5*us, counter-1)
	s.cnp(6 * us)
	s.OnSent(9*us, counter-1)
	s.wantGbps(9*us, 37.5)
	// The byte stages start again: fast recovery to 75, then additive steps to 77 and 79.
	s.OnSent(9*us, 1)
	s.wantGbps(9*us, 56.25)
	for _, want := range []float64{66.625, 72.8125} {
		s.OnSent(10*us, counter)
		s.wantGbps(10*us, want)
	}
	// The timer takes the target to 81 and 83. Both counts are then over F, so bytes earn a hyper step too, to 93.
	s.wantGbps(608*us, 79.953125)
	s.OnSent(609*us, counter)
	s.wantGbps(609*us, 86.4765625)
}

func TestDCQCNTakesNoHyperStepUntilItsByteCounterHasFiredToo(t *testing.T) {
	s := newSender(t, "dcqcn", "preset=paper fast_recovery=1 rate_ai=2Gbps rate_hai=10Gbps")
	s.cnp(0)
	s.cnp(0)
	// The target is 50, 52, 54 and 56.
	for i, want := range []float64{37.5, 44.75, 49.375, 52.6875} {
		s.wantGbps(units.Time(i+1)*55*us, want)
	}
}

func TestDCQCNStopsAtItsLowestRate(t *testing.T) {
	s := newSender(t, "dcqcn", "")
	for at := units.Time(0); at < 200*us; at += us {
		s.cnp(at)
	}
	s.wantGbps(200*us, 0.1)
}

func TestADCQCNReceiverSpacesItsCNPs(t *testing.T) {
	receiver := scheme(t, "dcqcn", "preset=paper").NewNotifier()
	for _, step := range []struct {
		at           units.Time
		marked, want bool
	}{{0, false, false}, {us, true, true}, {51*us - 1, true, false}, {51 * us, true, true}, {200 * us, false, false}} {
		if _, sent := receiver.OnData(step.at, 1000, step.marked); sent != step.want {
			t.Errorf("%+v: sent is %v", step, sent)
		}
	}
}
