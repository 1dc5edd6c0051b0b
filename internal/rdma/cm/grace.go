package cm

import (
	"time"

	"github.com/rocelab/rocelab/roce"
)

// listenerGrace leaves time for a rejection to arrive before the request's sender gives up.
const listenerGrace = patience * 3 / 4

// visit names the connections between this host and a peer that were made to one port number.
// It leaves the space out, since perftest follows a connection with a datagram lookup at the same number.
type visit struct {
	peer    roce.IPv4
	port    uint16
	passive bool
}

func (e *Endpoint) visit() visit {
	if e.passive {
		return visit{e.Peer, e.Port, true}
	}
	return visit{e.Peer, e.PeerPort, false}
}

// awaitsListener reports whether a request or a lookup that found no listener should be repeated instead of failing.
//
// perftest connects twice to one port, and its server listens for the second time only just as the client
// calls. Hardware is slow enough at making a queue pair for the server to win that race, unless a packet is
// lost. So while an earlier connection to the port stands, the listener gets some time to come back.
func (e *Endpoint) awaitsListener(now time.Duration) bool {
	earlier := e.manager.visits[e.visit()]
	if earlier == nil || earlier.state != replying && earlier.state != established {
		return false
	}
	if earlier.graceEnds == 0 {
		earlier.graceEnds = now + listenerGrace
	}
	return now < earlier.graceEnds
}
