package congestion_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
)

// ackRange acknowledges packets one by one, with ten always in flight.
func (s sender) ackRange(first, last int64, marked bool) {
	for acked := first; acked <= last; acked++ {
		s.OnAck(0, congestion.Ack{Acked: acked, Sent: acked + 9, Marked: marked})
	}
}

func TestDCTCPCutsOnceARoundTripByHalfTheShareMarked(t *testing.T) {
	s := newSender(t, "dctcp", "g=1/2 rate_ai=1Gbps")
	s.ackRange(1, 10, true)
	s.wantGbps(0, 50)
	if window := s.Window(); window != 62_500 {
		t.Errorf("the window is %v at half the rate", window)
	}
	s.ackRange(11, 11, true)
	s.wantGbps(0, 25)
	// Two rounds without a mark each add a step, and halve alpha.
	s.ackRange(12, 31, false)
	s.wantGbps(0, 27)
	s.ackRange(32, 35, true)
	s.wantGbps(0, 27*(1-0.25/2))
	// The round of a cut adds nothing. With four marks in ten, alpha becomes 0.325.
	s.ackRange(36, 41, false)
	s.wantGbps(0, 23.625)
	s.ackRange(42, 42, true)
	s.wantGbps(0, 23.625*(1-0.325/2))
}

func TestDCTCPAddsOnePacketARoundTrip(t *testing.T) {
	s := newSender(t, "dctcp", "")
	s.ackRange(1, 1, true)
	before := s.Window()
	s.ackRange(2, 31, false)
	if grown := s.Window() - before; grown != 3*scale.MTU {
		t.Errorf("the window grew by %v in three round trips", grown)
	}
}

func TestDCTCPHalvesOnceForTheLossesOfAWindowAndAtEachTimeout(t *testing.T) {
	s := newSender(t, "dctcp", "g=1 rate_ai=1Gbps")
	lose := func(sign congestion.LossSign, packet, sent int64, wantGbps float64) {
		t.Helper()
		s.Controller.(congestion.LossListener).OnLoss(0, congestion.Loss{Sign: sign, Packet: packet, Acked: packet, Sent: sent})
		s.wantGbps(0, wantGbps)
	}
	// Alpha is 0 by now, and a loss halves the rate all the same.
	s.ackRange(1, 20, false)
	lose(congestion.Missing, 20, 35, 50)
	// The round that ends within that window adds nothing.
	s.ackRange(21, 34, false)
	lose(congestion.Missing, 34, 44, 50)
	lose(congestion.Missing, 35, 45, 25)
	lose(congestion.TimedOut, 35, 45, 12.5)
	s.ackRange(36, 51, false)
	s.wantGbps(0, 13.5)
}

func TestDCTCPOfNS3DoesNotListenForLoss(t *testing.T) {
	if _, listens := newSender(t, "dctcp", "style=ns3").Controller.(congestion.LossListener); listens {
		t.Error("it listens")
	}
}

func TestDCTCPOfNS3GoesOnCuttingWhileItResends(t *testing.T) {
	for style, want := range map[string]float64{"standard": 50, "ns3": 25} {
		s := newSender(t, "dctcp", "style="+style)
		// All 500 packets have left once, and the sender has gone back.
		s.OnAck(0, congestion.Ack{Acked: 20, Sent: 500, Next: 30, Marked: true})
		s.OnAck(0, congestion.Ack{Acked: 30, Sent: 500, Next: 40, Marked: true})
		s.wantGbps(0, 50)
		for range 29 {
			s.OnAck(0, congestion.Ack{Acked: 30, Sent: 500, Next: 40, Marked: true})
		}
		s.OnAck(0, congestion.Ack{Acked: 31, Sent: 500, Next: 41, Marked: true})
		s.wantGbps(0, want)
	}
}

func TestDCTCPOfNS3TakesANAKForAMarkAndDividesByTheFlight(t *testing.T) {
	s := newSender(t, "dctcp", "style=ns3 g=1 rate_ai=1Gbps")
	s.OnAck(0, congestion.Ack{Acked: 1, Sent: 9, Next: 9})
	s.OnAck(0, congestion.Ack{Acked: 10, Sent: 19, Next: 19})
	// No mark in the first round leaves alpha at 0, so this cut takes nothing.
	s.OnAck(0, congestion.Ack{Acked: 11, Sent: 19, Next: 19, Marked: true})
	s.wantGbps(0, 100)
	// Two marks count against ten packets, though there were only two ACKs.
	s.cnp(0)
	s.OnAck(0, congestion.Ack{Acked: 20, Sent: 29, Next: 20})
	s.wantGbps(0, 100*(1-0.2/2))
	s.OnAck(0, congestion.Ack{Acked: 21, Sent: 29, Next: 25})
	s.wantGbps(0, 91)
}
