package congestion_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/units"
)

// timelySender gets ACKs that each end a round.
type timelySender struct {
	sender
	scheme congestion.Scheme
	now    units.Time
	acked  int64
	// gap is the time between its samples.
	gap units.Time
}

func newTimely(t *testing.T, settings string) *timelySender {
	t.Helper()
	made := scheme(t, "timely", settings)
	return &timelySender{sender: sender{made.NewController(line), t}, scheme: made, gap: 10 * ms}
}

func (s *timelySender) take(roundTrip units.Time) {
	s.now, s.acked = s.now+s.gap, s.acked+1
	trailer := make([]byte, s.scheme.Trailer)
	if s.scheme.StampSent != nil {
		s.scheme.StampSent(trailer, s.now-roundTrip)
	}
	s.OnAck(s.now, congestion.Ack{Acked: s.acked, Sent: s.acked, Next: s.acked, RTT: roundTrip, Telemetry: trailer})
}

func (s *timelySender) sample(roundTrip units.Time, wantGbps float64) {
	s.t.Helper()
	s.take(roundTrip)
	s.wantGbps(s.now, wantGbps)
}

func TestEachStyleOfTimelyHasItsOwnDefaults(t *testing.T) {
	for settings, want := range map[string]string{
		"":                    "alpha=0.02 beta=0.8 t_low=0ns t_high=1ms min_rtt=10us rate_ai=100Mbps rate_hai=500Mbps",
		"style=ns3":           "alpha=0.875 beta=0.8 t_low=50us t_high=500us min_rtt=20us",
		"t_low=7us style=ns3": "alpha=0.875 t_low=7us",
	} {
		wantFields(t, "timely", settings, scale, want)
	}
}

func TestTimelyCutsByTheSmoothedGradientAndAtMostByHalf(t *testing.T) {
	s := newTimely(t, "")
	s.sample(20*us, 100)
	// The smoothed difference is 1 µs, then 0.98, then over 10.
	s.sample(70*us, 92)
	s.sample(0, 92)
	s.sample(70*us, 92*(1-0.8*0.098))
	s.sample(900*us, 92*(1-0.8*0.098)/2)
}

func TestTimelyTakesTheHyperStepAfterFiveFallingRoundTrips(t *testing.T) {
	s := newTimely(t, "alpha=1 t_low=50us")
	s.sample(4*ms, 50)
	// A round trip that stays the same starts the count again.
	for i, want := range []float64{50.1, 50.2, 50.3, 50.4, 50.5, 50.6, 50.7} {
		s.sample(900*us-units.Time(i/6)*us, want)
	}
	for i, want := range []float64{50.8, 50.9, 51, 51.5, 52} {
		s.sample(800*us-units.Time(i)*us, want)
	}
	// Below t_low the step is the small one, whatever the gradient.
	s.sample(49*us, 52.1)
	s.sample(49*us+500*ns, 52.2)
}

func TestTimelyWeighsASampleByTheTimeSinceTheLast(t *testing.T) {
	s := newTimely(t, "alpha=1")
	s.sample(2*ms, 60)
	s.gap = rtt / 2
	s.sample(2*ms, 48)
	s.sample(20*us, 48.05)
}

func TestTimelyTakesOneSampleInARoundTrip(t *testing.T) {
	s := newSender(t, "timely", "")
	for i, want := range []float64{60, 60, 60, 36} {
		acked := int64(i + 1)
		s.OnAck(units.Time(acked)*ms, congestion.Ack{Acked: acked, Sent: acked + 2, RTT: 2 * ms})
		s.wantGbps(0, want)
	}
}

func TestTimelyRisesAgainOnAPathThatStaysLonger(t *testing.T) {
	s := newTimely(t, "")
	s.take(10 * us)
	for range 500 {
		s.take(12 * us)
	}
	s.wantGbps(s.now, 100)
}

func TestTimelyOfNS3FollowsTheSmoothedGradientBetweenItsThresholds(t *testing.T) {
	s := newTimely(t, "style=ns3")
	s.sample(100*us, 100)
	// The smoothed difference is 7 µs, then 0.875, then below 0.
	s.sample(108*us, 100*(1-0.8*7/20))
	s.sample(0, 72)
	s.sample(108*us, 72*(1-0.8*0.875/20))
	s.sample(107*us, 69.48+0.1)
	s.sample(400*us, 0.1)
}

func TestTimelyOfNS3IgnoresTheGradientOutsideItsThresholds(t *testing.T) {
	s := newTimely(t, "style=ns3")
	s.sample(2*ms, 100)
	s.sample(ms, 100*(1-0.8*0.5))
	// The sixth increase in a row is the large one, and a cut starts the count again.
	for i, want := range []float64{60.1, 60.2, 60.3, 60.4, 60.5, 61, 61.5} {
		s.sample(units.Time(10+5*i)*us, want)
	}
	s.sample(ms, 36.9)
	s.sample(10*us, 37)
}

func TestTimelyOfNS3SamplesTheTimestampThatEndsEachRound(t *testing.T) {
	ns3 := scheme(t, "timely", "style=ns3")
	s := sender{ns3.NewController(line), t}
	ack := func(sentAt, now units.Time, acked, next int64, wantGbps float64) {
		t.Helper()
		trailer := make([]byte, ns3.Trailer)
		ns3.StampSent(trailer, sentAt)
		s.OnAck(now, congestion.Ack{Acked: acked, Sent: 500, Next: next, Telemetry: trailer})
		s.wantGbps(now, wantGbps)
	}
	ack(0, 100*us, 1, 10, 100)
	ack(10*us, 2*ms, 10, 20, 100)
	// The packets were all sent before, and rounds end all the same.
	ack(ms, 2*ms, 11, 20, 60)
	ack(2*ms, 3*ms, 21, 30, 36)
	// A timestamp that is missing or yet to come is no sample, and ends no round.
	ack(9*ms, 4*ms, 31, 40, 36)
	s.OnAck(4*ms, congestion.Ack{Acked: 32, Sent: 500, Next: 40})
	ack(4*ms, 4*ms+10*us, 33, 40, 36.1)
}
