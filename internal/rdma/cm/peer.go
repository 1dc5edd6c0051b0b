package cm

import (
	"syscall"
	"time"
)

// receive takes a message from the endpoint's own peer. One that does not suit the state is a late copy.
func (e *Endpoint) receive(now time.Duration, in *message) {
	if e.space == Datagram {
		if e.state == requesting && in.kind() == lookupReply {
			e.onLookupReply(now, in)
		}
		return
	}
	switch k := in.kind(); {
	case k == reply:
		e.onReply(in)
	case k == readyToUse && e.state == replying:
		e.establish()
		e.report(Established, 0, nil)
	case k == receipt && (e.state == requesting || e.state == replying):
		e.giveUp = max(e.giveUp, now+4096<<min(in.serviceTimeoutCode(), serviceTimeoutCode))
	case k == rejection && e.state == requesting && in.reason() == reasonNoService && e.awaitsListener(now):
	case k == rejection && e.state >= requesting && e.state <= established:
		e.end(now)
		e.report(Rejected, in.reason(), in.private())
	case k == disconnectRequest && e.state >= replying && e.state <= disconnecting:
		if e.state == replying {
			// The peer's last word was lost, but it did use the connection.
			e.establish()
			e.report(Established, 0, nil)
		}
		fallthrough
	case k == disconnectReply && e.state == disconnecting:
		e.end(now)
		e.report(Disconnected, 0, nil)
	}
}

func (e *Endpoint) onReply(in *message) {
	switch {
	case e.state == requesting:
		e.readReply(in)
		e.state, e.remoteID, e.due = answered, in.senderID(), Never
		e.report(ConnectResponse, 0, in.private())
	case e.state == answered:
		e.manager.send(e.Peer, e.newReceipt(aboutReply)[:])
	case e.last != nil && (e.last.kind() == readyToUse || e.last.kind() == rejection):
		e.repeat()
	}
}

func (e *Endpoint) onLookupReply(now time.Duration, in *message) {
	status := e.readLookupReply(in)
	if status == lookupUnsupported && e.awaitsListener(now) {
		return
	}
	if e.end(now); status != 0 {
		e.report(Unreachable, status, in.private())
	} else {
		e.report(Established, 0, in.private())
	}
}

func (e *Endpoint) onRepeatedRequest() {
	switch {
	case e.state == requested && e.space == Connected:
		e.manager.send(e.Peer, e.newReceipt(aboutRequest)[:])
	case e.last != nil && (e.state == replying || e.state == waiting && !e.wasConnected):
		e.repeat()
	}
}

func (e *Endpoint) expire(now time.Duration) {
	const timedOut = -int(syscall.ETIMEDOUT)
	switch {
	case e.state == waiting:
		e.state, e.due = ended, Never
		if e.manager.forget(e); e.wasConnected {
			e.report(TimeWaitExit, 0, nil)
		}
	case now < e.giveUp:
		e.repeat()
		e.due = now + resendAfter
	case e.state == disconnecting:
		e.end(now)
		e.report(Disconnected, timedOut, nil)
	default:
		e.abandon(now)
		e.report(Unreachable, timedOut, nil)
	}
}
