package nic

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

const (
	fuzzMTU = 16
	// A script's step is a byte of flags, a length, and a UDP payload without its ICRC.
	stepTrimmed, stepMarked, stepWait, stepRaw, stepQuiet = 1, 2, 4, 8, 16
)

// fuzzedPair has work of every kind posted at both ends, and a region at b that no packet may reach.
// An extended pair uses the headers and frames that the standard lacks.
func fuzzedPair(t testing.TB, scheme string, extended bool) (w *wirePair, private byteMemory) {
	var setup *pairSetup
	w = newWirePair(t, func(s *pairSetup) {
		if s.scheme, s.MTU, s.ForProgram, setup = scheme, fuzzMTU, !extended, s; extended {
			s.placement, s.window, s.credit = recovery.Direct, 2*fuzzMTU, notedCredit(fuzzMTU)
		}
	})
	private = make(byteMemory, 256)
	w.b.Register(1, private, bufferAt, 256, allRights)
	w.b.Register(0, private, bufferAt, 256, LocalWrite)
	setup.Datagram = true
	a, b := w.connect(setup, 0x11, nil)
	mustNotFail(t, a.PostSend(0, &WorkRequest{Operation: Send, Inline: []byte{1}, To: Peer{Address: 2, QP: 0x11}}))
	mustNotFail(t, b.PostReceive(1<<40, []Segment{w.b.segment(0, 50)}))
	for i, end := range []*wireEnd{&w.a, &w.b} {
		for id, operation := range []Operation{Write, Send, Read, FetchAdd, Send, Read, Write, CompareSwap} {
			request := w.remote(uint64(id), operation, 64*id, 40)
			if request.HasImmediate = id == 6; operation > Read {
				request.Segments[0].Length = 8
			}
			mustNotFail(t, end.qp.PostSend(0, &request))
			if id < 2+i {
				mustNotFail(t, end.qp.PostReceive(100+uint64(id), []Segment{end.segment(1024, 64)}))
			}
		}
	}
	return w, private
}

// fuzzedFrame puts valid lower headers and a valid ICRC around a UDP payload, as a peer on the link could.
func fuzzedFrame(flags byte, transport []byte) []byte {
	const udp = 42
	p := roce.Packet{Src: 1, Dst: 2, ECN: roce.ECN(flags>>1&1 + 2)}
	if flags&stepTrimmed != 0 {
		p.DSCP = roce.NewDSCP(roce.TrimmedClass, roce.Trimmed)
	}
	frame := make([]byte, 512)
	p.Encode(frame)
	frame = slices.Concat(frame[:udp], transport, make([]byte, 4))
	binary.BigEndian.PutUint16(frame[16:], uint16(len(frame)-14))
	binary.BigEndian.PutUint16(frame[38:], uint16(len(frame)-34))
	if flags&stepRaw != 0 {
		return slices.Clone(transport)
	}
	if p.Decode(frame) != nil {
		return frame
	}
	sealed := make([]byte, 512)
	return sealed[:p.Encode(sealed)]
}

// FuzzReceive plays a peer that sends anything. The NIC must not panic, reach memory that the peer has no
// right to, send a damaged frame, or lose or repeat a completion.
func FuzzReceive(f *testing.F) {
	schemes := catalog.Names(catalog.Recovery)
	for _, scheme := range schemes {
		for i, lost := range []int{-1, 1, 7, 20, -1, 9} {
			w, _ := fuzzedPair(f, scheme, i >= 4)
			w.lose = func(*roce.Packet) bool { return len(w.seen) == lost }
			w.run()
			var script []byte
			for _, p := range w.seen {
				if frame := make([]byte, 512); p.Dst == 2 {
					p.Encode(frame)
					transport := frame[42 : 14+binary.BigEndian.Uint16(frame[16:])-4]
					script = append(append(script, 0, byte(len(transport))), transport...)
				}
			}
			f.Add(scheme, i >= 4, script)
		}
	}
	f.Fuzz(func(t *testing.T, scheme string, extended bool, script []byte) {
		if !slices.Contains(schemes, scheme) {
			scheme = schemes[len(scheme)%len(schemes)]
		}
		w, private := fuzzedPair(t, scheme, extended)
		b, posted := &w.b, w.b.qp.requester.queue.Len()+w.b.qp.Receives().posted.Len()
		for flags := byte(0); len(script) >= 2; {
			for i := 0; i < 200 && flags&stepQuiet == 0; i++ {
				if sent := b.Transmit(w.now, 0, 0); sent == nil {
					break
				} else if sent.DSCP.Class() != roce.TrimmedClass && !roce.CheckICRC(sent.Frame) {
					t.Fatalf("it sent %x", sent.Frame)
				}
			}
			transport := script[2:min(len(script), 2+int(script[1]))]
			flags, script = script[0], script[2+len(transport):]
			if w.now += units.Nanosecond; flags&stepWait != 0 && b.Deadline() != units.Never {
				w.now = max(w.now, b.Deadline())
				b.Expire(w.now)
			}
			b.Receive(w.now, fuzzedFrame(flags, transport))
		}
		b.qp.Fail()
		completed := map[uint64]bool{}
		for c, found := b.Poll(); found; c, found = b.Poll() {
			if c.QP == b.qp && c.Operation != Failure {
				if completed[c.ID] {
					t.Errorf("work %d completed twice", c.ID)
				}
				completed[c.ID] = true
			}
		}
		if len(completed) != posted || b.heldBytes != 0 {
			t.Errorf("%d of %d requests completed, and %d bytes are still held", len(completed), posted, b.heldBytes)
		}
		if !bytes.Equal(private, make([]byte, len(private))) {
			t.Error("the peer wrote to memory that is not open to it")
		}
	})
}
