package nic

import (
	"testing"

	"github.com/rocelab/rocelab/roce"
)

func dcpPair(t *testing.T) *wirePair { return newWirePair(t, func(s *pairSetup) { s.scheme = "dcp" }) }

func TestPlacedMessagesTakeTheirOwnReceivesAndCompleteInOrder(t *testing.T) {
	w := dcpPair(t)
	w.receive(1, w.b.segment(0, 2000))
	w.receive(2)
	w.receive(3, w.b.segment(8000, 3000))
	written := w.remote(2, Write, 4000, 2500)
	written.HasImmediate, written.Immediate = true, 7
	w.post(w.remote(1, Send, 0, 100), written, w.remote(3, Send, 8000, 3000))
	// Nothing of the first message arrives until the others are whole.
	w.loseFirst(roce.SendOnly)
	w.run()
	w.wantCompletions(&w.b,
		Completion{ID: 1, Operation: Receive, Bytes: 100},
		Completion{ID: 2, Operation: ReceiveWrite, Bytes: 2500, HasImmediate: true, Immediate: 7},
		Completion{ID: 3, Operation: Receive, Bytes: 3000})
	for _, part := range [][2]int{{0, 100}, {4000, 6500}, {8000, 11000}} {
		w.wantBytes(w.b.memory[part[0]:part[1]], w.a.memory[part[0]:part[1]])
	}
}

func TestAPlacedMessageIsNotWrittenAgainWhenItsACKIsLost(t *testing.T) {
	w, lost := dcpPair(t), false
	w.lose = func(p *roce.Packet) bool {
		if lost || p.Opcode != roce.Acknowledge {
			return false
		}
		// The program has its data, and uses the memory for something else.
		clear(w.b.memory[:3000])
		lost = true
		return true
	}
	w.post(w.remote(1, Write, 0, 3000))
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Write, Bytes: 3000})
	w.wantBytes(w.b.memory[:3000], make([]byte, 3000))
}

func TestDatagramsAreNotPlacedOrTrimmed(t *testing.T) {
	w := newWirePair(t, func(s *pairSetup) { s.scheme, s.Datagram = "dcp", true })
	request := w.remote(1, Send, 0, 100)
	request.To = Peer{Address: 2, QP: 0x10}
	w.receive(7, w.b.segment(0, 40+100))
	w.post(request)
	w.run()
	w.wantBytes(w.b.memory[40:140], w.a.memory[:100])
	if p := w.seen[0]; p.Placed || p.DSCP.Tag() != roce.Plain {
		t.Errorf("the datagram left as %+v", p)
	}
}
