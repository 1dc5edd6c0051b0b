package cm

import (
	"time"

	"github.com/rocelab/rocelab/roce"
)

// listenerGrace leaves time for a rejection to arrive before the request's sender gives up.
const listenerGrace = patience * 3 / 4

// visit names the connections between this host and a peer that were made to one port.
type visit struct {
	peer    roce.IPv4
	service service
	passive bool
}

func (e *Endpoint) visit() visit {
	if e.passive {
		return visit{e.Peer, service{e.space, e.Port}, true}
	}
	return visit{e.Peer, service{e.space, e.PeerPort}, false}
}

// awaitsListener reports whether a request that found no listener should be repeated instead of failing.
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
