package fabric

import (
	"math/bits"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

const (
	dataClasses = 1<<roce.ControlClass - 1
	controlBit  = 1 << roce.ControlClass
	trimmedBit  = 1 << roce.TrimmedClass
)

// port is one end of a link: its queues, and the direction that leaves by it. What each hop needs comes first.
type port struct {
	id topology.Port
	// waiting has a bit for each class that has a frame queued, and blocked for each that flow control stops.
	waiting, blocked uint8
	lastClass        uint8
	// toHost is all ones if the link leads to a host, and otherwise 0.
	toHost uint8
	// busyUntil is when the link is free again, and wakeAt when an event will look at the port.
	busyUntil, wakeAt units.Time
	// perByte is the time of one byte, or 0 if that is no whole number of picoseconds.
	perByte, latency units.Time
	peer             *port
	state            *pipeline.PortState
	host             *host // nil at a switch
	node             *pipeline.NodeState
	// jitter is that of the port's switch.
	jitter *jitter
	// discipline, if set, takes the place of the data classes' queues.
	discipline discipline
	// link holds flow control's own frames, which go before all others.
	link frameQueue

	frames, bytes    int64
	busy             units.Time
	peak, recentPeak int32
	ecn              ECN
	queues           [roce.Classes]frameQueue
	index            int // among its host's ports
	rate             units.Rate
	stream           random.Stream
	headerCredit     float64
	contendedUntil   units.Time
	flowTimerAt      units.Time
	// noCarrier says that the switch sees its link down, and knownDown counts the faults by which routing does.
	noCarrier         bool
	knownDown         int
	marks, pauses     int64
	paused, blockedAt units.Time
	drops             [pipeline.DropReasons]int64
}

func (p *port) setRate(rate units.Rate) {
	const bitPicosPerByte = 8 * int64(units.Second)
	if p.rate, p.perByte = rate, 0; rate > 0 && bitPicosPerByte%int64(rate) == 0 {
		p.perByte = units.Time(bitPicosPerByte / int64(rate))
	}
	p.state.Megabits = uint32(rate / units.Mbps)
}

// enqueue takes a frame into a port's queue of its class.
func (f *Fabric) enqueue(p *port, fr *frame) {
	state := p.state
	state.Queue[fr.class%roce.Classes] += fr.charge
	if state.Depth += fr.charge; state.Depth > p.recentPeak {
		p.recentPeak = state.Depth
	}
	if fr.class < roce.ControlClass && fr.in != nil {
		if f.flow != nil {
			f.flow.admitted(fr)
		} else {
			p.node.Used += int64(fr.charge)
		}
	}
	if p.discipline != nil && fr.class < roce.ControlClass {
		p.discipline.push(fr)
	} else {
		p.queues[fr.class%roce.Classes].push(fr)
		p.waiting |= 1 << (fr.class % roce.Classes)
	}
	f.kick(p)
}

// kick has the port look for something to send, now or as soon as its link is free.
func (f *Fabric) kick(p *port) {
	if f.now >= p.busyUntil {
		f.serve(p)
	} else {
		f.wake(p, p.busyUntil)
	}
}

func (f *Fabric) wake(p *port, at units.Time) {
	if at < p.wakeAt {
		p.wakeAt = at
		f.add(event{at: at, kind: portWake, port: int32(p.id), frame: p.queues[p.lastClass%roce.Classes].head})
	}
}

// serve sends the port's next frame if its link is free. A port with nothing left needs no event for the end
// of that frame, so a hop through an idle port costs one event.
func (f *Fabric) serve(p *port) {
	if f.now >= p.busyUntil {
		if fr := f.next(p); fr != nil {
			f.transmit(p, fr)
		}
	}
	switch {
	case p.waiting&^p.blocked != 0 || p.link.head != nil || p.discipline != nil && p.discipline.ready():
		f.wake(p, max(f.now, p.busyUntil))
	case p.host != nil:
		f.wakeForNIC(p)
	}
}

func (f *Fabric) next(p *port) *frame {
	if p.link.head != nil {
		return p.link.pop()
	}
	eligible := p.waiting &^ p.blocked
	if p.host != nil && (eligible == 0 || p.host.nicNext) {
		if fr := f.fromHost(p); fr != nil {
			return fr
		}
	}
	var fr *frame
	switch {
	case eligible&^dataClasses != 0:
		fr = f.nextWithControl(p, eligible)
	case p.discipline != nil:
		fr = p.discipline.pop()
	case eligible != 0:
		fr = p.popData(eligible)
	}
	if fr != nil {
		f.dequeued(p, fr)
	}
	return fr
}

func (p *port) pop(class uint8) *frame {
	queue := &p.queues[class%roce.Classes]
	fr := queue.pop()
	if queue.head == nil {
		p.waiting &^= 1 << (class % roce.Classes)
	}
	return fr
}

// popData serves the data classes in turn.
func (p *port) popData(eligible uint8) *frame {
	after := int(p.lastClass) + 1
	p.lastClass = uint8(after+bits.TrailingZeros8(bits.RotateLeft8(eligible, -after))) % roce.Classes
	return p.pop(p.lastClass)
}

// nextWithControl serves the control class first. Trimmed headers share the rest with data, by weight.
func (f *Fabric) nextWithControl(p *port, eligible uint8) *frame {
	switch {
	case eligible&controlBit != 0:
		return p.pop(roce.ControlClass)
	case eligible == trimmedBit || f.headerWeight == 0:
		return p.pop(roce.TrimmedClass)
	case p.headerCredit >= 0:
		fr := p.pop(roce.TrimmedClass)
		p.headerCredit -= float64(fr.charge)
		return fr
	}
	fr := p.popData(eligible & dataClasses)
	p.headerCredit += f.headerWeight * float64(fr.charge)
	return fr
}

// dequeued frees the frame's room, and takes the marks and telemetry that are due as it leaves.
func (f *Fabric) dequeued(p *port, fr *frame) {
	state := p.state
	state.Queue[fr.class%roce.Classes] -= fr.charge
	state.Depth -= fr.charge
	if p.host != nil {
		p.host.nicNext = true
	}
	if fr.class >= roce.ControlClass || fr.in == nil {
		return
	}
	if depth := units.Bytes(state.Queue[fr.class]); depth > p.ecn.Kmin {
		f.markECN(p, fr, depth)
	}
	if stamp := f.config.NIC.Congestion.Stamp; stamp != nil {
		f.stamp(p, fr)
	}
	if f.flow != nil {
		f.flow.released(fr)
	} else {
		p.node.Used -= int64(fr.charge)
	}
}

func (f *Fabric) markECN(p *port, fr *frame, depth units.Bytes) {
	ecn := &p.ecn
	if ecn.Kmin == param.None || depth <= ecn.Kmax && p.stream.Float64()*float64(ecn.Kmax-ecn.Kmin) >= float64(ecn.Pmax)*float64(depth-ecn.Kmin) {
		return
	}
	if roce.MarkCE(fr.data) {
		p.marks++
	}
}

func (f *Fabric) stamp(p *port, fr *frame) {
	var packet roce.Packet
	scheme := &f.config.NIC.Congestion
	if packet.Decode(fr.data) == nil && packet.Opcode.IsData() && len(packet.Trailer) == scheme.Trailer {
		hop := congestion.Hop{Port: int(p.id), Now: f.now, Rate: p.rate, Sent: units.Bytes(p.bytes), Queue: units.Bytes(p.state.Depth)}
		scheme.Stamp(fr.data[len(fr.data)-scheme.Trailer:], hop)
	}
}

func (f *Fabric) transmit(p *port, fr *frame) {
	onLink := p.perByte * units.Time(fr.charge)
	switch {
	case p.rate == 0 && p.host != nil && f.WallClock != nil:
		onLink = max(f.WallClock()-f.now, units.Nanosecond)
	case onLink == 0:
		onLink = f.config.Wire.Duration(p.rate, int(fr.charge))
	case f.config.Wire.WholeNanos:
		onLink -= onLink % units.Nanosecond
	}
	p.busyUntil = f.now + onLink
	p.busy += onLink
	p.frames++
	p.bytes += int64(fr.charge)
	// A NIC reads the whole frame, and a switch its headers.
	lines := (len(fr.data) + frameHeaderSize + 63) / 64 & int(p.toHost)
	f.add(event{at: p.busyUntil + p.latency, kind: arrival, port: int32(p.id.Peer()), frame: fr, lines: uint8(lines)})
}

// block sets the classes that flow control stops at a port.
func (f *Fabric) block(p *port, classes uint8) {
	before := p.blocked
	if p.blocked = classes; before != 0 {
		p.paused += f.now - p.blockedAt
	}
	if p.blockedAt = f.now; before&^classes != 0 {
		f.wake(p, max(f.now, p.busyUntil))
	}
}
