package fabric

import (
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

type host struct {
	// nic is nil for a host that is an outside device.
	nic     *nic.NIC
	node    int
	ports   []*port
	timerAt units.Time
	// nicNext shares the link between the NIC and the frames that Inject queued.
	nicNext bool
	counts  HostCounts
}

// HostCounts are one NIC's counters.
type HostCounts struct{ Retransmissions, Timeouts int64 }

func (f *Fabric) buildHosts() {
	g := f.config.Graph
	f.hosts = make([]*host, len(g.Nodes))
	buffer := func(size int) []byte {
		if f.building != nil {
			f.frames.put(f.building)
		}
		f.building = f.frames.get(size)
		return f.building.data
	}
	for _, node := range g.Hosts {
		h := &host{node: node, timerAt: units.Never}
		config := nic.Config{
			Behaviour: &f.config.NIC, Address: g.Address(node), MAC: g.Address(node).MAC(), Seed: random.Seed(f.config.Seed, "nic", node),
			Buffer: buffer,
			Route:  func(to roce.IPv4, hash uint64) int { return f.routeFrom(h, to, hash) },
			OnTimeout: func(_ units.Time, qp *nic.QP, flight recovery.Flight) {
				if h.counts.Timeouts++; f.Observer != nil {
					f.Observer.TimedOut(qp, flight)
				}
			},
		}
		if towards := f.config.Towards; towards != nil {
			config.Towards = func(peer roce.IPv4) *nic.Behaviour {
				if index := peer - topology.FirstAddress; int(index) < len(g.Hosts) {
					return towards(node, g.Hosts[index])
				}
				return nil
			}
		}
		for i, id := range g.Nodes[node].Ports {
			f.ports[id].host, f.ports[id].index, f.ports[id.Peer()].toHost = h, i, 0xff
			h.ports, config.Ports = append(h.ports, &f.ports[id]), append(config.Ports, g.Link(id).NominalRate())
		}
		h.nic, f.hosts[node] = nic.New(config), h
	}
}

// routeFrom picks one of a host's links towards an address. With no route, the frames will be counted as lost.
func (f *Fabric) routeFrom(h *host, to roce.IPv4, hash uint64) int {
	g := f.config.Graph
	if index := to - topology.FirstAddress; int(index) < len(g.Hosts) {
		if next := f.routes.AppendNext(nil, h.node, g.Hosts[index]); len(next) > 0 {
			return f.ports[next[hash%uint64(len(next))]].index
		}
	}
	return 0
}

// NIC returns the NIC of the host with that node index. Call Kick after giving it work.
func (f *Fabric) NIC(node int) *nic.NIC { return f.hosts[node].nic }

// RemoveNIC makes a host an outside device, whose frames all go to Hooks.Foreign.
func (f *Fabric) RemoveNIC(node int) { f.hosts[node].nic = nil }

// Host returns a host's counters.
func (f *Fabric) Host(node int) HostCounts { return f.hosts[node].counts }

// Kick has the fabric look at a host's NIC, after its owner changed it.
func (f *Fabric) Kick(node int) { f.settle(f.hosts[node]) }

// settle takes from a NIC what an event left: completions, frames to send, and a new deadline.
func (f *Fabric) settle(h *host) {
	for _, p := range h.ports {
		if f.now >= p.busyUntil && h.nic.NextTransmit(p.index, p.blocked) <= f.now {
			f.serve(p)
		} else {
			f.wakeForNIC(p)
		}
	}
	f.tend(h)
}

func (f *Fabric) tend(h *host) {
	for h.nic.Completions() > 0 {
		if c, _ := h.nic.Poll(); f.Completed != nil {
			f.Completed(h.node, c)
		}
	}
	if deadline := h.nic.Deadline(); deadline < h.timerAt {
		h.timerAt = max(deadline, f.now)
		f.addTimer(h.timerAt, hostTimer, h.ports[0])
	}
}

func (f *Fabric) expire(h *host) {
	h.timerAt = units.Never
	h.nic.Expire(f.now)
	f.settle(h)
}

func (f *Fabric) wakeForNIC(p *port) {
	if p.host.nic == nil {
		return
	}
	if at := p.host.nic.NextTransmit(p.index, p.blocked); at != units.Never {
		f.wake(p, max(at, f.now, p.busyUntil))
	}
}

// fromHost returns the next frame that the NIC may send. Under a discipline, data goes there first.
func (f *Fabric) fromHost(p *port) *frame {
	for p.discipline != nil && p.host.nic != nil {
		// While the discipline has a frame to send, only the control classes may overtake it.
		blocked := p.blocked
		if p.discipline.ready() {
			blocked |= dataClasses
		}
		fr, qp := f.fromNIC(p, blocked)
		if fr == nil || fr.class >= roce.ControlClass {
			return fr
		}
		p.state.Queue[fr.class] += fr.charge
		p.state.Depth += fr.charge
		p.discipline.pushFrom(qp, fr)
	}
	if p.host.nic == nil {
		return nil
	}
	fr, _ := f.fromNIC(p, p.blocked)
	return fr
}

func (f *Fabric) fromNIC(p *port, blocked uint8) (*frame, *nic.QP) {
	h := p.host
	t := h.nic.Transmit(f.now, p.index, blocked)
	fr := f.building
	f.building, h.nicNext = nil, false
	if t == nil {
		if fr != nil {
			f.frames.put(fr)
		}
		f.tend(h)
		return nil, nil
	}
	fr.data, fr.charge, fr.class = t.Frame, int32(t.Charge), uint8(t.DSCP.Class())
	f.countSent(h, t)
	if t.QP != nil {
		fr.note.Role = t.Role
		if f.Observer != nil {
			f.Observer.Sent(t)
		}
		f.tend(h)
	}
	return fr, t.QP
}

func (f *Fabric) countSent(h *host, t *nic.Transmission) {
	counts, important := &f.counts, int64(t.DSCP.Tag()&roce.Important)
	counts.Sent++
	counts.Protection.Packets++
	counts.Protection.Protected += important
	switch {
	case t.QP != nil:
		counts.Protection.DataPackets++
		counts.Protection.ProtectedData += important
		if t.Attempt > 1 {
			h.counts.Retransmissions++
		}
	case t.Opcode == roce.CongestionNotification:
		counts.CNPs++
	case !isReply(t.Opcode):
	case t.Syndrome.IsACK():
		counts.ACKs++
	default:
		counts.NAKs++
	}
}

// injectLimit is the queue that a host keeps for frames from its kernel, in frames of the longest kind.
const injectLimit = 1000

// Inject queues a frame from a host's kernel, or from an outside device, at a port of that host.
func (f *Fabric) Inject(id topology.Port, data []byte) {
	p := &f.ports[id]
	f.counts.Sent++
	if len(data) > MaxFrame {
		p.drops[pipeline.DropHost]++
		return
	}
	fr := f.frames.get(len(data))
	copy(fr.data, data)
	fr.class, fr.charge = classOf(data), int32(len(data)+framing)
	if int(p.state.Depth) > injectLimit*f.config.maxCharge() {
		f.drop(p, fr, pipeline.DropBuffer)
		return
	}
	f.enqueue(p, fr)
}

// classOf reads an untagged IPv4 frame's class, which is the one that switches will pause.
func classOf(frame []byte) uint8 {
	if len(frame) < 16 || frame[12] != 0x08 || frame[13] != 0 {
		return 0
	}
	return frame[15] >> 5
}
