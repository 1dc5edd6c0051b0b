package cm

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rocelab/rocelab/internal/analysis/capture"
	"github.com/rocelab/rocelab/roce"
)

const (
	serverAddress roce.IPv4 = 198<<24 | 18<<16 | 1
	clientAddress           = serverAddress + 1
	testPort                = 7174
)

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

type datagram struct {
	from, to roce.IPv4
	message
}

// wire joins two managers, and loses what it is told to.
type wire struct {
	t              failer
	now            time.Duration
	server, client *Manager
	underWay       []datagram
	sent           []kind
	// copies says how often a message arrives. If it is nil, each does once.
	copies func(kind) int
}

func newWire(t failer) *wire {
	w := &wire{t: t}
	manager := func(address roce.IPv4) *Manager {
		return New(address, uint64(address), 1024, func(to roce.IPv4, b []byte) {
			w.underWay = append(w.underWay, datagram{address, to, message(b)})
		})
	}
	w.server, w.client = manager(serverAddress), manager(clientAddress)
	return w
}

func (w *wire) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *wire) deliver() {
	for len(w.underWay) > 0 {
		d, receiver, copies := w.underWay[0], w.server, 1
		if w.underWay, w.sent = w.underWay[1:], append(w.sent, d.kind()); d.to == clientAddress {
			receiver = w.client
		}
		if w.copies != nil {
			copies = w.copies(d.kind())
		}
		for range copies {
			receiver.Receive(w.now, d.from, d.message[:])
		}
	}
}

// pass lets time go by, calling Expire only at the deadlines that the managers name.
func (w *wire) pass(duration time.Duration) {
	end := w.now + duration
	for w.deliver(); w.now < end; w.deliver() {
		w.now = min(end, w.server.Deadline(), w.client.Deadline())
		w.server.Expire(w.now)
		w.client.Expire(w.now)
	}
}

func (w *wire) loseFirst(lost kind) {
	w.copies = func(k kind) int {
		if k != lost {
			return 1
		}
		w.copies = nil
		return 0
	}
}

func (w *wire) wantSent(want ...kind) {
	w.t.Helper()
	if w.deliver(); !slices.Equal(w.sent, want) {
		w.t.Fatalf("messages %x, want %x", w.sent, want)
	}
	w.sent = nil
}

func (w *wire) wantNothingKept() {
	w.t.Helper()
	w.pass(3 * patience)
	for _, m := range []*Manager{w.server, w.client} {
		if len(m.byID)+len(m.byRemote)+len(m.visits) > 0 || m.Deadline() != Never {
			w.t.Fatalf("%v still keeps %d connections, with a deadline at %v", m.address, len(m.byID), m.Deadline())
		}
	}
}

// program owns an endpoint, and keeps its events and a listener's connections.
type program struct {
	*Endpoint
	w        *wire
	events   []Event
	children []*program
	full     bool
}

func (p *program) Notify(e Event) { p.events = append(p.events, e) }

func (p *program) Adopt(e *Endpoint) Owner {
	if p.full {
		return nil
	}
	p.children = append(p.children, &program{Endpoint: e, w: p.w})
	return p.children[len(p.children)-1]
}

// want takes the only event that may be waiting.
func (p *program) want(kind EventKind, status int) Event {
	p.w.t.Helper()
	if p.w.deliver(); len(p.events) != 1 || p.events[0].Kind != kind || p.events[0].Status != status {
		p.w.t.Fatalf("events %+v, want one of kind %d with status %d", p.events, kind, status)
	}
	e := p.events[0]
	p.events = nil
	return e
}

func (p *program) wantSilence() {
	p.w.t.Helper()
	if p.w.deliver(); len(p.events) > 0 {
		p.w.t.Fatalf("events %+v, want none", p.events)
	}
}

func (w *wire) open(m *Manager, space Space) *program {
	p := &program{w: w}
	var err error
	p.Endpoint, err = m.Open(space, p)
	w.must(err)
	return p
}

func (w *wire) listen(space Space) *program {
	p := w.open(w.server, space)
	w.must(p.Bind(testPort))
	w.must(p.Listen())
	return p
}

var (
	callersOffer = Offer{QP: 0x123456, ResponderResources: 3, InitiatorDepth: 5, RNRRetries: 6, FlowControl: 1}
	answersOffer = Offer{QP: 0xabcdef, ResponderResources: 5, InitiatorDepth: 2, RNRRetries: 4, SharedReceives: 1}
)

func (w *wire) call(space Space) *program {
	p := w.open(w.client, space)
	w.must(p.ResolveAddress(serverAddress, testPort, true))
	w.must(p.ResolveRoute())
	p.events, p.TrafficClass, p.AckTimeout, p.Retries = nil, 96, 17, 5
	w.must(p.Connect(w.now, &callersOffer, []byte("hello")))
	w.deliver()
	return p
}

// connect makes a connection over a wire that may lose one message.
func (w *wire) connect() (listener, caller, answerer *program) {
	listener, caller = w.listen(Connected), w.call(Connected)
	w.pass(resendAfter)
	answerer = listener.children[0]
	answerer.want(ConnectRequest, 0)
	w.must(answerer.Accept(w.now, &answersOffer, nil))
	w.pass(2 * resendAfter)
	caller.want(ConnectResponse, 0)
	w.must(caller.Establish())
	w.pass(2 * resendAfter)
	answerer.want(Established, 0)
	w.sent = nil
	return listener, caller, answerer
}

func TestBothSidesLearnWhatTheOtherOffered(t *testing.T) {
	w := newWire(t)
	listener, caller := w.listen(Connected), w.call(Connected)
	answerer := listener.children[0]
	asked := answerer.want(ConnectRequest, 0)
	w.must(answerer.Accept(0, &answersOffer, []byte("welcome")))
	answered := caller.want(ConnectResponse, 0)
	w.must(caller.Establish())
	answerer.want(Established, 0)
	w.wantSent(request, reply, readyToUse)

	mirrored := answered.Link
	mirrored.Peer, mirrored.Port, mirrored.PeerPort, mirrored.Theirs = clientAddress, testPort, caller.Port, callersOffer
	mirrored.SendPSN, mirrored.ReceivePSN = mirrored.ReceivePSN, mirrored.SendPSN
	if asked.Link != mirrored || answered.Link.Theirs != answersOffer {
		t.Errorf("the listener's side has %+v, and the caller %+v", asked.Link, answered.Link)
	}
	if !bytes.HasPrefix(asked.Private, []byte("hello\x00")) || !bytes.HasPrefix(answered.Private, []byte("welcome\x00")) {
		t.Errorf("private data %q and %q", asked.Private, answered.Private)
	}
}

func TestAConnectionSurvivesTheLossOfAnyOneMessage(t *testing.T) {
	for _, lost := range []kind{request, reply, readyToUse, disconnectRequest, disconnectReply} {
		w := newWire(t)
		w.loseFirst(lost)
		listener, caller, answerer := w.connect()
		w.must(caller.Disconnect(w.now))
		w.pass(2 * resendAfter)
		caller.want(Disconnected, 0)
		answerer.want(Disconnected, 0)
		w.wantNothingKept()
		caller.want(TimeWaitExit, 0)
		if w.copies != nil || len(listener.children) != 1 {
			t.Errorf("losing %x: %d connections", lost, len(listener.children))
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		refuse func(*wire) *program
		reason int
	}{
		"no listener": {func(w *wire) *program { return w.call(Connected) }, reasonNoService},
		"a port that is only bound": {func(w *wire) *program {
			w.must(w.open(w.server, Connected).Bind(testPort))
			return w.call(Connected)
		}, reasonNoService},
		"an MTU above the listener's": {func(w *wire) *program {
			w.server.mtu = 512
			w.listen(Connected)
			return w.call(Connected)
		}, reasonMTU},
		"the program says no, and the first word is lost": {func(w *wire) *program {
			listener, caller := w.listen(Connected), w.call(Connected)
			w.loseFirst(rejection)
			w.must(listener.children[0].Reject(0, nil))
			w.pass(resendAfter)
			return caller
		}, reasonConsumer},
		"the program dies before it answers": {func(w *wire) *program {
			listener, caller := w.listen(Connected), w.call(Connected)
			listener.children[0].Close(0)
			return caller
		}, reasonConsumer},
		"the caller dies before it is answered": {func(w *wire) *program {
			listener, caller := w.listen(Connected), w.call(Connected)
			listener.children[0].want(ConnectRequest, 0)
			caller.Close(0)
			return listener.children[0]
		}, reasonTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWire(t)
			c.refuse(w).want(Rejected, c.reason)
			w.wantNothingKept()
		})
	}
}

func TestSilenceEndsInATimeout(t *testing.T) {
	const timedOut = -int(syscall.ETIMEDOUT)
	w := newWire(t)
	_, connected, _ := w.connect()
	w.copies = func(kind) int { return 0 }
	caller := w.call(Connected)
	w.pass(patience - time.Millisecond)
	caller.wantSilence()
	w.pass(resendAfter)
	caller.want(Unreachable, timedOut)
	w.wantSent(append(slices.Repeat([]kind{request}, 1+mostRetries), rejection)...)

	w.must(connected.Disconnect(w.now))
	w.pass(patience + resendAfter)
	connected.want(Disconnected, timedOut)
}

func TestASlowProgramAndAFullBacklogAreWaitedFor(t *testing.T) {
	w := newWire(t)
	listener := w.listen(Connected)
	listener.full = true
	caller := w.call(Connected)
	w.pass(time.Second)
	listener.full = false
	w.pass(time.Minute)
	w.must(listener.children[0].Accept(w.now, &answersOffer, nil))
	caller.want(ConnectResponse, 0)
}

func TestASecondCallWaitsForTheListenerToComeBack(t *testing.T) {
	// Each side does this by itself, since the other may be Linux.
	for name, forget := range map[string]func(*wire){
		"the caller waits":   func(w *wire) { clear(w.server.visits) },
		"the listener waits": func(w *wire) { clear(w.client.visits) },
	} {
		for _, second := range []struct {
			name    string
			space   Space
			refusal EventKind
			status  int
		}{{"connection", Connected, Rejected, reasonNoService}, {"lookup", Datagram, Unreachable, lookupUnsupported}} {
			t.Run(name+"/"+second.name, func(t *testing.T) {
				w := newWire(t)
				listener, _, _ := w.connect()
				forget(w)
				listener.Close(w.now)
				caller := w.call(second.space)
				w.pass(time.Second)
				caller.wantSilence()
				listener = w.listen(second.space)
				if w.pass(resendAfter); len(listener.children) != 1 {
					t.Fatalf("the listener got %d calls", len(listener.children))
				}
				listener.children[0].want(ConnectRequest, 0)

				listener.Close(w.now)
				caller = w.call(second.space)
				w.pass(patience)
				caller.want(second.refusal, second.status)
			})
		}
	}
}

func TestADisconnectionFromElsewhereIsIgnored(t *testing.T) {
	w := newWire(t)
	_, caller, answerer := w.connect()
	w.server.Receive(w.now, clientAddress+1, caller.newDisconnectRequest()[:])
	w.server.Receive(w.now, clientAddress, newMessage(disconnectRequest, 0, caller.localID+1, caller.remoteID)[:])
	w.server.Receive(w.now, clientAddress, caller.newDisconnectRequest()[:MessageLen-1])
	answerer.wantSilence()
	caller.Close(w.now)
	answerer.want(Disconnected, 0)
	w.wantNothingKept()
}

func TestADatagramServiceIsLookedUp(t *testing.T) {
	w := newWire(t)
	w.call(Datagram).want(Unreachable, lookupUnsupported)
	listener, caller := w.listen(Datagram), w.call(Datagram)
	w.loseFirst(lookupReply)
	w.must(listener.children[0].Accept(0, &answersOffer, []byte("here")))
	w.pass(resendAfter)
	if e := caller.want(Established, 0); e.Link.Theirs.QP != answersOffer.QP || e.Link.QKey != datagramQKey || !bytes.HasPrefix(e.Private, []byte("here")) {
		t.Errorf("%+v", e)
	}
	w.wantNothingKept()
}

func TestCallsOutOfTurnFail(t *testing.T) {
	w := newWire(t)
	listener, caller, answerer := w.connect()
	fresh, routed := w.open(w.server, Connected), w.open(w.client, Connected)
	w.must(routed.ResolveAddress(serverAddress, testPort, true))
	w.must(routed.ResolveRoute())
	for i, err := range []error{
		listener.Bind(1), listener.Connect(0, &callersOffer, nil), caller.Listen(), caller.Establish(), answerer.Accept(0, &answersOffer, nil),
		answerer.Reject(0, nil), fresh.ResolveRoute(), fresh.Disconnect(0), routed.Connect(0, &callersOffer, make([]byte, 57)),
	} {
		if !errors.Is(err, syscall.EINVAL) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if err := fresh.Bind(testPort); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("a port that is taken: %v", err)
	}
	w.must(fresh.ResolveAddress(clientAddress+1, testPort, false))
	fresh.want(AddressError, -int(syscall.EHOSTUNREACH))
	w.wantSent()
}

func linuxMessages(t *testing.T, name string) (messages []*message) {
	data, err := os.ReadFile("../../../nic/testdata/soft-roce/" + name + ".pcap")
	if err != nil {
		t.Fatal(err)
	}
	for record, err := range capture.Records(bytes.NewReader(data)) {
		var p roce.Packet
		if err == nil && p.Decode(record.Data) == nil && p.DestQP == QP {
			messages = append(messages, new(message(p.Payload)))
		}
	}
	return messages
}

func TestLinuxsMessagesGetLinuxsAnswers(t *testing.T) {
	w, refused := newWire(t), linuxMessages(t, "rping_reject")
	answerTo := func(in *message) *message {
		w.server.Receive(0, clientAddress, in[:])
		return &w.underWay[len(w.underWay)-1].message
	}
	// The first twelve bytes of a rejection end with its reason.
	if ours := answerTo(refused[0]); !bytes.Equal(ours[:headerLen+12], refused[1][:headerLen+12]) {
		t.Errorf("the rejection is %x, and Linux's %x", ours, refused[1])
	}

	linux, listener := linuxMessages(t, "rping"), w.listen(Connected)
	w.server.lastID, w.server.mtu = linux[1].senderID()-1, 4096
	w.server.Receive(0, clientAddress, linux[0][:])
	answerer := listener.children[0]
	if answerer.SendPSN != 0xefca33 || answerer.MTU != 4096 || answerer.Retries != 7 {
		t.Errorf("the request reads as %+v", answerer.Link)
	}
	var theirs Link
	theirs.readReply(linux[1])
	answerer.ReceivePSN = theirs.SendPSN
	w.must(answerer.Accept(0, &theirs.Theirs, nil))
	ours := answerer.last
	// Linux also states its ACK delay and its GUID.
	ours.body()[26] |= linux[1].body()[26] &^ 1
	if !bytes.Equal(ours[:headerLen+28], linux[1][:headerLen+28]) {
		t.Errorf("the reply is %x, and Linux's %x", ours, linux[1])
	}
	w.server.Receive(0, clientAddress, linux[2][:])
	if ours := answerTo(linux[3]); *ours != *linux[4] || answerer.state != waiting {
		t.Errorf("the last answer is %x, and Linux's %x", ours, linux[4])
	}
}

// Programs make any calls while the wire loses, repeats and damages messages.
func TestNothingIsKeptAfterAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWire(t)
		programs := []*program{w.listen(Connected), w.listen(Datagram)}
		w.copies = func(kind) int { return rapid.SampledFrom([]int{1, 1, 1, 0, 2}).Draw(t, "copies") }
		all := func() []*program { return slices.Concat(programs, programs[0].children, programs[1].children) }
		onAny := func(call func(*program) error) func(*rapid.T) {
			return func(t *rapid.T) { _ = call(rapid.SampledFrom(all()).Draw(t, "program")) } // most are out of turn
		}
		t.Repeat(map[string]func(*rapid.T){
			"call": func(t *rapid.T) {
				programs = append(programs, w.call(rapid.SampledFrom([]Space{Connected, Datagram}).Draw(t, "space")))
			},
			"accept":     onAny(func(p *program) error { return p.Accept(w.now, &answersOffer, nil) }),
			"reject":     onAny(func(p *program) error { return p.Reject(w.now, nil) }),
			"establish":  onAny(func(p *program) error { return p.Establish() }),
			"disconnect": onAny(func(p *program) error { return p.Disconnect(w.now) }),
			"close":      onAny(func(p *program) error { p.Close(w.now); return nil }),
			"damage": onAny(func(p *program) error {
				if p.last != nil {
					damaged := *p.last
					damaged[rapid.IntRange(16, 80).Draw(t, "offset")] = rapid.Byte().Draw(t, "value")
					p.manager.send(p.Peer, damaged[:])
				}
				return nil
			}),
			"deliver": func(*rapid.T) { w.deliver() },
			"wait":    func(*rapid.T) { w.pass(resendAfter) },
		})
		w.copies = nil
		for _, p := range all() {
			p.Close(w.now)
		}
		w.wantNothingKept()
	})
}
