package verbs

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rocelab/rocelab/internal/rdma/cm"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/units"
)

// withBystanders gives a test a network in which two sound programs must still work afterwards.
func withBystanders(t *testing.T, test func(n *network, bystander *program)) {
	n := newNetwork(t)
	from, to := connect(n.start(firstHost), n.start(secondHost))
	test(n, from.program)
	wantWorking(from, to)
	wantWorking(to, from)
}

func TestAKeyOfAnotherProgramReachesNothing(t *testing.T) {
	// own and peer are connected. own shares its host with the owner of the key.
	for name, try := range map[string]func(own, peer *programQP, foreign uint32){
		"as a source": func(own, peer *programQP, foreign uint32) {
			own.post(nic.Write, foreign, peer.key)
			own.wantCompletion(nic.LocalProtectionError)
		},
		"as a READ's target": func(own, peer *programQP, foreign uint32) {
			own.post(nic.Read, foreign, peer.key)
			own.wantCompletion(nic.LocalProtectionError)
		},
		"in a receive": func(own, peer *programQP, foreign uint32) {
			own.postReceive(foreign)
			peer.post(nic.Send, peer.key, 0)
			own.wantCompletion(nic.LocalProtectionError)
			peer.wantCompletion(nic.RemoteOperationError)
		},
		"in a peer's WRITE":  remoteUse(nic.Write),
		"in a peer's READ":   remoteUse(nic.Read),
		"in a peer's atomic": remoteUse(nic.FetchAdd),
	} {
		t.Run(name, func(t *testing.T) {
			withBystanders(t, func(n *network, owner *program) {
				secret := bytes.Repeat([]byte{0x5e}, memoryLen)
				copy(owner.memory, secret)
				own, peer := connect(n.start(firstHost), n.start(secondHost))
				try(own, peer, owner.key)
				if !bytes.Equal(owner.memory, secret) || bytes.Contains(own.memory, secret[:1]) || bytes.Contains(peer.memory, secret[:1]) {
					t.Error("the owner's memory was written or read")
				}
			})
		})
	}
}

func remoteUse(operation nic.Operation) func(own, peer *programQP, foreign uint32) {
	return func(_, peer *programQP, foreign uint32) {
		peer.post(operation, peer.key, foreign)
		peer.wantCompletion(nic.RemoteAccessError)
	}
}

func TestMemoryThatIsGoneFailsOnlyItsWork(t *testing.T) {
	withBystanders(t, func(n *network, _ *program) {
		own, peer := connect(n.start(firstHost), n.start(secondHost))
		var empty, destroyed uint32
		peer.ask(verbCreateRegion, 0, regionRequest{Length: memoryLen, Domain: peer.domain, Access: uint32(allRights)}, &empty)
		own.post(nic.Write, own.key, empty)
		own.wantCompletion(nic.RemoteAccessError)

		own, peer = connect(own.program, peer.program)
		region := peer.ask(verbCreateRegion, 0, regionRequest{Length: memoryLen, Domain: peer.domain, Access: uint32(allRights)}, &destroyed)
		peer.pin(region, peer.memory)
		peer.ask(verbDestroy, region, none{}, nil)
		own.post(nic.Read, own.key, destroyed)
		own.wantCompletion(nic.RemoteAccessError)
	})
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	withBystanders(t, func(n *network, bystander *program) {
		p := n.start(firstHost)
		q := p.newQP(p.qpRequest())
		p.ask(verbModifyQP, q.handle, q.attributes(stateInit, q), nil)
		endpoint := p.ask(verbCMCreate, 0, cmRequest{Channel: p.ask(verbCreateChannel, 0, none{}, nil), Space: uint32(cm.Connected)}, nil)
		foreign := uint32(0)
		for foreign <= endpoint {
			foreign = bystander.ask(verbCreateDomain, 0, none{}, nil)
		}
		create := func(change func(*qpRequest)) []byte {
			request := p.qpRequest()
			change(&request)
			return encode(verbCreateQP, 0, request)
		}
		modify := func(change func(*qpAttributes)) []byte {
			attributes := q.attributes(stateReceiving, q)
			change(&attributes)
			return encode(verbModifyQP, q.handle, attributes)
		}
		before := p.served.used
		for errno, requests := range map[unix.Errno]map[string][]byte{
			unix.EPROTO: {
				"no such verb":      encode(99, 0, none{}),
				"a second greeting": encode(verbHello, 0, uint32(protocolVersion)),
				"a short body":      encode(verbCreateCQ, 0, uint32(1)),
				"a long body":       encode(verbCreateDomain, 0, uint32(1)),
			},
			unix.EINVAL: {
				"another program's handle":     encode(verbDestroy, foreign, none{}),
				"another program's domain":     encode(verbCreateRegion, 0, regionRequest{Domain: foreign}),
				"a handle of another kind":     encode(verbQueryQP, p.cq, none{}),
				"a region that wraps":          encode(verbCreateRegion, 0, regionRequest{Domain: p.domain, Length: math.MaxInt64 + 1}),
				"remote addresses that wrap":   encode(verbCreateRegion, 0, regionRequest{Domain: p.domain, IOVA: math.MaxUint64, Length: 2}),
				"unknown rights":               encode(verbCreateRegion, 0, regionRequest{Domain: p.domain, Access: 1 << 8}),
				"remote without local writes":  encode(verbCreateRegion, 0, regionRequest{Domain: p.domain, Access: uint32(nic.RemoteWrite)}),
				"an empty completion queue":    encode(verbCreateCQ, 0, cqRequest{}),
				"a huge completion queue":      encode(verbCreateCQ, 0, cqRequest{Depth: math.MaxUint32}),
				"a domain as a channel":        encode(verbCreateCQ, 0, cqRequest{Depth: 1, Channel: p.domain}),
				"a huge shared queue":          encode(verbCreateSRQ, 0, srqRequest{Domain: p.domain, Depth: maxWork + 1}),
				"a huge send queue":            create(func(r *qpRequest) { r.SendDepth = math.MaxUint32 }),
				"too many segments":            create(func(r *qpRequest) { r.ReceiveSegments = 1 << 28 }),
				"too much inline data":         create(func(r *qpRequest) { r.InlineBytes = maxInline + 1 }),
				"no completion queue":          create(func(r *qpRequest) { r.ReceiveCQ = 0 }),
				"a domain as a shared queue":   create(func(r *qpRequest) { r.SRQ = p.domain }),
				"a step left out":              modify(func(a *qpAttributes) { a.State = stateSending }),
				"no such state":                modify(func(a *qpAttributes) { a.State = 77 }),
				"an MTU above the link's":      modify(func(a *qpAttributes) { a.MTU = 2048 }),
				"an MTU of 0":                  modify(func(a *qpAttributes) { a.MTU = 0 }),
				"a PSN of 25 bits":             modify(func(a *qpAttributes) { a.ReceivePSN = 1 << 24 }),
				"the control class":            modify(func(a *qpAttributes) { a.TrafficClass = 255 }),
				"too many READs":               modify(func(a *qpAttributes) { a.MaxPeerReads = maxReads + 1 }),
				"connecting with no route":     encode(verbCMConnect, endpoint, cmWords{}),
				"accepting nothing":            encode(verbCMAccept, endpoint, cmWords{}),
				"more private data than there": encode(verbCMReject, endpoint, cmWords{PrivateLength: 255}),
			},
			unix.EBUSY: {
				"a domain in use":          encode(verbDestroy, p.domain, none{}),
				"a queue in use":           encode(verbDestroy, p.cq, none{}),
				"the asynchronous channel": encode(verbDestroy, p.async, none{}),
			},
			unix.ENETUNREACH:   {"no such host": modify(func(a *qpAttributes) { a.Peer += 7 })},
			unix.EADDRNOTAVAIL: {"another host's address": encode(verbCMBind, endpoint, cmAddress{Address: uint32(secondHost)})},
			unix.EAGAIN:        {"an event that is not there": encode(verbGetEvent, p.async, uint64(0))},
		} {
			for name, request := range requests {
				if _, err := p.call(request, nil); !errors.Is(err, errno) {
					t.Errorf("%s: %v, want %v", name, err, errno)
				}
			}
		}
		if p.served.used != before {
			t.Errorf("refused requests changed the program's holdings from %v to %v", before, p.served.used)
		}
		wantWorking(connect(p, n.start(secondHost)))
	})
}

func TestAGreetingMustComeFirstAndNameThisVersion(t *testing.T) {
	withBystanders(t, func(n *network, _ *program) {
		p := n.dial(firstHost)
		for _, request := range [][]byte{encode(verbCreateDomain, 0, none{}), encode(verbHello, 0, uint32(protocolVersion+1))} {
			if _, err := p.call(request, nil); !errors.Is(err, unix.EPROTO) {
				t.Errorf("%x: %v", request, err)
			}
		}
	})
}

func TestAProgramThatBreaksTheProtocolIsDroppedWithAllItHas(t *testing.T) {
	badSend := func(slot sendSlot) func(own, _ *programQP) {
		return func(own, _ *programQP) {
			produce(&own.sends, slot, nic.Segment{})
			own.ring()
		}
	}
	for name, misbehave := range map[string]func(own, peer *programQP){
		"it dies":              func(own, _ *programQP) { own.die() },
		"half a header":        func(own, _ *programQP) { _ = own.send([]byte{1, 2, 3}) },
		"an oversized message": func(own, _ *programQP) { _ = own.send(make([]byte, maxMessage+1)) },
		"a pile of descriptors": func(own, _ *programQP) {
			_ = own.send(encode(verbCreateDomain, 0, none{}), own.socket, own.socket, own.socket)
		},
		"it stops reading": func(own, _ *programQP) {
			for i := 0; i < 100_000 && own.isServed(); i++ {
				_ = own.send(encode(verbCreateChannel, 0, none{}))
				own.turn()
			}
		},
		"it shuts its reading side": func(own, _ *programQP) {
			_ = unix.Shutdown(own.socket, unix.SHUT_RD)
			_ = own.send(encode(verbQueryQP, own.handle, none{}))
		},
		"it asks for events and takes none": func(own, _ *programQP) {
			e := own.ask(verbCMCreate, 0, cmRequest{Channel: own.async, Space: uint32(cm.Connected)}, nil)
			for i := 0; i <= mostEvents && own.isServed(); i++ {
				_, _ = own.call(encode(verbCMResolveAddress, e, cmAddress{Address: uint32(firstHost + 7)}), nil)
			}
		},
		"no such operation":            badSend(sendSlot{Operation: 256}),
		"more segments than a slot":    badSend(sendSlot{Count: 3}),
		"a count that wraps":           badSend(sendSlot{Count: 1 << 28}),
		"more inline data than a slot": badSend(sendSlot{Flags: workInline, Count: 33}),
		"the control class":            badSend(sendSlot{TrafficClass: 192}),
		"an inline READ":               badSend(sendSlot{Operation: uint32(nic.Read), Flags: workInline}),
		"more sends than the ring holds": func(own, _ *programQP) {
			own.sends.header.Produced = math.MaxUint32
			own.ring()
		},
		"a send before connecting": func(own, _ *programQP) { own.newQP(own.qpRequest()).post(nic.Write, own.key, 0) },
		"more receives than the ring holds": func(own, peer *programQP) {
			own.receives.header.Produced = testDepth + 1
			peer.post(nic.Send, peer.key, 0)
		},
		"a receive with too many segments": func(own, peer *programQP) {
			produce(&own.receives, receiveSlot{Count: 3}, nic.Segment{})
			peer.post(nic.Send, peer.key, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBystanders(t, func(n *network, _ *program) {
				far := n.start(secondHost)
				peer, before := far.newQP(far.qpRequest()), process.used
				p := n.start(firstHost)
				own := p.newQP(p.qpRequest())
				own.connectTo(peer)
				peer.connectTo(own)
				misbehave(own, peer)
				if n.settle(); own.isServed() || process.used != before {
					t.Errorf("still served: %v; charged %v, and before it came %v", own.isServed(), process.used, before)
				}
			})
		})
	}
}

func TestThePeerOfADeadProgramFailsAndItsPortIsFree(t *testing.T) {
	n := newNetwork(t)
	listen := func(p *program) error {
		e := p.ask(verbCMCreate, 0, cmRequest{Channel: p.ask(verbCreateChannel, 0, none{}, nil), Space: uint32(cm.Connected)}, nil)
		_, err := p.call(encode(verbCMBind, e, cmAddress{Port: 7000}), nil)
		return err
	}
	dying, peer := connect(n.start(firstHost), n.start(secondHost))
	successor := n.start(firstHost)
	must(t, listen(dying.program))
	if err := listen(successor); !errors.Is(err, unix.EADDRINUSE) {
		t.Errorf("a port that is taken: %v", err)
	}
	dying.die()
	n.settle()
	must(t, listen(successor))
	peer.memory[0] = 1
	peer.post(nic.Write, peer.key, dying.key)
	for range 2 {
		n.now += units.Second
		n.settle()
	}
	if peer.wantCompletion(nic.RetryExceeded); dying.memory[0] != 0 {
		t.Error("a dead program's memory was written")
	}
}

func TestACompletionQueueThatOverrunsFailsOnlyItsQueuePairs(t *testing.T) {
	withBystanders(t, func(n *network, _ *program) {
		own, peer := connect(n.start(firstHost), n.start(secondHost))
		own.completions.header.Consumed = 5 // more than was ever produced
		own.post(nic.Write, own.key, peer.key)
		var state qpState
		if own.ask(verbQueryQP, own.handle, none{}, &state); state != stateError || own.completions.header.Overrun == 0 {
			t.Errorf("state %d, header %+v", state, own.completions.header)
		}
		for _, want := range []uint32{eventCQError, eventQPFatal} {
			var e event
			if own.ask(verbGetEvent, own.async, uint64(0), &e); e.Kind != want {
				t.Errorf("event %d, want %d", e.Kind, want)
			}
		}
	})
}

func TestAProgramCannotCutOffItsQueues(t *testing.T) {
	p := newNetwork(t).start(firstHost)
	if p.newQP(p.qpRequest()); !errors.Is(unix.Ftruncate(p.given, 0), unix.EPERM) {
		t.Error("the memory could be cut off, and the server's next look at it would end the lab")
	}
}

func TestAGreedyProgramLeavesRoomForOthers(t *testing.T) {
	for name, request := range map[string]func(*program) []byte{
		"domains":  func(*program) []byte { return encode(verbCreateDomain, 0, none{}) },
		"channels": func(*program) []byte { return encode(verbCreateChannel, 0, none{}) },
		"memory":   func(*program) []byte { return encode(verbCreateCQ, 0, cqRequest{Depth: maxCompletions}) },
	} {
		t.Run(name, func(t *testing.T) {
			withBystanders(t, func(n *network, bystander *program) {
				greedy := n.start(firstHost)
				var err error
				for i := 0; i < 20_000 && err == nil; i++ {
					_, err = greedy.call(request(greedy), nil)
				}
				if !errors.Is(err, unix.ENOMEM) {
					t.Errorf("the last request: %v", err)
				}
				_, err = bystander.call(request(bystander), nil)
				must(t, err)
			})
		})
	}
}

func TestAFloodDoesNotHoldUpAnotherProgram(t *testing.T) {
	withBystanders(t, func(n *network, bystander *program) {
		flooder, _ := connect(n.start(firstHost), n.start(secondHost))
		for flooder.send(encode(verbDoorbell, flooder.handle, none{})) == nil {
			continue
		}
		// This is answered within one turn, which leaves most of the flood unread.
		bystander.ask(verbCreateDomain, 0, none{}, nil)
		if !isReadable(flooder.served.socket) {
			t.Error("one turn served the whole flood")
		}
	})
}
