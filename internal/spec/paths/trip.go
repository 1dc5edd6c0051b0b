package paths

import (
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// Trip is the worst of the shortest paths from one host to another, there and back.
type Trip struct {
	// RTT is the time of a full packet out and its ACK back, with empty queues.
	RTT units.Time
	// Sender and Receiver are the rates of the links at the two ends.
	Sender, Receiver units.Rate
	Switches         int
	// Queueing is how long one byte in each switch queue of one direction delays a packet, in picoseconds.
	Queueing float64
}

func (t Trip) max(u Trip) Trip {
	return Trip{max(t.RTT, u.RTT), max(t.Sender, u.Sender), max(t.Receiver, u.Receiver), max(t.Switches, u.Switches), max(t.Queueing, u.Queueing)}
}

// leg is the rest of a trip, from some node on.
type leg struct {
	Trip
	// queueingBack is Queueing for the way back.
	queueingBack float64
	// last has a bit for each port of the destination that the leg may end at, counted modulo 64.
	last uint64
	// next lists the node's ports towards the destination.
	next []topology.Port
}

// walk finds the legs to one host.
type walk struct {
	*Survey
	to   int
	legs map[int]*leg
}

func (s *Survey) walkTo(host int) *walk { return &walk{s, host, map[int]*leg{host: {}}} }

func (w *walk) from(node int) *leg {
	if known := w.legs[node]; known != nil {
		return known
	}
	g, worst := w.graph, &leg{next: w.routes.AppendNext(nil, node, w.to)}
	for _, port := range worst.next {
		rate, next := g.Link(port).NominalRate(), g.Neighbour(port)
		rest, perByte := *w.from(next), 8*float64(units.Second)/float64(rate)
		rest.RTT, rest.Sender = rest.RTT+w.roundTrip(port), rate
		if g.Nodes[node].Switch {
			rest.Queueing, rest.Switches = rest.Queueing+perByte, rest.Switches+1
		}
		if next == w.to {
			rest.Receiver, rest.last = rate, w.bit(port.Peer())
		} else {
			rest.queueingBack += perByte
		}
		worst.Trip, worst.queueingBack, worst.last = worst.max(rest.Trip), max(worst.queueingBack, rest.queueingBack), worst.last|rest.last
	}
	w.legs[node] = worst
	return worst
}

// journey is a whole trip, with a bit for each port of the two hosts that it may use.
type journey struct {
	Trip
	first, last uint64
}

func (w *walk) journeyFrom(host int) journey {
	whole := w.from(host)
	j := journey{Trip: whole.Trip, last: whole.last}
	// A READ's timer waits for data that comes the other way.
	j.Queueing = max(j.Queueing, whole.queueingBack)
	for _, port := range whole.next {
		j.first |= w.bit(port)
	}
	return j
}
