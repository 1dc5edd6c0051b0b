package nic

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/roce"
)

func TestASendIsGatheredAndScatteredWithItsImmediate(t *testing.T) {
	w := newWirePair(t, nil)
	a, b, before := &w.a, &w.b, slices.Clone(w.b.memory)
	w.receive(7, b.segment(100, 1500), b.segment(0, 0), b.segment(9000, 2000))
	w.post(WorkRequest{
		ID: 1, Operation: Send, Segments: []Segment{a.segment(5000, 3), a.segment(0, 2500)},
		Immediate: 0x11223344, HasImmediate: true, Solicited: true,
	})
	w.run()
	w.wantPackets(roce.SendFirst, roce.SendMiddle, roce.SendLastImmediate, roce.Acknowledge)
	w.wantCompletions(a, Completion{ID: 1, Operation: Send, Bytes: 2503})
	w.wantCompletions(b, Completion{ID: 7, Operation: Receive, Bytes: 2503, Immediate: 0x11223344, HasImmediate: true, Solicited: true})
	message := slices.Concat(a.memory[5000:5003], a.memory[:2500])
	copy(before[100:1600], message)
	copy(before[9000:], message[1500:])
	w.wantBytes(b.memory, before)
}

func TestAWriteWithImmediateConsumesAReceiveAndLeavesItsMemory(t *testing.T) {
	w := newWirePair(t, nil)
	write := w.remote(1, Write, 0, 2000)
	write.Immediate, write.HasImmediate = 9, true
	want := slices.Concat(w.a.memory[:2000], w.b.memory[2000:])
	w.receive(7, w.b.segment(4000, 4000))
	w.post(write)
	w.run()
	w.wantCompletions(&w.b, Completion{ID: 7, Operation: ReceiveWrite, Bytes: 2000, Immediate: 9, HasImmediate: true})
	w.wantBytes(w.b.memory, want)
}

func TestInlineDataIsCopiedWhenPostedAndSurvivesAResend(t *testing.T) {
	w := newWirePair(t, nil)
	data := []byte("inline")
	w.loseFirst(roce.WriteOnly)
	w.post(WorkRequest{Operation: Write, Inline: data, RemoteAddress: bufferAt, RemoteKey: w.b.region.Key()})
	clear(data)
	w.run()
	w.wantPackets(roce.WriteOnly, roce.WriteOnly, roce.Acknowledge)
	w.wantBytes(w.b.memory[:6], []byte("inline"))
}

func TestUnsignalledWorkCompletesOnlyIfItFails(t *testing.T) {
	w := newWirePair(t, nil)
	quiet, wrong := w.remote(1, Write, 0, 8), w.remote(3, Write, 0, 8)
	quiet.Unsignalled, wrong.Unsignalled, wrong.RemoteKey = true, true, 99
	w.post(quiet, w.remote(2, Write, 0, 8), wrong)
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 2, Bytes: 8}, Completion{ID: 3, Status: RemoteAccessError})
}

func TestAFenceWaitsForEarlierReads(t *testing.T) {
	for _, fence := range []bool{false, true} {
		w := newWirePair(t, nil)
		write := w.remote(2, Write, 0, 8)
		write.Fence, write.RemoteAddress = fence, bufferAt+8
		want := slices.Clone(w.a.memory[:8])
		w.post(w.remote(1, Read, 0, 8), write)
		if w.run(); fence {
			want = w.b.memory[:8]
			w.wantPackets(roce.ReadRequest, roce.ReadResponseOnly, roce.WriteOnly, roce.Acknowledge)
		}
		w.wantBytes(w.b.memory[8:16], want)
	}
}

func TestOutstandingReadsAreLimited(t *testing.T) {
	w := newWirePair(t, func(s *pairSetup) { s.Sending.MaxReads = 2 })
	w.post(w.remote(1, Read, 0, 8), w.remote(2, FetchAdd, 8, 8), w.remote(3, Read, 16, 8))
	w.run()
	w.wantPackets(roce.ReadRequest, roce.FetchAdd, roce.ReadResponseOnly, roce.AtomicAcknowledge, roce.ReadRequest, roce.ReadResponseOnly)
}

func TestAtomicsActOnceWhenTheirAnswerIsLost(t *testing.T) {
	order := binary.NativeEndian
	for _, c := range []struct {
		name                  string
		operation             Operation
		compare, value, after uint64
	}{
		{"add", FetchAdd, 0, 5, 105}, {"add that wraps", FetchAdd, 0, 1<<64 - 1, 99},
		{"swap", CompareSwap, 100, 7, 7}, {"swap that does not match", CompareSwap, 101, 7, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWirePair(t, nil)
			order.PutUint64(w.b.memory, 100)
			request := w.remote(1, c.operation, 0, 8)
			request.Compare, request.SwapOrAdd = c.compare, c.value
			w.loseFirst(roce.AtomicAcknowledge)
			w.post(request)
			w.run()
			w.wantCompletions(&w.a, Completion{ID: 1, Operation: c.operation, Bytes: 8})
			if fetched, after := order.Uint64(w.a.memory), order.Uint64(w.b.memory); len(w.seen) != 4 || fetched != 100 || after != c.after {
				t.Errorf("%d packets fetched %d and left %d; want 4, 100 and %d", len(w.seen), fetched, after, c.after)
			}
		})
	}
}

func TestALateCopyOfAReadWhoseMemoryIsGoneIsIgnored(t *testing.T) {
	w := newWirePair(t, nil)
	read, brief := w.remote(1, Read, 0, 100), w.b.Register(0, w.b.memory, bufferAt, 100, RemoteRead)
	read.RemoteKey = brief.Key()
	w.post(read)
	w.run()
	w.b.Deregister(brief)
	late := make([]byte, roce.MaxOverhead)
	w.b.Receive(w.now, late[:w.seen[0].Encode(late)])
	w.post(w.remote(2, Write, 0, 100))
	w.run()
	w.wantPackets(roce.ReadRequest, roce.ReadResponseOnly, roce.WriteOnly, roce.Acknowledge)
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Read, Bytes: 100}, Completion{ID: 2, Operation: Write, Bytes: 100})
}

func TestRefusedRequests(t *testing.T) {
	other := func(domain Domain, access Access) func(*wirePair, *WorkRequest) {
		return func(w *wirePair, r *WorkRequest) {
			r.RemoteKey = w.b.Register(domain, w.b.memory, bufferAt, bufferLen, access).Key()
		}
	}
	at := func(address uint64) func(*wirePair, *WorkRequest) {
		return func(_ *wirePair, r *WorkRequest) { r.RemoteAddress = address }
	}
	for _, c := range []struct {
		name      string
		operation Operation
		spoil     func(*wirePair, *WorkRequest)
		nak       roce.Syndrome
		status    Status
	}{
		{"unknown key", Write, func(_ *wirePair, r *WorkRequest) { r.RemoteKey++ }, roce.RemoteAccessNAK, RemoteAccessError},
		{"key given up", Read, func(w *wirePair, _ *WorkRequest) { w.b.Deregister(w.b.region) }, roce.RemoteAccessNAK, RemoteAccessError},
		{"key of another domain", Write, other(1, allRights), roce.RemoteAccessNAK, RemoteAccessError},
		{"region not writable", Write, other(0, allRights&^RemoteWrite), roce.RemoteAccessNAK, RemoteAccessError},
		{"region not readable", Read, other(0, allRights&^RemoteRead), roce.RemoteAccessNAK, RemoteAccessError},
		{"region without atomics", FetchAdd, other(0, allRights&^RemoteAtomic), roce.RemoteAccessNAK, RemoteAccessError},
		{"one byte before the region", Write, at(bufferAt - 1), roce.RemoteAccessNAK, RemoteAccessError},
		{"one byte past the region", Read, at(bufferAt + bufferLen - 7), roce.RemoteAccessNAK, RemoteAccessError},
		{"address that wraps", Write, at(1<<64 - 4), roce.RemoteAccessNAK, RemoteAccessError},
		{"misaligned atomic", CompareSwap, at(bufferAt + 4), roce.InvalidRequestNAK, RemoteInvalidRequest},
		{"queue pair not writable", Write, func(w *wirePair, _ *WorkRequest) { w.b.qp.Adjust(RemoteRead, 1, 0) }, roce.InvalidRequestNAK, RemoteInvalidRequest},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWirePair(t, func(s *pairSetup) { s.ForProgram = true })
			request, before := w.remote(1, c.operation, 0, 8), slices.Clone(w.b.memory)
			c.spoil(w, &request)
			w.receive(7)
			w.post(request, w.remote(2, Write, 0, 8))
			w.run()
			if nak := w.seen[len(w.seen)-1]; nak.AETH.Syndrome != c.nak || nak.PSN != w.seen[0].PSN {
				t.Errorf("syndrome %#x for PSN %d, want %#x for %d", nak.AETH.Syndrome, nak.PSN, c.nak, w.seen[0].PSN)
			}
			w.wantCompletions(&w.a, Completion{ID: 1, Operation: c.operation, Status: c.status}, Completion{ID: 2, Status: flushed},
				Completion{Operation: Failure, Status: flushed})
			w.wantCompletions(&w.b, Completion{ID: 7, Operation: Receive, Status: flushed}, Completion{Operation: Failure, Status: c.status})
			w.wantBytes(w.b.memory, before)
		})
	}
}

// The NAK ends the connection, but what was asked before the bad request is still owed.
func TestWorkBeforeARefusedRequestIsNotBlamed(t *testing.T) {
	w := newWirePair(t, nil)
	wrong := w.remote(2, Write, 0, 8)
	wrong.RemoteKey++
	w.post(w.remote(1, Read, 0, 3000), wrong)
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Read, Bytes: 3000}, Completion{ID: 2, Status: RemoteAccessError})
	w.wantBytes(w.a.memory[:3000], w.b.memory[:3000])
}

func TestBadLocalMemoryFailsInOrderAndSendsNothing(t *testing.T) {
	for name, spoil := range map[string]func(*wirePair, *WorkRequest){
		"key":    func(_ *wirePair, r *WorkRequest) { r.Segments[0].Key++ },
		"bounds": func(_ *wirePair, r *WorkRequest) { r.Segments[0].Address += bufferLen - 7 },
		"rights": func(w *wirePair, r *WorkRequest) {
			r.Segments[0].Key = w.a.Register(0, w.a.memory, bufferAt, 8, 0).Key()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWirePair(t, nil)
			bad := w.remote(2, Read, 0, 8)
			spoil(w, &bad)
			w.post(w.remote(1, Write, 0, 8), bad, w.remote(3, Write, 0, 8))
			w.run()
			w.wantPackets(roce.WriteOnly, roce.Acknowledge)
			w.wantCompletions(&w.a, Completion{ID: 1, Bytes: 8}, Completion{ID: 2, Operation: Read, Status: LocalProtectionError}, Completion{ID: 3, Status: flushed})
		})
	}
}

func TestAReceiveThatCannotTakeTheMessage(t *testing.T) {
	for _, c := range []struct {
		keyError, length  int
		sender, recipient Status
	}{{0, 1999, RemoteInvalidRequest, localLengthError}, {1, 2000, RemoteOperationError, LocalProtectionError}} {
		w := newWirePair(t, nil)
		target, beyond := w.b.segment(0, c.length), slices.Clone(w.b.memory[c.length:])
		target.Key += uint32(c.keyError)
		w.receive(7, target)
		w.receive(8)
		w.post(w.remote(1, Send, 0, 2000))
		w.run()
		w.wantCompletions(&w.a, Completion{ID: 1, Operation: Send, Status: c.sender})
		w.wantCompletions(&w.b, Completion{ID: 7, Operation: Receive, Status: c.recipient}, Completion{ID: 8, Operation: Receive, Status: flushed})
		w.wantBytes(w.b.memory[c.length:], beyond)
	}
}

func TestRetriesRunOut(t *testing.T) {
	w := newWirePair(t, nil)
	w.post(w.remote(1, Send, 0, 8))
	w.run()
	w.wantPackets(slices.Repeat([]roce.Opcode{roce.SendOnly, roce.Acknowledge}, 3)...)
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Send, Status: rnrRetryExceeded})

	w = newWirePair(t, func(s *pairSetup) { s.Retries = 3 })
	w.lose = func(*roce.Packet) bool { return true }
	w.post(w.remote(1, Send, 0, 8))
	w.run()
	w.wantPackets(slices.Repeat([]roce.Opcode{roce.SendOnly}, 4)...)
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Send, Status: RetryExceeded})
}

func TestAFailedQueuePairFlushesOldAndNewWork(t *testing.T) {
	w := newWirePair(t, nil)
	w.post(w.remote(1, Write, 0, 8))
	mustNotFail(t, w.a.qp.PostReceive(2, nil))
	w.a.qp.Fail()
	w.post(w.remote(3, Read, 0, 8))
	mustNotFail(t, w.a.qp.PostReceive(4, nil))
	w.run()
	w.wantPackets()
	w.wantCompletions(&w.a, Completion{ID: 1, Status: flushed}, Completion{ID: 2, Operation: Receive, Status: flushed},
		Completion{ID: 3, Operation: Read, Status: flushed}, Completion{ID: 4, Operation: Receive, Status: flushed})
}

func TestAProgramsQueuePairConfirmsOnlyWhatItExecutedBeforeItFailed(t *testing.T) {
	w := newWirePair(t, func(s *pairSetup) { s.ForProgram = true })
	w.lose = func(p *roce.Packet) bool {
		first := p.Opcode == roce.Acknowledge && w.b.qp.State() != Failed
		if first {
			w.b.qp.Fail()
		}
		return first
	}
	w.post(w.remote(1, Write, 0, 8))
	w.run()
	w.post(w.remote(2, Write, 0, 8))
	w.run()
	w.wantCompletions(&w.a, Completion{ID: 1, Bytes: 8}, Completion{ID: 2, Status: RetryExceeded}, Completion{Operation: Failure, Status: flushed})
}

func TestASharedQueueServesInterleavedMessagesAndOutlivesAFailure(t *testing.T) {
	var setup *pairSetup
	w := newWirePair(t, func(s *pairSetup) { setup = s })
	shared, next := w.b.NewReceiveQueue(0), 0
	shared.OnEmpty = func() {
		shared.Post(uint64(next), []Segment{w.b.segment(next*4000, 4000)})
		next++
	}
	first, failing := w.connect(setup, 0x11, shared)
	second, _ := w.connect(setup, 0x12, shared)
	mustNotFail(t, first.PostSend(0, new(w.remote(1, Send, 20000, 3000))))
	mustNotFail(t, second.PostSend(0, new(w.remote(2, Send, 30000, 2500))))
	w.run()
	w.wantBytes(w.b.memory[:3000], w.a.memory[20000:23000])
	w.wantBytes(w.b.memory[4000:6500], w.a.memory[30000:32500])
	shared.Post(9, nil)
	failing.Fail()
	w.wantCompletions(&w.b, Completion{ID: 0, Operation: Receive, Bytes: 3000}, Completion{ID: 1, Operation: Receive, Bytes: 2500})
	if shared.posted.Len() != 1 || failing.PostReceive(0, nil) == nil {
		t.Error("a queue pair took or gave receives past its shared queue")
	}
}

func TestDatagrams(t *testing.T) {
	w := newWirePair(t, func(s *pairSetup) { s.Datagram, s.QKey = true, 0x1111 })
	send := func(id uint64, qkey uint32, length int) WorkRequest {
		request := w.remote(id, Send, 0, length)
		request.To, request.QKey, request.Immediate, request.HasImmediate = Peer{Address: 2, QP: 0x10}, qkey, 5, true
		return request
	}
	w.receive(7, w.b.segment(0, 40+100))
	// The first has the wrong key, the third finds no receive, and the fourth is longer than a packet.
	w.post(send(1, 0x2222, 50), send(2, 0x1111, 100), send(3, 0x1111, 10), send(4, 0x1111, wireMTU+1))
	w.run()
	w.wantPackets(slices.Repeat([]roce.Opcode{roce.DatagramSendImmediate}, 3)...)
	w.wantCompletions(&w.a, Completion{ID: 1, Operation: Send, Bytes: 50}, Completion{ID: 2, Operation: Send, Bytes: 100},
		Completion{ID: 3, Operation: Send, Bytes: 10}, Completion{ID: 4, Operation: Send, Status: localLengthError})
	w.wantCompletions(&w.b, Completion{ID: 7, Operation: Receive, Bytes: 140, Immediate: 5, HasImmediate: true, From: Peer{Address: 1, QP: 0x10}})
	w.wantBytes(w.b.memory[32:140], slices.Concat([]byte{0, 0, 0, 1, 0, 0, 0, 2}, w.a.memory[:100]))
}

// Each request has memory of its own, but all additions go to one word, which shows any that acted twice.
func TestEverySchemeCarriesMixedWorkOverALossyWire(t *testing.T) {
	const requests, room = 20, 3200
	for _, scheme := range catalog.Names(catalog.Recovery) {
		t.Run(scheme, func(t *testing.T) {
			for seed := range uint64(60) {
				random := rand.New(rand.NewPCG(seed, 0))
				w := newWirePair(t, func(s *pairSetup) { s.scheme, s.Retries, s.RNRRetries = scheme, -1, -1 })
				operations, loss := []Operation{Write, Send, Read, FetchAdd}, 0.1
				if w.a.config.Recovery.NewTracker != nil {
					// It sends a whole message again for a loss that no switch reports.
					loss = 0.01
				}
				w.lose = func(*roce.Packet) bool { return random.Float64() < loss }
				counter := w.b.memory[bufferLen-8:]
				clear(counter)
				wantA, wantB := slices.Clone(w.a.memory), slices.Clone(w.b.memory)
				var sent, received []Completion
				var sum uint64
				for id := range uint64(requests) {
					operation, at, length := operations[random.IntN(len(operations))], int(id)*room, random.IntN(room)
					request := w.remote(id, operation, at, length)
					switch operation {
					case Read:
						copy(wantA[at:][:length], wantB[at:])
					case FetchAdd:
						length, request.Segments[0].Length, request.RemoteAddress, request.SwapOrAdd = 8, 8, bufferAt+bufferLen-8, id
						binary.NativeEndian.PutUint64(wantA[at:], sum)
						sum += id
					case Send:
						w.receive(id, w.b.segment(at, room))
						received = append(received, Completion{ID: id, Operation: Receive, Bytes: int64(length)})
						fallthrough
					default:
						copy(wantB[at:][:length], wantA[at:])
					}
					w.post(request)
					sent = append(sent, Completion{ID: id, Operation: operation, Bytes: int64(length)})
				}
				binary.NativeEndian.PutUint64(wantB[bufferLen-8:], sum)
				w.run()
				w.wantCompletions(&w.a, sent...)
				w.wantCompletions(&w.b, received...)
				w.wantBytes(w.a.memory, wantA)
				if w.wantBytes(w.b.memory, wantB); t.Failed() {
					t.Fatalf("seed %d", seed)
				}
			}
		})
	}
}
