package importer

import (
	"slices"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/fault"
)

const (
	eventsKey = "traffic.data-pkt-events"
	// maxEventFaults bounds the events after they are repeated for every message.
	maxEventFaults = 4096
	everyPacket    = -1
)

var eventActions = map[string]fault.Action{"drop": fault.Drop, "ecn": fault.Mark, "bit-error": fault.Corrupt}

type event struct {
	at                       document.Position
	queuePair, packet, round int
	action                   fault.Action
}

func (l *lumina) readEvent(node *document.Node) (e event, err error) {
	if l.onlyKeys(node, []string{"qpn", "psn", "type", "iter"}, "qpn", "psn", "type", "iter"); l.err != nil {
		return e, l.err
	}
	queuePairs := 0
	for _, group := range l.groups {
		queuePairs += group.count
	}
	e.at, e.packet = node.Position, everyPacket
	if e.queuePair, err = l.field(node.Get("qpn")).Count("qpn, which counts the queue pairs from 0", queuePairs-1); err != nil {
		return e, err
	}
	if psn := l.field(node.Get("psn")); !psn.Is("all") {
		if e.packet, err = psn.Count("psn, which counts a message's packets from 0", l.packets-1); err != nil {
			return e, err
		}
	}
	if e.round, err = positive(l.field(node.Get("iter")), "iter", 1<<16-1); err != nil {
		return e, err
	}
	kind, err := knownWord(l.field(node.Get("type")), "type", []string{"drop", "ecn", "bit-error"})
	e.action = eventActions[kind]
	return e, err
}

func (l *lumina) translateEvents() {
	list := l.node(eventsKey)
	if list.IsEmpty() {
		return
	}
	if list.Kind != document.List {
		l.fail(list.Errorf("data-pkt-events is a list, and this is %v", list.Kind))
		return
	}
	var events []event
	for _, item := range list.Items {
		e, err := l.readEvent(item)
		if l.fail(err); err != nil {
			return
		}
		if other := slices.IndexFunc(events, e.clashesWith); other >= 0 {
			l.fail(e.at.Errorf("the event on line %d is for the same packet and iter, and Lumina's switch takes only one", events[other].at.Line))
		}
		if l.addEvent(e); l.err != nil {
			return
		}
		events = append(events, e)
	}
	if len(events) > 0 {
		l.applied(eventsKey, "faults: "+counted(len(l.Root.Get("faults").Items), "fault"))
	}
}

func (e event) clashesWith(other event) bool {
	samePacket := e.packet == other.packet || e.packet == everyPacket || other.packet == everyPacket
	return samePacket && e.queuePair == other.queuePair && e.round == other.round && e.action != other.action
}

// addEvent adds the event's fault for every message of its queue pair.
func (l *lumina) addEvent(e event) {
	group, firstFlow := l.groups[0], e.queuePair
	if e.queuePair >= group.count {
		group, firstFlow = l.groups[1], l.messages*group.count+e.queuePair-group.count
	}
	sender := requester
	if group.verb == "read" {
		sender = responder
	}
	for message := 0; message < l.messages && l.err == nil; message++ {
		pairs := []string{"from", sender, "action", string(e.action), "match.flow", spelled(firstFlow + message*group.count), "match.type", "data"}
		if e.packet != everyPacket {
			pairs = append(pairs, "match.packet", spelled(e.packet))
		}
		l.addFault(mapping(e.at, append(pairs, "match.round", spelled(e.round))...))
		if len(l.Root.Get("faults").Items) > maxEventFaults {
			l.fail(e.at.Errorf("the events, repeated for every message, pass the limit of %d faults", maxEventFaults))
		}
	}
}
