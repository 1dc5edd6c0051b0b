package nic

import (
	"testing"

	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func TestAQueuePairThatComesBackToAPortHasOneTurn(t *testing.T) {
	const packets = 20
	config, route := nicWith(t, "gbn", 1).config, map[roce.IPv4]int{}
	config.Ports = []units.Rate{wireRate, wireRate}
	config.Route = func(to roce.IPv4, _ uint64) int { return route[to] }
	n := New(config)
	for _, peer := range []roce.IPv4{2, 3} {
		qp, err := n.CreateQP(QPConfig{Number: uint32(peer)})
		mustNotFail(t, err)
		mustNotFail(t, qp.Connect(Connection{Peer: Peer{Address: peer}, MTU: wireMTU}))
		mustNotFail(t, qp.StartSending(Sending{}))
		mustNotFail(t, qp.PostSend(0, &WorkRequest{Operation: Write, Inline: make([]byte, packets*wireMTU)}))
	}
	for _, port := range []int{1, 0} {
		route[2] = port
		n.Reroute(0)
	}
	turns := 0
	for range packets {
		if n.Transmit(0, 0, 0).QP.Number() == 2 {
			turns++
		}
	}
	if turns != packets/2 {
		t.Errorf("it had %d turns of %d", turns, packets)
	}
}

// stuckSender's deadline never moves.
type stuckSender struct{ recovery.Sender }

func (stuckSender) Deadline() units.Time { return units.Microsecond }

func (stuckSender) OnDeadline(units.Time, recovery.Flight) recovery.Verdict { return recovery.Carry }

func TestADeadlineThatNeverMovesFailsItsQueuePair(t *testing.T) {
	w := newWirePair(t, nil)
	w.a.qp.requester.sender = stuckSender{w.a.qp.requester.sender}
	w.lose = func(*roce.Packet) bool { return true }
	w.post(w.remote(1, Write, 0, 10))
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 1, Status: RetryExceeded})
}
