package recovery

import (
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/units"
)

type dcpParams struct {
	Timeout  units.Time `key:"timeout" min:"1ns" doc:"The fallback timer: how long the oldest message may stay quiet before it is resent whole."`
	Retries  int        `key:"retries" max:"31" doc:"Timeouts of one message before the queue pair fails."`
	Tracking string     `key:"tracking" of:"counter,bitmap" doc:"How the receiver knows that a message is whole."`
	Messages int        `key:"messages" min:"1" max:"4096" doc:"Open messages per queue pair."`
}

func init() {
	Register("dcp", "DCP's NIC: places packets in any order, and resends those whose trimmed headers come back.",
		func(scale units.Scale) dcpParams {
			return dcpParams{Timeout: defaultTimeout(scale), Retries: defaultRetries, Tracking: "counter", Messages: 8}
		},
		func(p dcpParams, _ units.Scale) (Scheme, error) {
			scheme := Scheme{
				NewSender: func() Sender {
					return &dcpSender{timeout: p.Timeout, retries: retryCounter{limit: p.Retries}, deadline: units.Never}
				},
				NewTracker: func() Tracker { return &bitmapTracker{} },
				Messages:   int64(p.Messages), Timeout: p.Timeout, Retries: p.Retries,
			}
			if p.Tracking == "counter" {
				scheme.NewTracker, scheme.Fragile = func() Tracker { return &counterTracker{} }, true
			}
			return scheme, nil
		})
}

// retryMask is the width of the retry number in the BTH.
const retryMask = 63

type dcpMessage struct {
	start, end Seq
	// The message is being resent whole from cursor, while that is below resendEnd.
	cursor, resendEnd Seq
	// queued counts its live entries in the retransmission queue.
	queued int
	retry  uint8
}

type dcpResend struct {
	seq   Seq
	retry uint8
}

type dcpSender struct {
	timeout  units.Time
	retries  retryCounter
	deadline units.Time
	open     ring.Queue[dcpMessage]
	resends  ring.Queue[dcpResend]
}

func (s *dcpSender) messageOf(seq Seq) *dcpMessage {
	for i := range s.open.Len() {
		if m := s.open.At(i); seq >= m.start && seq < m.end {
			return m
		}
	}
	return nil
}

func (s *dcpSender) Next(flight Flight) Turn {
	// An entry from before a timeout is dropped: the whole message is on its way again, and a second copy
	// of one packet would be counted in place of another.
	for ; s.resends.Len() > 0; s.resends.Skip() {
		resend := s.resends.At(0)
		if m := s.messageOf(resend.seq); m != nil && m.retry == resend.retry {
			return Turn{Seq: resend.seq, Role: Selective, Count: 1, Retry: m.retry}
		}
	}
	turn := Turn{Seq: flight.Sent}
	for i := range s.open.Len() {
		m := s.open.At(i)
		if m.cursor < m.resendEnd {
			turn = roundTurn(m.cursor, m.cursor == m.start, flight)
		}
		if turn.Seq < m.end {
			turn.Retry = m.retry
			break
		}
	}
	return turn
}

func (s *dcpSender) OnSent(now units.Time, flight Flight, packet Sent) bool {
	if packet.Turn.Role == Fresh && packet.Seq == packet.MessageStart {
		s.open.Push(dcpMessage{start: packet.MessageStart, end: packet.MessageEnd})
	}
	m := s.messageOf(packet.Seq)
	switch packet.Turn.Role {
	case Selective:
		s.resends.Skip()
		m.queued--
	case RoundStart, Round:
		m.cursor = packet.End
	}
	if m == s.open.At(0) {
		s.restart(now, flight)
	}
	return false
}

// restart runs the timer only while the oldest message has nothing left to send. A timer that ran from its
// first packet would reset the count of a long or slow message for ever.
func (s *dcpSender) restart(now units.Time, flight Flight) {
	s.deadline = units.Never
	if s.open.Len() == 0 {
		return
	}
	if m := s.open.At(0); m.end <= flight.Sent && m.cursor >= m.resendEnd && m.queued == 0 {
		s.deadline = now + s.timeout
	}
}

func (s *dcpSender) OnAck(now units.Time, flight Flight, ack Ack) Verdict {
	if ack.Progress {
		for s.open.Len() > 0 && s.open.At(0).end <= flight.Acked {
			s.open.Skip()
		}
		s.retries.refill()
		s.restart(now, flight)
	}
	if ack.Kind != Header {
		return Carry
	}
	if m := s.messageOf(ack.Lost); m != nil && m.retry == ack.Retry {
		s.resends.Push(dcpResend{ack.Lost, ack.Retry})
		if m.queued++; m == s.open.At(0) {
			s.deadline = units.Never
		}
	}
	return Carry
}

func (s *dcpSender) resendWhole(m *dcpMessage, flight Flight) {
	m.retry, m.queued = (m.retry+1)&retryMask, 0
	m.cursor, m.resendEnd = m.start, min(m.end, flight.Sent)
	s.deadline = units.Never
}

func (s *dcpSender) Rewind(flight Flight) {
	for i := range s.open.Len() {
		s.resendWhole(s.open.At(i), flight)
	}
}

func (s *dcpSender) Deadline() units.Time { return s.deadline }

func (s *dcpSender) OnDeadline(_ units.Time, flight Flight) Verdict {
	s.resendWhole(s.open.At(0), flight)
	return s.retries.spend(TimedOut)
}
