package nic

import (
	"github.com/rocelab/rocelab/internal/base/random"
)

func (r *requester) startMove() {
	// A receiver that places packets in any order acknowledges only whole messages, so a drain would never end.
	if r.qp.behaviour.Recovery.NewTracker != nil {
		r.qp.changeSourcePort()
		return
	}
	r.moving = true
	r.moveIfDrained()
}

func (qp *QP) changeSourcePort() {
	// An odd step visits every port before it repeats one.
	step := uint16(random.Mix(qp.nic.config.Seed+uint64(qp.number))) | 1
	qp.sourcePort = firstSourcePort | (qp.sourcePort+step)&entropyMask
}

// moveIfDrained waits for the old path to empty, so that the new one cannot overtake it.
func (r *requester) moveIfDrained() {
	if qp := r.qp; r.moving && r.flight.Acked == r.flight.Sent && !qp.responder.hasResponse() {
		qp.changeSourcePort()
	}
	r.moving = r.moving && r.flight.Acked < r.flight.Sent
}
