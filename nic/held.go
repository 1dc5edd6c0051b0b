package nic

import (
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// heldPacket came past a hole, and waits for its turn to reach memory.
type heldPacket struct {
	roce.Transport
	// stored is the length of a payload that went straight to memory, and so is not here.
	stored int64
}

// heldPackets is what one half of a queue pair keeps out of order.
type heldPackets = ring.Window[recovery.Seq, *heldPacket]

// canHold reports whether there is room for a packet that is so far past the first one missing.
func (n *NIC) canHold(ahead recovery.Seq) bool {
	// The bound is on the whole NIC, so that many queue pairs cannot multiply it.
	const mostHeld = units.GiB
	return ahead < mostKept && n.heldBytes <= mostHeld
}

// hold copies a packet into a buffer that release takes back.
func (n *NIC) hold(t *roce.Transport) *heldPacket {
	var held *heldPacket
	if last := len(n.spare) - 1; last >= 0 {
		held, n.spare = n.spare[last], n.spare[:last]
	} else {
		held = &heldPacket{}
	}
	payload := append(held.Payload[:0], t.Payload...)
	held.Transport = *t
	held.Payload, held.stored = payload, 0
	n.heldBytes += units.Bytes(len(payload))
	return held
}

func (n *NIC) release(held *heldPacket) {
	n.heldBytes -= units.Bytes(len(held.Payload))
	n.spare = append(n.spare, held)
}

func (n *NIC) releaseFrom(packets *heldPackets, first recovery.Seq) {
	for seq := first; seq < packets.Top(); seq++ {
		if held := packets.Get(seq); held != nil {
			n.release(held)
		}
	}
	packets.Clear()
}

func (qp *QP) releaseHeld() {
	if r := qp.responder; r != nil {
		qp.nic.releaseFrom(&r.held, r.expected)
	}
	if r := qp.requester; r != nil && r.fetched != nil {
		qp.nic.releaseFrom(&r.fetched.held, r.flight.Acked)
	}
}
