package nic

import (
	"slices"
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

const (
	wireMTU   = 1024
	wireRate  = 100_000_000_000
	wireDelay = units.Microsecond
	allRights = LocalWrite | RemoteWrite | RemoteRead | RemoteAtomic
	// bufferAt is the address of each end's registered memory.
	bufferAt, bufferLen = 0x10000, 64 << 10
)

// byteMemory panics on any access out of bounds, which the NIC must have refused.
type byteMemory []byte

func (m byteMemory) ReadAt(p []byte, at int64) (int, error) {
	return copy(p, m[at:][:len(p):len(m)-int(at)]), nil
}
func (m byteMemory) WriteAt(p []byte, at int64) (int, error) {
	return copy(m[at:][:len(p):len(m)-int(at)], p), nil
}

func patterned(length int, salt byte) byteMemory {
	m := make(byteMemory, length)
	for i := range m {
		m[i] = byte(i) ^ byte(i>>8)*31 ^ salt
	}
	return m
}

func mustNotFail(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func nicWith(t testing.TB, scheme string, address roce.IPv4) *NIC {
	t.Helper()
	scale := units.Scale{Rate: wireRate, MTU: wireMTU, RTT: 2 * wireDelay, LoadedRTT: 100 * wireDelay, BDP: 25_000, Buffer: 1 << 20, Switches: 1}
	resending, err := catalog.Resolve[recovery.Scheme](catalog.Recovery, scheme, nil, scale)
	mustNotFail(t, err)
	pacing, err := catalog.Resolve[congestion.Scheme](catalog.Congestion, "none", nil, scale)
	mustNotFail(t, err)
	behaviour := &Behaviour{Recovery: resending.Scheme, Congestion: pacing.Scheme, Charge: func(length, _ int) int { return length }}
	return New(Config{Behaviour: behaviour, Address: address, Ports: []units.Rate{wireRate}, Buffer: func(size int) []byte { return make([]byte, size) }})
}

// wireEnd is a NIC with one queue pair and one region.
type wireEnd struct {
	*NIC
	qp     *QP
	memory byteMemory
	region *Region
}

func (e *wireEnd) segment(offset, length int) Segment {
	return Segment{bufferAt + uint64(offset), uint32(length), e.region.Key()}
}

// wirePair is two NICs back to back. a is usually the requester.
type wirePair struct {
	t    testing.TB
	a, b wireEnd
	now  units.Time
	// seen has every packet sent, and lose decides which never arrive.
	seen []roce.Packet
	lose func(*roce.Packet) bool
}

// pairSetup is what both queue pairs are made from.
type pairSetup struct {
	scheme     string
	protection recovery.Protection
	placement  recovery.Placement
	window     units.Bytes
	credit     *congestion.Credit
	QPConfig
	Connection
	Sending
}

func newWirePair(t testing.TB, change func(*pairSetup)) *wirePair {
	t.Helper()
	// The PSNs wrap within the first message.
	s := pairSetup{
		scheme:     "gbn",
		Connection: Connection{ReceivePSN: 0xfffffe, MTU: wireMTU, Access: allRights, MaxReads: 4, RNRTimer: 1},
		Sending:    Sending{FirstPSN: 0xfffffe, MaxReads: 4, RNRRetries: 2, Timeout: units.Millisecond, Retries: 7},
	}
	if change != nil {
		change(&s)
	}
	w := &wirePair{t: t}
	for i, end := range []*wireEnd{&w.a, &w.b} {
		end.NIC, end.memory = nicWith(t, s.scheme, roce.IPv4(1+i)), patterned(bufferLen, byte(0xff*i))
		end.config.Protection, end.config.Placement, end.config.Window, end.config.Congestion.Credit = s.protection, s.placement, s.window, s.credit
		end.grants.start(&end.config)
		end.region = end.Register(0, end.memory, bufferAt, bufferLen, allRights)
	}
	w.a.qp, w.b.qp = w.connect(&s, 0x10, nil)
	return w
}

// connect adds a queue pair at each end. Only b's takes the shared queue.
func (w *wirePair) connect(s *pairSetup, number uint32, shared *ReceiveQueue) (a, b *QP) {
	w.t.Helper()
	open := func(own, other *wireEnd, shared *ReceiveQueue) *QP {
		config, connection := s.QPConfig, s.Connection
		config.Number, config.Shared, connection.Peer = number, shared, Peer{Address: other.config.Address, QP: number}
		qp, err := own.CreateQP(config)
		mustNotFail(w.t, err)
		mustNotFail(w.t, qp.Connect(connection))
		mustNotFail(w.t, qp.StartSending(s.Sending))
		return qp
	}
	return open(&w.a, &w.b, nil), open(&w.b, &w.a, shared)
}

func (w *wirePair) post(requests ...WorkRequest) {
	w.t.Helper()
	for _, request := range requests {
		mustNotFail(w.t, w.a.qp.PostSend(w.now, &request))
	}
}

func (w *wirePair) receive(id uint64, segments ...Segment) {
	w.t.Helper()
	mustNotFail(w.t, w.b.qp.PostReceive(id, segments))
}

// remote returns a request between a's memory and b's, at the same offset.
func (w *wirePair) remote(id uint64, operation Operation, offset, length int) WorkRequest {
	return WorkRequest{
		ID: id, Operation: operation, Segments: []Segment{w.a.segment(offset, length)},
		RemoteAddress: bufferAt + uint64(offset), RemoteKey: w.b.region.Key(),
	}
}

func framesOf(n *NIC, now units.Time) (frames [][]byte) {
	for t := n.Transmit(now, 0, 0); t != nil; t = n.Transmit(now, 0, 0) {
		frames = append(frames, t.Frame)
	}
	return frames
}

// run lets each end send all that it can, in turn, until nothing is left to happen.
func (w *wirePair) run() {
	w.t.Helper()
	w.runOver(w.carry)
}

func (w *wirePair) runOver(carry func(from, to *wireEnd) int) {
	w.t.Helper()
	for range 100_000 {
		if carry(&w.a, &w.b)+carry(&w.b, &w.a) > 0 {
			continue
		}
		due := min(w.a.Deadline(), w.b.Deadline())
		if due == units.Never {
			return
		}
		w.now = max(w.now, due)
		w.a.Expire(w.now)
		w.b.Expire(w.now)
	}
	w.t.Fatal("the NICs never fell silent")
}

func (w *wirePair) carry(from, to *wireEnd) int {
	frames := framesOf(from.NIC, w.now)
	w.now += wireDelay
	for _, frame := range frames {
		var p roce.Packet
		mustNotFail(w.t, p.Decode(frame))
		if w.seen = append(w.seen, p); w.lose == nil || !w.lose(&p) {
			to.Receive(w.now, frame)
		}
	}
	return len(frames)
}

func (w *wirePair) loseFirst(opcode roce.Opcode) {
	lost := false
	w.lose = func(p *roce.Packet) bool {
		first := !lost && p.Opcode == opcode
		lost = lost || first
		return first
	}
}

func (w *wirePair) wantPackets(want ...roce.Opcode) {
	w.t.Helper()
	var got []roce.Opcode
	for _, p := range w.seen {
		got = append(got, p.Opcode)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("packets %v, want %v", got, want)
	}
}

// wantCompletions takes all completions of a NIC, and compares them without their queue pairs.
func (w *wirePair) wantCompletions(end *wireEnd, want ...Completion) {
	w.t.Helper()
	var got []Completion
	for c, found := end.Poll(); found; c, found = end.Poll() {
		if c.QP = nil; c.Status != Success {
			c.Bytes = 0
		}
		got = append(got, c)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("completions at %v:\n%+v, want\n%+v", end.config.Address, got, want)
	}
}

func (w *wirePair) wantBytes(got, want []byte) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Errorf("wrong bytes in memory: %x…, want %x…", got[:min(len(got), 24)], want[:min(len(want), 24)])
	}
}
