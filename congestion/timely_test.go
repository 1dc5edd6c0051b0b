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
