package importer

import (
	"slices"

	"github.com/rocelab/rocelab/internal/document"
	"github.com/rocelab/rocelab/internal/fault"
)

const (
	eventsKey = "traffic.data-pkt-events"
	// maxEventFaults bounds the events after they are repeated for every message, and "all" for every packet.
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
		events = append(events, e)
	}
	doubtful := false
	for i, e := range events {
		// Lumina's round and a packet's attempt agree unless the loss of an earlier packet begins a round first.
		followsLoss := false
		for j, other := range events {
			isEarlier := other.packet < e.packet || e.packet == everyPacket
			followsLoss = followsLoss || j != i && other.queuePair == e.queuePair && other.action != fault.Mark && isEarlier
		}
		doubtful = doubtful || followsLoss
		if l.addEvent(e, followsLoss); l.err != nil {
			return
		}
	}
	if len(events) > 0 {
		l.applied(eventsKey, "faults: "+counted(len(l.Root.Get("faults").Items), "fault"))
	}
	if doubtful || slices.ContainsFunc(events, func(e event) bool { return e.round > 1 }) {
		l.assume("iter n is the nth time that the packet is sent; Lumina counts a queue pair's rounds, which differs for a packet that is first sent after a round began")
	}
}

// addEvent adds the event's faults for every message of its queue pair.
func (l *lumina) addEvent(e event, followsLoss bool) {
	group, firstFlow := l.groups[0], e.queuePair
	if e.queuePair >= group.count {
		group, firstFlow = l.groups[1], l.messages*group.count+e.queuePair-group.count
	}
	sender := requester
	if group.verb == "read" {
		sender = responder
	}
	add := func(flow int, pairs ...string) {
		l.addFault(mapping(e.at, append([]string{"from", sender, "action", string(e.action), "match.flow", spelled(flow), "match.type", "data"}, pairs...)...))
		if len(l.Root.Get("faults").Items) > maxEventFaults {
			l.fail(e.at.Errorf("the events, repeated for every message, pass the limit of %d faults", maxEventFaults))
		}
	}
	for message := 0; message < l.messages && l.err == nil; message++ {
		switch flow := firstFlow + message*group.count; {
		case e.packet != everyPacket:
			add(flow, "match.packet", spelled(e.packet), "match.attempt", spelled(e.round))
		case e.round == 1 && !followsLoss:
			add(flow, "count", spelled(l.packets))
		default:
			for packet := 0; packet < l.packets && l.err == nil; packet++ {
				add(flow, "match.packet", spelled(packet), "match.attempt", spelled(e.round))
			}
		}
	}
}
