package traffic

import (
	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/roce"
)

// Counter is a number that a scheme adds to a run's summary. It is the sum over all nodes.
type Counter struct {
	// Name is its key under "counters".
	Name string
	// Of, if set, chooses the packets that the fabric counts for it. Otherwise modules add to it, by Node.Counter.
	Of func(Event) bool
}

// NewCounter returns a counter that expect lines and sweeps can name. It is meant for a package's variables, and panics
// unless the name is of lower-case letters, digits, _ and dots.
func NewCounter(name, doc string) Counter {
	catalog.RegisterCounter(name, doc)
	return Counter{Name: name}
}

// Event is something that happens to a RoCE packet.
type Event struct {
	Kind EventKind
	// Tag is the packet's after the event.
	Tag roce.Tag
	// Reply says that the packet is an ACK, a NAK, a CNP or the like.
	Reply bool
}

// EventKind is what happened.
type EventKind uint8

// The kinds of event.
const (
	Sent     EventKind = iota // by a NIC
	Retagged                  // by a switch's pipeline
	Refused                   // by a full buffer
	Lost                      // in any other way
)
