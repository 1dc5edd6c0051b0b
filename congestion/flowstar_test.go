package congestion_test

import (
	"math"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/units"
)

func (s sender) reportRate(at units.Time, rate units.Rate) {
	s.t.Helper()
	if s.OnNotification(at, congestion.Notification{Rate: rate}) != congestion.Stay {
		s.t.Fatal("congestion at the last hop moved the flow")
	}
}

func TestFlowStarClosesTheGapToLineRateInSevenPeriods(t *testing.T) {
	s := newSender(t, "flowstar", "")
	s.reportRate(3*us, 20*units.Gbps)
	before := 1.0
	for i, want := range []float64{0.984, 0.954, 0.894, 0.782, 0.587, 0.293, 0, 0} {
		at := 3*us + units.Time(i+1)*rtt
		if early := (100 - gbps(s.Rate(at-1))) / 80; math.Abs(early-before) > 0.0005 {
			t.Errorf("%.4f of the gap is left just before the end of period %d, want %v", early, i+1, before)
		}
		if left := (100 - gbps(s.Rate(at))) / 80; math.Abs(left-want) > 0.0005 {
			t.Errorf("%.4f of the gap is left after %d periods, want %v", left, i+1, want)
		}
		before = want
	}
}

func TestFlowStarTakesEachReportedRateAndStartsRecoveryAgain(t *testing.T) {
	s := newSender(t, "flowstar", "")
	s.reportRate(0, 10*units.Gbps)
	s.wantGbps(0, 10)
	s.reportRate(55*us, 36*units.Gbps)
	s.wantGbps(65*us-1, 36)
	s.wantGbps(65*us, 37)
	s.reportRate(70*us, 1)
	s.wantGbps(70*us, 0.1)
	s.reportRate(71*us, 400*units.Gbps)
	s.wantGbps(71*us, 100)

	s = newSender(t, "flowstar", "adopt=90%")
	s.reportRate(0, 10*units.Gbps)
	s.wantGbps(0, 9)
}

func TestFabricCongestionMovesAFlowEverLessOftenAndNeverSlowsIt(t *testing.T) {
	movesIn := func(s sender, from, to units.Time) (rounds []int) {
		for at := from; at < to; at += rtt {
			if s.OnNotification(at, congestion.Notification{Fabric: true}) == congestion.Move {
				rounds = append(rounds, int((at-from)/rtt))
			}
			s.wantGbps(at, 100)
		}
		return rounds
	}
	s := newSender(t, "flowstar", "")
	if got := movesIn(s, 0, 400*rtt); !slices.Equal(got, []int{0, 8, 24, 56, 120, 248, 376}) {
		t.Errorf("it moved in the round trips %v", got)
	}
	if got := movesIn(s, 1000*rtt, 1030*rtt); !slices.Equal(got, []int{0, 8, 24}) {
		t.Errorf("after a long peace it moved in the round trips %v", got)
	}
	if got := movesIn(newSender(t, "flowstar", "move_interval=never"), 0, 100*rtt); got != nil {
		t.Errorf("with moves off it moved in the round trips %v", got)
	}
}

func TestAFlowStarReceiverReportsItsRateOnceAPeriodWhileMarked(t *testing.T) {
	for _, c := range []struct {
		gap    units.Time
		marked bool
		want   int
	}{{400 * ns, true, 12}, {3 * us, true, 10}, {40 * us, true, 3}, {400 * ns, false, 0}} {
		receiver, reports := scheme(t, "flowstar", "").NewNotifier(), 0
		for at := ms; at <= ms+12*rtt; at += c.gap {
			if notification, sent := receiver.OnData(at, 1000, c.marked); sent {
				if reports++; notification != (congestion.Notification{Rate: units.Bytes(1000).Per(c.gap)}) {
					t.Errorf("%+v: it reports %+v", c, notification)
				}
			}
		}
		if reports != c.want {
			t.Errorf("%+v: %d reports", c, reports)
		}
	}
}
