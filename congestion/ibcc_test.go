package congestion_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
)

// A packet takes 86.56 ns, so entry i of this table is a gap of i² packets.
const squares = "ccti_limit=4 max_delay=1384.96ns ccti_timer=100us "

func TestEachBECNMovesDownTheTableAndTheTimerBackUp(t *testing.T) {
	s := newSender(t, "ibcc", squares)
	s.wantGbps(0, 100)
	for _, want := range []float64{100.0 / 2, 100.0 / 5, 100.0 / 10, 100.0 / 17, 100.0 / 17} {
		s.cnp(30 * us)
		s.wantGbps(30*us, want)
	}
	// The timer runs freely: a BECN does not restart it.
	s.wantGbps(100*us-1, 100.0/17)
	s.wantGbps(100*us, 100.0/10)
	s.cnp(399 * us)
	s.wantGbps(399*us, 100.0/5)
	s.wantGbps(400*us, 100.0/2)
	s.wantGbps(10*ms, 100)
}

func TestTheTablesIndexKeepsItsStepAndItsFloor(t *testing.T) {
	s := newSender(t, "ibcc", squares+"ccti_increase=2 ccti_min=1")
	s.wantGbps(0, 100.0/2)
	s.cnp(us)
	s.wantGbps(us, 100.0/10)
	s.wantGbps(10*ms, 100.0/2)
}

func TestInfiniBandsSettingsReachTheSwitches(t *testing.T) {
	for settings, want := range map[string]congestion.LaneMarking{
		"":            {Share: 1.0 / 16, Chance: 1.0 / 11, MinLength: 512},
		"threshold=0": {Share: 1, MinLength: 512},
		"threshold=8 marking_rate=0 packet_size=0 victim_mask=all": {Share: 0.5, Chance: 1, Victims: true},
	} {
		if got := *scheme(t, "ibcc", settings).LaneMarking; got != want {
			t.Errorf("%q gives %+v, want %+v", settings, got, want)
		}
	}
}
