package nic

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func programPair(t *testing.T, scheme string) *wirePair {
	t.Helper()
	return newWirePair(t, func(s *pairSetup) { s.scheme, s.ForProgram, s.Retries = scheme, true, 1000 })
}

// trim does what a switch does to a packet that it has no room for.
func trim(t testing.TB, frame []byte) []byte {
	t.Helper()
	var p roce.Packet
	mustNotFail(t, p.Decode(frame))
	p.DSCP, p.Payload = roce.NewDSCP(roce.Classes-1, roce.Trimmed), nil
	header := make([]byte, roce.MaxOverhead)
	return header[:p.Encode(header)]
}

// roughWire loses, trims and reorders the frames of a wirePair.
type roughWire struct {
	*wirePair
	random *rand.Rand
	// late has the frames that each end will get in a later turn.
	late map[*wireEnd][][]byte
}

func (w *roughWire) carry(from, to *wireEnd) int {
	frames := append(framesOf(from.NIC, w.now), w.late[to]...)
	w.now, w.late[to] = w.now+wireDelay, nil
	for _, frame := range frames {
		var p roce.Packet
		mustNotFail(w.t, p.Decode(frame))
		switch chance := w.random.IntN(100); {
		case chance < 4:
		case chance < 20:
			w.late[to] = append(w.late[to], frame)
		case chance < 35 && p.DSCP.Tag() == roce.Trimmable:
			to.Receive(w.now, trim(w.t, frame))
		default:
			to.Receive(w.now, frame)
		}
	}
	return len(frames)
}

// journal is memory that lists every byte written to it, in order.
type journal struct {
	byteMemory
	writes []byteWritten
}

type byteWritten struct {
	at    int
	value byte
}

func (j *journal) WriteAt(p []byte, at int64) (int, error) {
	for i, value := range p {
		j.writes = append(j.writes, byteWritten{int(at) + i, value})
	}
	return j.byteMemory.WriteAt(p, at)
}

func (j *journal) put(p []byte, at int) { _, _ = j.WriteAt(p, int64(at)) }

func watch(end *wireEnd) (got, want *journal) {
	got = &journal{byteMemory: end.memory}
	end.region = end.Register(0, got, bufferAt, bufferLen, allRights)
	return got, &journal{byteMemory: slices.Clone(end.memory)}
}

// Both memories must see the very writes, in the very order, that doing one request after another gives.
func TestAProgramsWorkTakesEffectInOrder(t *testing.T) {
	const requests, room, sources = 16, 4000, 32 << 10
	for _, scheme := range catalog.Names(catalog.Recovery) {
		t.Run(scheme, func(t *testing.T) {
			for seed := range uint64(180) {
				random := rand.New(rand.NewPCG(seed, 0))
				w := roughWire{newWirePair(t, func(s *pairSetup) {
					s.scheme, s.ForProgram, s.Retries = scheme, true, 1000
					s.placement, s.window = recovery.Placement(seed%3), units.Bytes(seed%2*2000)
				}), random, map[*wireEnd][][]byte{}}
				gotA, wantA := watch(&w.a)
				gotB, wantB := watch(&w.b)
				operations := []Operation{Write, Send, Read, FetchAdd, CompareSwap}
				var sent, received []Completion
				reading := false
				for id := range uint64(requests) {
					op, length := operations[random.IntN(len(operations))], random.IntN(room)
					local, remote := 8*random.IntN(8), 8*random.IntN(8)
					if !op.fetches() {
						local = sources + random.IntN(room)
					} else if op != Read {
						length = 8
					}
					request := w.remote(id, op, remote, length)
					request.Segments[0] = w.a.segment(local, length)
					// The standard lets later work change what a READ returns, unless that work is fenced.
					request.Fence, reading = reading && op != Read, op == Read
					word := binary.NativeEndian.Uint64(wantB.byteMemory[remote:])
					switch op {
					case Read:
						wantA.put(wantB.byteMemory[remote:][:length], local)
					case FetchAdd, CompareSwap:
						request.Compare, request.SwapOrAdd = word, random.Uint64()
						wantA.put(wantB.byteMemory[remote:][:8], local)
						wantB.put(binary.NativeEndian.AppendUint64(nil, map[Operation]uint64{FetchAdd: word}[op]+request.SwapOrAdd), remote)
					default:
						wantB.put(wantA.byteMemory[local:][:length], remote)
						if request.HasImmediate = random.IntN(2) == 0; op == Send || request.HasImmediate {
							w.receive(id, w.b.segment(remote, length))
							kind := map[Operation]Operation{Send: Receive, Write: ReceiveWrite}[op]
							received = append(received, Completion{ID: id, Operation: kind, Bytes: int64(length), HasImmediate: request.HasImmediate})
						}
					}
					w.post(request)
					sent = append(sent, Completion{ID: id, Operation: op, Bytes: int64(length)})
				}
				w.runOver(w.carry)
				w.wantCompletions(&w.a, sent...)
				w.wantCompletions(&w.b, received...)
				if a, b := slices.Equal(gotA.writes, wantA.writes), slices.Equal(gotB.writes, wantB.writes); !a || !b || t.Failed() {
					t.Fatalf("seed %d: in order at the requester: %v, and at the responder: %v", seed, a, b)
				}
				if held := w.a.heldBytes + w.b.heldBytes; held != 0 {
					t.Fatalf("seed %d: %v are still held", seed, held)
				}
			}
		})
	}
}

func TestAFlagThatIsReadFirstIsNoNewerThanItsData(t *testing.T) {
	const flagAt, dataAt = 0, 8
	for _, scheme := range []string{"gbn", "sr", "irn", "rack", "dlbf", "dcp"} {
		// With the longer gap, more responses follow the flag's than a responder remembers.
		for _, gap := range []int{0, rememberedResponses + 1} {
			w, lost := newWirePair(t, func(s *pairSetup) { s.scheme, s.ForProgram, s.MTU = scheme, true, 8 }), false
			clear(w.b.memory)
			w.lose = func(p *roce.Packet) bool {
				if lost || !p.Opcode.IsReadResponse() {
					return false
				}
				w.b.memory[dataAt], w.b.memory[flagAt], lost = 1, 1, true
				return true
			}
			w.post(w.remote(1, Read, flagAt, 1), w.remote(2, Read, dataAt, 1), w.remote(3, Read, 100, 8*gap))
			w.run()
			if flag, data := w.a.memory[flagAt], w.a.memory[dataAt]; flag > data || w.a.Completions() != 3 {
				t.Errorf("%s, gap %d: the flag is %d and the data %d, with %d completions", scheme, gap, flag, data, w.a.Completions())
			}
		}
	}
}

func TestABadKeyPastAHoleFailsItsOwnMessageAndNothingLaterLands(t *testing.T) {
	w := programPair(t, "dcp")
	before, bad := slices.Clone(w.b.memory), w.remote(2, Write, 100, 100)
	bad.RemoteKey++
	w.post(w.remote(1, Write, 0, 100), bad, w.remote(3, Write, 200, 100))
	w.loseFirst(roce.WriteOnly)
	w.run()
	w.wantCompletions(&w.a,
		Completion{ID: 1, Operation: Write, Bytes: 100}, Completion{ID: 2, Operation: Write, Status: RemoteAccessError},
		Completion{ID: 3, Operation: Write, Status: flushed}, Completion{Operation: Failure, Status: flushed})
	if w.wantBytes(w.b.memory[:100], w.a.memory[:100]); !bytes.Equal(w.b.memory[100:], before[100:]) || w.b.heldBytes != 0 {
		t.Errorf("later work landed, or %v are still held", w.b.heldBytes)
	}
}

func TestAHeldResponseWhoseMemoryIsGoneFailsItsOwnREAD(t *testing.T) {
	w := programPair(t, "irn")
	other, second := w.a.Register(0, w.a.memory, bufferAt, bufferLen, allRights), w.remote(2, Read, 100, 100)
	second.Segments[0].Key = other.Key()
	responses := 0
	w.lose = func(p *roce.Packet) bool {
		if !p.Opcode.IsReadResponse() {
			return false
		}
		if responses++; responses == 3 {
			w.a.Deregister(other)
		}
		return responses == 1
	}
	w.post(w.remote(1, Read, 0, 100), second)
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Read, Bytes: 100},
		Completion{ID: 2, Operation: Read, Status: LocalProtectionError}, Completion{Operation: Failure, Status: flushed})
	if w.a.heldBytes != 0 {
		t.Errorf("%v are still held", w.a.heldBytes)
	}
}
