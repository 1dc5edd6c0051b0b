package recovery

import (
	"github.com/rocelab/rocelab/internal/ring"
	"github.com/rocelab/rocelab/units"
)

type irnParams struct {
	TimeoutLow units.Time  `key:"timeout_low" none:"never" min:"1ns" doc:"RTO_low, the timeout with few packets in flight. 12 round trips."`
	Timeout    units.Time  `key:"timeout" none:"never" min:"1ns" doc:"RTO_high, the timeout otherwise. 38 round trips."`
	FewPackets int         `key:"few_packets" doc:"The most packets in flight for which timeout_low holds."`
	Window     units.Bytes `key:"window" none:"none" min:"1B" doc:"The cap on unacknowledged payload. One BDP."`
	Retries    int         `key:"retries" none:"unlimited" doc:"Timeouts without progress before the queue pair fails. By default it lasts as long as gbn does."`
	SlowDown   bool        `key:"slow_down" doc:"A packet out of order also counts as a congestion notification."`
	Style      string      `key:"style" of:"paper,ns3" doc:"ns3 is ConWeave's variant, which goes back and resends all that is not SACKed."`
}

func init() {
	Register("irn", "IRN: selective acknowledgements, a window of one BDP, and two short timeouts.",
		func(scale units.Scale) irnParams {
			low := scale.FitTime(100 * units.Microsecond)
			return irnParams{
				TimeoutLow: low, Timeout: scale.FitTime(320 * units.Microsecond), FewPackets: 3,
				Window: scale.BDP, Retries: retriesLasting(low, scale), Style: "paper",
			}
		},
		func(p irnParams, scale units.Scale) (Scheme, error) {
			receiver := &irnReceiver{slowDown: p.SlowDown, ns3: p.Style == "ns3"}
			return Scheme{
				NewSender: func() Sender {
					base := irnBase{params: &p, retries: retryCounter{limit: p.Retries}, deadline: units.Never}
					if receiver.ns3 {
						return &irnNS3Sender{irnBase: base}
					}
					return &irnSender{irnBase: base}
				},
				NewReceiver: func(Holdings) Receiver { return receiver },
				KeepsAhead:  true, Window: packetsIn(p.Window, scale), Timeout: max(p.Timeout, p.TimeoutLow, 0), Retries: p.Retries,
			}, nil
		})
}

// irnBase is what the paper's sender and ns-3's have in common.
type irnBase struct {
	params     *irnParams
	retries    retryCounter
	deadline   units.Time
	sacked     ring.Window[Seq, bool]
	recovering bool
	// recoverAt is the first packet that was still unsent when recovery began.
	recoverAt Seq
}

func (s *irnBase) Deadline() units.Time { return s.deadline }

func (s *irnBase) arm(now units.Time, inFlight Seq) {
	if s.deadline = after(now, s.params.Timeout); inFlight <= Seq(s.params.FewPackets) {
		s.deadline = after(now, s.params.TimeoutLow)
	}
}

func (s *irnBase) record(flight Flight, ack *Ack) {
	if ack.Progress {
		s.retries.refill()
		s.sacked.Advance(flight.Acked)
	}
	if ack.Selective {
		s.sacked.Set(ack.Received, true)
	}
	if flight.Acked >= s.recoverAt {
		s.recovering = false
	}
}

type irnSender struct {
	irnBase
	// startedAt is when the timer last started. Which timeout applies changes with the flight.
	startedAt units.Time
	// cursor passes each hole once in a recovery.
	cursor Seq
	// headDue says that the packet at the cumulative ACK is lost even if no later one is SACKed.
	headDue, timedOut bool
}

func (s *irnSender) Next(flight Flight) Turn {
	if !s.recovering {
		return Turn{Seq: flight.Sent}
	}
	s.cursor = max(s.cursor, flight.Acked)
	if s.headDue && s.cursor == flight.Acked {
		return Turn{Seq: s.cursor, Role: Selective, Count: 1}
	}
	for s.sacked.Get(s.cursor) {
		s.cursor++
	}
	if s.cursor >= s.sacked.Top() {
		return Turn{Seq: flight.Sent}
	}
	return Turn{Seq: s.cursor, Role: Selective, Count: int64(s.sacked.Top() - s.cursor)}
}

func (s *irnSender) OnSent(now units.Time, flight Flight, packet Sent) bool {
	if packet.Turn.Role == Selective {
		s.cursor, s.headDue = packet.End, false
	}
	if packet.Seq == flight.Acked {
		s.startedAt = now
	}
	s.rearm(flight)
	return true
}

func (s *irnSender) rearm(flight Flight) {
	s.arm(s.startedAt, flight.Sent-flight.Acked)
	if flight.Acked == flight.Sent || s.recovering && s.headDue {
		s.deadline = units.Never
	}
}

func (s *irnSender) OnAck(now units.Time, flight Flight, ack Ack) Verdict {
	s.record(flight, &ack)
	if ack.Progress {
		// After a timeout nothing old is still in flight, so an ACK that stops short shows the next loss.
		s.startedAt, s.headDue = now, s.timedOut && s.cursor <= flight.Acked
	}
	if ack.Kind == NAK && !s.recovering {
		s.recover(flight, false)
		s.headDue = ack.Lost == flight.Acked
	}
	s.rearm(flight)
	return Carry
}

func (s *irnSender) recover(flight Flight, timedOut bool) {
	s.recovering, s.recoverAt, s.cursor, s.headDue, s.timedOut = true, flight.Sent, flight.Acked, true, timedOut
	s.deadline = units.Never
}

func (s *irnSender) Rewind(flight Flight) { s.recover(flight, true) }

func (s *irnSender) OnDeadline(_ units.Time, flight Flight) Verdict {
	s.recover(flight, true)
	return s.retries.spend(TimedOut)
}

// irnReceiver answers every packet, and has no state of its own.
type irnReceiver struct{ slowDown, ns3 bool }

func (r *irnReceiver) OnPacket(_ units.Time, packet Arrival) Reply {
	switch {
	case packet.Order == Ahead || packet.Order == AheadAgain:
		return Reply{Kind: NAK, Selective: true, Received: packet.Seq, Congested: r.slowDown}
	case r.ns3 && packet.Holding:
		return Reply{Kind: NAK, Selective: true, Received: packet.Seq}
	}
	return Reply{Kind: ACK}
}
