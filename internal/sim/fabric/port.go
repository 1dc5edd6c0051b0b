package fabric

import (
	"math/bits"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/base/random"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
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
	node   *Node
	state  *pipeline.PortState
	// busyUntil is when the link is free again, and wakeAt when an event will look at the port.
	busyUntil, wakeAt units.Time
	// perByte is the time of one byte, or 0 if that is no whole number of picoseconds.
	perByte, latency units.Time
	// rank is that of the port's node, and peerRank that of an arrival at the far end, before its lot is drawn.
	rank, peerRank rank

	lotSeed       uint64
	frames, bytes int64
	busy          units.Time
	// discipline, if set, takes the place of the data classes' queues.
	discipline discipline
	recentPeak int32
	peerShard  uint16
	atHost     bool
	// noCarrier says that the switch sees its link down.
	noCarrier bool
	// shared is the state of the node's buffer.
	shared *pipeline.NodeState

	// link holds flow control's own frames, which go before all others.
	link   frameQueue
	queues [roce.Classes]frameQueue
	ecn    ECN
	index  int // among its node's ports

	// rate is the link's at present, and rateBack that of the direction that arrives here.
	rate, rateBack units.Rate
	stream         random.Stream
	headerCredit   float64
	contendedUntil units.Time
	flowTimerAt    units.Time
	// knownDown counts the faults by which routing knows the link to be down.
	knownDown, peak   int32
	marks, pauses     int64
	paused, blockedAt units.Time
	// drops counts what the port's queues refused. The other two count what the link did to the frames that arrive here.
	drops, dropsOnWayIn dropCounts
	marksOnWayIn        int64
	_                   [32]byte // to whole cache lines, since the next port may be another thread's
}

func (p *port) now() units.Time { return p.node.shard.now }

func (p *port) setRate(rate units.Rate) {
	const bitPicosPerByte = 8 * int64(units.Second)
	if p.rate, p.perByte = rate, 0; rate > 0 && bitPicosPerByte%int64(rate) == 0 {
		p.perByte = units.Time(bitPicosPerByte / int64(rate))
	}
	p.state.Megabits = uint32(rate / units.Mbps)
}

// enqueue takes a frame into a port's queue of its class.
func (s *shard) enqueue(p *port, fr *frame) {
	state := p.state
	state.Queue[fr.class%roce.Classes] += fr.charge
	if state.Depth += fr.charge; state.Depth > p.recentPeak {
		p.recentPeak = state.Depth
	}
	if fr.class < roce.ControlClass && fr.in != nil {
		if s.flow != nil {
			s.flow.admitted(fr)
		} else {
			p.shared.Used += int64(fr.charge)
		}
	}
	if p.discipline != nil && fr.class < roce.ControlClass {
		p.discipline.push(fr)
	} else {
		p.queues[fr.class%roce.Classes].push(fr)
		p.waiting |= 1 << (fr.class % roce.Classes)
	}
	s.kick(p)
}

// kick has the port look for something to send, now or as soon as its link is free.
func (s *shard) kick(p *port) {
	if s.now >= p.busyUntil {
		s.serve(p)
	} else {
		s.wake(p, p.busyUntil)
	}
}

func (s *shard) wake(p *port, at units.Time) {
	if at < p.wakeAt {
		p.wakeAt = at
		s.add(event{at: at, rank: p.rank.with(portWake), place: placeOf(int32(p.id), 0), frame: p.queues[p.lastClass%roce.Classes].head})
	}
}

// serve sends the port's next frame if its link is free. A port with nothing left needs no event for the end
// of that frame, so a hop through an idle port costs one event.
func (s *shard) serve(p *port) {
	if s.now >= p.busyUntil {
		if fr := s.nextFrame(p); fr != nil {
			s.transmit(p, fr)
		}
	}
	switch {
	case p.waiting&^p.blocked != 0 || p.link.head != nil || p.discipline != nil && p.discipline.ready():
		s.wake(p, max(s.now, p.busyUntil))
	case p.atHost:
		s.wakeForNIC(p)
	}
}

func (s *shard) nextFrame(p *port) *frame {
	if p.link.head != nil {
		return p.link.pop()
	}
	eligible := p.waiting &^ p.blocked
	if p.atHost && (eligible == 0 || p.node.nicNext) {
		if fr := s.fromHost(p); fr != nil {
			return fr
		}
	}
	var fr *frame
	switch {
	case eligible&^dataClasses != 0:
		fr = s.nextWithControl(p, eligible)
	case p.discipline != nil:
		fr = p.discipline.pop()
	case eligible != 0:
		fr = p.popData(eligible)
	}
	if fr != nil {
		s.dequeued(p, fr)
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
func (s *shard) nextWithControl(p *port, eligible uint8) *frame {
	switch {
	case eligible&controlBit != 0:
		return p.pop(roce.ControlClass)
	case eligible == trimmedBit || s.headerWeight == 0:
		return p.pop(roce.TrimmedClass)
	case p.headerCredit >= 0:
		fr := p.pop(roce.TrimmedClass)
		p.headerCredit -= float64(fr.charge)
		return fr
	}
	fr := p.popData(eligible & dataClasses)
	p.headerCredit += s.headerWeight * float64(fr.charge)
	return fr
}

// dequeued frees the frame's room, and takes the marks and telemetry that are due as it leaves.
func (s *shard) dequeued(p *port, fr *frame) {
	state := p.state
	state.Queue[fr.class%roce.Classes] -= fr.charge
	state.Depth -= fr.charge
	if p.atHost {
		p.node.nicNext = true
	}
	if fr.class >= roce.ControlClass || fr.in == nil {
		return
	}
	if depth := units.Bytes(state.Queue[fr.class]); depth > p.ecn.Kmin {
		s.markECN(p, fr, depth)
	}
	if stamp := s.config.NIC.Congestion.Stamp; stamp != nil {
		s.stamp(p, fr)
	}
	if s.flow != nil {
		s.flow.released(fr)
	} else {
		p.shared.Used -= int64(fr.charge)
	}
}

func (s *shard) markECN(p *port, fr *frame, depth units.Bytes) {
	ecn := &p.ecn
	if ecn.Kmin == param.None || depth <= ecn.Kmax && p.stream.Float64()*float64(ecn.Kmax-ecn.Kmin) >= float64(ecn.Pmax)*float64(depth-ecn.Kmin) {
		return
	}
	if roce.MarkCE(fr.data) {
		p.marks++
	}
}

func (s *shard) stamp(p *port, fr *frame) {
	var packet roce.Packet
	scheme := &s.config.NIC.Congestion
	if packet.Decode(fr.data) == nil && packet.Opcode.IsData() && len(packet.Trailer) == scheme.Trailer {
		hop := congestion.Hop{Port: int(p.id), Now: s.now, Rate: p.rate, Sent: units.Bytes(p.bytes), Queue: units.Bytes(p.state.Depth)}
		scheme.Stamp(fr.data[len(fr.data)-scheme.Trailer:], hop)
	}
}

func (s *shard) transmit(p *port, fr *frame) {
	onLink := p.perByte * units.Time(fr.charge)
	switch {
	case p.rate == 0 && p.atHost && s.hooks.WallClock != nil:
		onLink = max(s.hooks.WallClock()-s.now, units.Nanosecond)
	case onLink == 0:
		onLink = s.config.Wire.Duration(p.rate, int(fr.charge))
	case s.config.Wire.WholeNanos:
		onLink -= onLink % units.Nanosecond
	}
	p.busyUntil = s.now + onLink
	p.busy += onLink
	p.frames++
	p.bytes += int64(fr.charge)
	s.putOnLink(p, fr, p.busyUntil+p.latency)
}

// block sets the classes that flow control stops at a port.
func (s *shard) block(p *port, classes uint8) {
	before := p.blocked
	if p.blocked = classes; before != 0 {
		p.paused += s.now - p.blockedAt
	}
	if p.blockedAt = s.now; before&^classes != 0 {
		s.wake(p, max(s.now, p.busyUntil))
	}
}
