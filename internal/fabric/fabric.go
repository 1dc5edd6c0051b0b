package fabric

import (
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/units"
)

// Observer is told what happens at the edges of the fabric. It may see everything, and influences nothing.
type Observer interface {
	Sent(t *nic.Transmission)
	// Received follows every frame that a NIC was handed.
	Received(r *nic.Receipt, note Note)
	// Lost and Trimmed name the link direction on which, or at whose queue, it happened.
	Lost(frame []byte, note Note, port topology.Port, reason pipeline.DropReason)
	Trimmed(frame []byte, note Note, port topology.Port)
	TimedOut(qp *nic.QP, flight recovery.Flight)
}

// Hooks connect a fabric to its owner. They may be changed between events, and any may be nil.
type Hooks struct {
	Observer Observer
	// Completed takes each completion of a host's NIC. It may post work, but must leave Kick to an event of its own.
	Completed func(host int, c nic.Completion)
	// Capture sees each frame as it reaches the far end of a link direction, with the reason if it goes no further.
	Capture func(at units.Time, port topology.Port, frame []byte, dropped string)
	// Foreign takes the frames that reach a host and are not for its NIC.
	Foreign func(port topology.Port, frame []byte)
	// OnCarrier is called when a link may have gone down or come back.
	OnCarrier func()
	// WallClock reads the lab's time off the machine's clock. A host's link with no rate is busy until then,
	// and so is as fast as the machine.
	WallClock func() units.Time
}

// Fabric is a lab's links, switches and NICs on one clock. It is not safe for concurrent use.
type Fabric struct {
	Hooks
	calendar
	frames   framePools
	datapath pipeline.Datapath
	state    *pipeline.State
	digest   uint64
	counts   Counts
	halted   bool
	err      error

	ports []port
	hosts []*host // by node; nil for a switch
	flow  flowController
	// building is the frame that a NIC is filling.
	building *frame
	// headerWeight is the share of a port that trimmed headers get against data, or 0 if there are none.
	headerWeight float64
	asArrived    []byte

	// calls holds the functions that wait for their time, and spareCalls lists its empty places.
	calls      []func()
	spareCalls []int

	config Config
	routes *topology.Routes
	faults faultSet
	pauses pauseLog
}

// Now returns the fabric's time.
func (f *Fabric) Now() units.Time { return f.now }

// NextEvent returns when something will next happen, or units.Never.
func (f *Fabric) NextEvent() units.Time { return f.earliest() }

// At calls a function at a time, or at once after the present event if that time has passed.
func (f *Fabric) At(at units.Time, call func()) {
	index := len(f.calls)
	if last := len(f.spareCalls) - 1; last >= 0 {
		index, f.spareCalls = f.spareCalls[last], f.spareCalls[:last]
		f.calls[index] = call
	} else {
		f.calls = append(f.calls, call)
	}
	f.add(event{at: max(at, f.now), kind: callback, port: int32(index)})
}

func (f *Fabric) call(index int) {
	call := f.calls[index]
	f.calls[index], f.spareCalls = nil, append(f.spareCalls, index)
	call()
}

func (f *Fabric) addTimer(at units.Time, kind eventKind, p *port) {
	f.add(event{at: at, kind: kind, port: int32(p.id)})
}

func (f *Fabric) addArrival(at units.Time, p *port, fr *frame) {
	f.add(event{at: at, kind: arrival, port: int32(p.id), frame: fr})
}

// Halt makes Advance return after the present event.
func (f *Fabric) Halt() { f.halted = true }

func (f *Fabric) fail(err error) {
	if f.halted = true; f.err == nil {
		f.err = err
	}
}

// Advance runs at most that many events, up to and including a time. It reports whether it got there, and
// then leaves the clock at that time, unless it is units.Never.
func (f *Fabric) Advance(until units.Time, events int) (reached bool, err error) {
	for f.halted = f.err != nil; events > 0 && !f.halted; events-- {
		e := f.pop(until)
		if e == nil {
			if until != units.Never {
				f.now = max(f.now, until)
			}
			return true, nil
		}
		if len(f.ports) > manyPorts {
			f.lookAhead()
		}
		if e.kind == callback {
			f.call(int(e.port))
			continue
		}
		// An event that was overtaken by an earlier one of its kind finds another time noted, and does nothing.
		switch p := &f.ports[e.port]; e.kind {
		case arrival:
			if fr := e.frame; f.now >= p.jitter.until || fr.faultsDone {
				f.arrive(p, fr)
			} else if at := p.jitter.releaseTime(f.now, fr); at == f.now {
				f.arrive(p, fr)
			} else {
				f.add(event{at: at, kind: jitterEnd, port: int32(p.id), frame: fr})
			}
		case jitterEnd:
			f.arrive(p, e.frame)
		case portWake:
			if p.wakeAt == f.now {
				p.wakeAt = units.Never
				f.serve(p)
			}
		case hostTimer:
			if p.host.timerAt == f.now {
				f.expire(p.host)
			}
		case flowTimer:
			if p.flowTimerAt == f.now {
				p.flowTimerAt = units.Never
				f.flow.onTimer(p)
			}
		}
	}
	return false, f.err
}

// Close frees the datapath.
func (f *Fabric) Close() error { return f.datapath.Close() }
