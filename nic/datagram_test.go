package nic

import (
	"testing"

	"github.com/rocelab/rocelab/roce"
)

func TestEachDatagramLeavesAndIsPausedInItsOwnClass(t *testing.T) {
	w := newWirePair(t, func(s *pairSetup) { s.Datagram, s.Class = true, 3 })
	request := w.remote(1, Send, 0, 100)
	for _, class := range []int{5, 0, 1} {
		request.Class = class
		w.post(request)
	}
	for _, class := range []int{5, 3, 1} {
		if w.a.Transmit(0, 0, 1<<class) != nil {
			t.Fatalf("a datagram left while class %d was paused", class)
		}
		if sent := w.a.Transmit(0, 0, ^uint8(1<<class)); sent == nil || sent.DSCP.Class() != class {
			t.Fatalf("no datagram left in class %d", class)
		}
	}
	if request.Class = roce.ControlClass; w.a.qp.PostSend(0, &request) == nil {
		t.Error("the class of CNPs was taken")
	}
}
