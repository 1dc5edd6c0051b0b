package verbs

import (
	"testing"

	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
)

func TestBothEndsOfAConnectionUseOneSourcePort(t *testing.T) {
	n := newNetwork(t)
	sourcePort := func(q *programQP) uint16 {
		card := n.servers[q.host].device.NIC
		must(t, q.served.objects[q.handle].(*queuePair).qp.PostSend(n.now, &nic.WorkRequest{Operation: nic.Write}))
		var p roce.Packet
		must(t, p.Decode(card.Transmit(n.now, 0, 0).Frame))
		return p.SrcPort
	}
	own, peer := connect(n.start(firstHost), n.start(secondHost))
	if ours, theirs := sourcePort(own), sourcePort(peer); ours != theirs {
		t.Errorf("ports %d and %d", ours, theirs)
	}
}
