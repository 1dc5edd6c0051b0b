package nic

import (
	"testing"

	"github.com/rocelab/rocelab/roce"
)

func TestAQueuePairsResponsesAndRequestsTakeTurns(t *testing.T) {
	w := newWirePair(t, nil)
	w.post(w.remote(1, Read, 0, 4*wireMTU))
	w.carry(&w.a, &w.b)
	write := WorkRequest{Operation: Write, Inline: make([]byte, 4*wireMTU), RemoteAddress: bufferAt, RemoteKey: w.a.region.Key()}
	mustNotFail(t, w.b.qp.PostSend(w.now, &write))
	w.carry(&w.b, &w.a)
	w.wantPackets(roce.ReadRequest, roce.WriteFirst, roce.ReadResponseFirst, roce.WriteMiddle, roce.ReadResponseMiddle,
		roce.WriteMiddle, roce.ReadResponseMiddle, roce.WriteLast, roce.ReadResponseLast)
}
