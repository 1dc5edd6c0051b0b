package nic

import (
	"bytes"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/roce"
)

type lentMemory struct{ byteMemory }

func (m lentMemory) Lend(offset int64, length int) []byte { return m.byteMemory[offset:][:length] }

// borrowingPair has posted work with packets of every size, one of which straddles two segments.
func borrowingPair(t *testing.T, scheme string, borrow bool) *wirePair {
	t.Helper()
	w := newWirePair(t, func(s *pairSetup) { s.scheme = scheme })
	for _, end := range []*wireEnd{&w.a, &w.b} {
		end.config.Borrow, end.blankTrailer = borrow, []byte{1, 2, 3}
		end.region = end.Register(0, lentMemory{end.memory}, bufferAt, bufferLen, allRights)
	}
	split := w.remote(4, Write, 20_000, 3000)
	split.Segments = []Segment{w.a.segment(20_000, 1500), w.a.segment(21_500, 1500)}
	w.receive(1, w.b.segment(4000, 1100))
	w.post(w.remote(1, Write, 0, 2001), w.remote(2, Send, 4000, 1100), w.remote(3, Read, 8000, 3003), split)
	return w
}

func TestBorrowingChangesOnlyWhereThePayloadIs(t *testing.T) {
	for _, scheme := range []string{"gbn", "dcp"} {
		var sent [2][]Transmission
		var memories [2][]byte
		for i, borrow := range []bool{false, true} {
			w := borrowingPair(t, scheme, borrow)
			w.runOver(func(from, to *wireEnd) (frames int) {
				for next := from.Transmit(w.now, 0, 0); next != nil; next = from.Transmit(w.now, 0, 0) {
					sent[i], frames = append(sent[i], *next), frames+1
					to.ReceiveBorrowed(w.now, next.Frame, next.Borrowed)
				}
				return frames
			})
			memories[i] = slices.Concat(w.a.memory, w.b.memory)
		}
		if len(sent[0]) != len(sent[1]) || !bytes.Equal(memories[0], memories[1]) {
			t.Fatalf("%s: %d frames against %d, or other bytes in memory", scheme, len(sent[0]), len(sent[1]))
		}
		borrowed := 0
		for i, lean := range sent[1] {
			var p roce.Packet
			mustNotFail(t, p.DecodeHead(lean.Frame, lean.Borrowed))
			whole := make([]byte, 2*wireMTU)
			if !bytes.Equal(whole[:p.Encode(whole)], sent[0][i].Frame) || lean.Charge != sent[0][i].Charge {
				t.Errorf("%s: frame %d, a %v, differs", scheme, i, p.Opcode)
			}
			if start := p.HeaderLen() + roce.HeadPayload; lean.Borrowed != nil {
				if borrowed++; !bytes.Equal(lean.Frame, slices.Concat(sent[0][i].Frame[:start], p.Trailer)) {
					t.Errorf("%s: frame %d has the head %x", scheme, i, lean.Frame)
				}
			}
		}
		// Of ten data packets, one is short and one straddles.
		if borrowed != 8 {
			t.Errorf("%s: %d packets borrowed", scheme, borrowed)
		}
	}
}
