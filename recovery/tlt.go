package recovery

import (
	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

type tltParams struct {
	Threshold units.Bytes `key:"threshold" min:"1B" doc:"K, the queue depth above which plain packets are dropped. ECN's kmax, and at least one BDP, but no more than half of what one queue can hold."`
	Form      string      `key:"form" of:"auto,rate,window" doc:"rate marks by position, and window keeps one important packet in flight. auto is window for irn and rack."`
	Every     int         `key:"every" none:"never" min:"1" doc:"The rate form also marks one packet in this many."`
	Selective bool        `key:"selective" doc:"The rate form takes a selective resend and its probe for the first and last of a round."`
}

func init() {
	RegisterProtection("tlt", "TLT: the NIC marks a few packets, by position or by an echo's clock, and switches drop the others first.",
		func(scale units.Scale) tltParams {
			return tltParams{Threshold: max(min(max(scale.Kmax, scale.BDP), scale.FullQueue/2), 2*scale.MTU+units.KiB), Form: "auto", Every: 96, Selective: true}
		},
		func(p tltParams, _ units.Scale) (Protection, error) {
			return Protection{
				Threshold: p.Threshold, Check: needsGapReports,
				NewMarker: func() Marker { return &tltRateMarker{params: &p} },
				Clock: func(scheme *Scheme, sender Sender) ClockedSender {
					if sacks := scheme.GapReport == SACKEveryPacket; p.Form == "window" || p.Form == "auto" && sacks {
						return &tltWindowSender{Sender: sender, byPosition: tltRateMarker{params: &p}, sacks: sacks}
					}
					return nil
				},
			}, nil
		})
	catalog.RegisterSystem(catalog.System{Name: "tlt", Protection: "tlt"})
}

type tltRateMarker struct {
	params   *tltParams
	unmarked int
}

func (m *tltRateMarker) Important(p Outgoing) bool {
	m.unmarked++
	important := p.Last || p.Fetch || p.Role == RoundStart || p.RoundEnd || p.Role >= Selective && m.params.Selective ||
		m.params.Every != param.None && m.unmarked >= m.params.Every
	if important {
		m.unmarked = 0
	}
	return important
}

type clockState uint8

const (
	clockIdle    clockState = iota // the last packet of the first window starts the clock
	clockWaiting                   // an important packet is in flight
	clockEchoed                    // the next packet is important
)

// tltWindowSender keeps one important packet in flight. On one path, whatever left before that packet and is
// still missing at its echo was dropped, so it is resent then.
type tltWindowSender struct {
	Sender
	// byPosition marks READs, whose data nothing acknowledges.
	byPosition tltRateMarker
	// sacks says that the receiver answers packets past a hole too.
	sacks bool

	board scoreboard
	state clockState
	// marking says that the packet now leaving is the important one.
	marking   bool
	important copySent
}

func (s *tltWindowSender) Important(p Outgoing) bool {
	if p.Fetch || p.Response {
		return s.byPosition.Important(p)
	}
	// A receiver that is silent past a hole swallows the echo, so there a repair starts the clock again.
	repairs := !s.sacks && (p.Role == RoundStart || p.Role == Selective)
	s.marking = repairs || s.state == clockEchoed || s.state == clockIdle && (p.Stalls || p.Role == Probe)
	return s.marking
}

func (s *tltWindowSender) Next(flight Flight) Turn {
	turn := s.Sender.Next(flight)
	if repair, found := s.board.nextRepair(); found && turn.Seq == flight.Sent {
		return repair
	}
	return turn
}

func (s *tltWindowSender) OnSent(now units.Time, flight Flight, packet Sent) bool {
	s.board.onSent(now, &packet)
	if s.marking {
		s.state, s.marking, s.important = clockWaiting, false, s.board.packets.Get(packet.Seq)
	}
	// A sender takes a resend that it did not ask for only as a probe.
	if packet.Turn.Role == Selective && s.Sender.Next(flight).Seq == flight.Sent {
		packet.Turn.Role = Probe
	}
	return s.Sender.OnSent(now, flight, packet)
}

func (s *tltWindowSender) OnAck(now units.Time, flight Flight, ack Ack) Verdict {
	s.board.onAck(flight, &ack, func(copySent) {})
	s.board.forgetAccounted()
	if s.state == clockEchoed && flight.Acked == flight.Sent {
		s.state = clockIdle
	}
	return s.Sender.OnAck(now, flight, ack)
}

func (s *tltWindowSender) OnEcho() {
	if s.state != clockWaiting {
		return
	}
	if s.state = clockEchoed; s.board.acked == s.board.packets.Top() {
		s.state = clockIdle
	}
	if !s.board.isDelivered(s.important.seq) {
		return
	}
	for packet, found := s.board.overtaken(s.important.serial); found; packet, found = s.board.overtaken(s.important.serial) {
		if s.sacks && !packet.fetch {
			s.board.markLost(packet.seq)
		}
	}
}

func (s *tltWindowSender) Owed() bool {
	return s.state != clockWaiting && !s.board.packets.Get(s.board.acked).fetch
}

// Rewind starts the clock again, since a receiver that is not ready echoes nothing.
func (s *tltWindowSender) Rewind(flight Flight) {
	s.state = clockEchoed
	s.Sender.Rewind(flight)
}
