package nic

import (
	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
)

// placedMessage is a message whose packets are stored as they come, in any order.
type placedMessage struct {
	incoming
	whole bool
	// refusedRetry is one more than the retry number that last drew an RNR NAK.
	refusedRetry uint8
}

// placement is the responder's state under a scheme that has a Tracker.
type placement struct {
	// open has the messages from the responder's msn on.
	open ring.Queue[placedMessage]
	// Receives are consumed in the order of the sender's SSNs, so one that is needed early brings those
	// before it here. claimed starts at the SSN firstSSN.
	claimed  ring.Queue[claimedReceive]
	firstSSN uint32
	// stored is the first packet that has not reached memory, if the queue pair is attended.
	stored recovery.Seq
}

type claimedReceive struct {
	receive receiveRequest
	taken   bool
}

// messageIndex returns how far a packet's message is past the oldest open one. It is negative for a finished one.
func (r *responder) messageIndex(p *roce.Packet) int64 {
	return roce.PSN(p.Placement.MSN).Sub(roce.PSN(0).Add(r.msn))
}

// reflect sends a trimmed packet back. The switch could not, since packets name only the receiver's queue pair.
func (r *responder) reflect(p *roce.Packet) Fate {
	if r.tracker == nil || !p.Placed {
		return Invalid
	}
	r.qp.nic.receipt.Seq = r.seqOf(p.PSN)
	if r.messageIndex(p) < 0 {
		r.reply(&recovery.Reply{Kind: recovery.ACK}, nil)
		return Handled
	}
	back := r.qp.begin(p.Opcode, p.PSN, p.DSCP)
	back.BECN, back.Placed, back.Retry, back.Placement.MSN, back.ID = true, true, p.Retry, p.Placement.MSN, p.ID
	r.qp.queueReply(back)
	return Handled
}

func (r *responder) place(p *roce.Packet, seq recovery.Seq) Fate {
	index, op, length := r.messageIndex(p), p.Opcode, int64(p.RETH.Length)
	if op.IsSend() {
		length = int64(p.Placement.Length)
	}
	switch {
	case index < 0:
		// The sender can only be here because the message's ACK was lost or late.
		r.reply(&recovery.Reply{Kind: recovery.ACK}, nil)
		return Duplicate
	case op > roce.WriteOnlyImmediate || index >= r.qp.behaviour.Recovery.Messages || seq < r.expected || length > maxMessage:
		return Invalid
	}
	m := r.openMessage(int(index))
	if !m.open {
		m.open, m.isWrite, m.length = true, op.IsWrite(), length
	} else if m.isWrite != op.IsWrite() || m.length != length {
		return Invalid
	}
	if (op.IsSend() || op.HasImmediate()) && !m.hasReceive && !r.claim(m, p.Placement.SSN) {
		if m.refusedRetry != p.Retry+1 {
			m.refusedRetry = p.Retry + 1
			r.sendRNR()
		}
		return NotReady
	}

	if ahead := seq - r.placed.stored; r.qp.attended && ahead > 0 && !r.qp.nic.canHold(ahead) {
		return Discarded
	}
	take, whole := r.tracker.Count(r.msn+index, seq, p.Retry, int64(r.qp.packetsFor(length)))
	if !take {
		return Duplicate
	}
	if r.qp.attended {
		r.holdPlaced(p, seq)
	} else if syndrome := r.storeAnywhere(m, &p.Transport); !syndrome.IsACK() {
		return r.refuse(syndrome)
	}
	if op.IsLast() {
		m.noteLast(&p.Transport)
	}
	if m.whole = whole; index == 0 {
		return r.finishPlaced()
	}
	return Accepted
}

func (r *responder) openMessage(index int) *placedMessage {
	if r.placed == nil {
		r.placed = &placement{}
	}
	for open := &r.placed.open; open.Len() <= index; {
		m := open.Extend()
		m.open, m.whole, m.hasReceive, m.refusedRetry = false, false, false, 0
	}
	return r.placed.open.At(index)
}

// claim gives the message the receive that its SSN names.
func (r *responder) claim(m *placedMessage, ssn uint32) bool {
	claimed, index := &r.placed.claimed, ssn-r.placed.firstSSN
	if int64(index) >= r.qp.behaviour.Recovery.Messages {
		return false
	}
	for claimed.Len() <= int(index) && r.receives.hasReceive() {
		slot := claimed.Extend()
		slot.taken = !r.receives.take(&slot.receive)
	}
	if claimed.Len() <= int(index) || claimed.At(int(index)).taken {
		return false
	}
	slot := claimed.At(int(index))
	m.receive, slot.receive, slot.taken, m.hasReceive = slot.receive, m.receive, true, true
	for claimed.Len() > 0 && claimed.At(0).taken {
		claimed.Skip()
		r.placed.firstSSN++
	}
	return true
}

func (r *responder) storeAnywhere(m *placedMessage, p *roce.Transport) roce.Syndrome {
	if !m.isWrite {
		return r.scatter(&m.incoming, p.Payload, int64(p.Placement.Offset))
	}
	target, syndrome := r.reach(p.RETH.Address, p.RETH.Key, uint32(len(p.Payload)), RemoteWrite)
	if syndrome.IsACK() && !target.write(p.Payload, 0) {
		return roce.RemoteAccessNAK
	}
	return syndrome
}

// finishPlaced completes the whole messages that have none open before them, and acknowledges them.
func (r *responder) finishPlaced() Fate {
	before := r.msn
	for open := &r.placed.open; open.Len() > 0 && open.At(0).open; open.Skip() {
		m := open.At(0)
		end := r.expected + r.qp.packetsFor(m.length)
		if r.qp.attended {
			if syndrome := r.storeHeld(m); !syndrome.IsACK() {
				return r.refuse(syndrome)
			}
		}
		if !m.whole || r.qp.attended && r.placed.stored < end {
			break
		}
		if r.expected = end; m.hasReceive {
			r.finishReceive(&m.incoming, Success)
		}
		r.tracker.Retire(r.msn, r.expected)
		r.msn++
	}
	if r.msn > before {
		r.reply(&recovery.Reply{Kind: recovery.ACK}, nil)
	}
	return Accepted
}

func (r *responder) flushPlaced() {
	if r.placed == nil {
		return
	}
	for i := range r.placed.open.Len() {
		if m := r.placed.open.At(i); m.hasReceive {
			r.finishReceive(&m.incoming, flushed)
		}
	}
	for i := range r.placed.claimed.Len() {
		if slot := r.placed.claimed.At(i); !slot.taken {
			r.finishReceive(&incoming{receive: slot.receive}, flushed)
		}
	}
	r.placed = nil
}
