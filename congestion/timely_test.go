package congestion_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/units"
)

func (s sender) sample(roundTrip units.Time, wantGbps float64) {
	s.t.Helper()
	s.OnAck(0, congestion.Ack{RTT: roundTrip})
	s.wantGbps(0, wantGbps)
}

func TestTimelyFollowsTheSmoothedGradientBetweenItsThresholds(t *testing.T) {
	s := newSender(t, "timely", "")
	s.sample(100*us, 100)
	// The smoothed difference is 7 µs, then 0.875, then below 0.
	s.sample(108*us, 100*(1-0.8*7/20))
	s.sample(0, 72)
	s.sample(108*us, 72*(1-0.8*0.875/20))
	s.sample(107*us, 69.48+0.1)
	s.sample(400*us, 0.1)
}

func TestTimelyIgnoresTheGradientOutsideItsThresholds(t *testing.T) {
	s := newSender(t, "timely", "")
	s.sample(2*ms, 100)
	s.sample(ms, 100*(1-0.8*0.5))
	// The sixth increase in a row is the large one, and a cut starts the count again.
	for i, want := range []float64{60.1, 60.2, 60.3, 60.4, 60.5, 61, 61.5} {
		s.sample(units.Time(10+5*i)*us, want)
	}
	s.sample(ms, 36.9)
	s.sample(10*us, 37)
}
