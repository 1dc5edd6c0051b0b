package fabric

import (
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/setup"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
)

// PortTowards picks one of a host's ports towards an address, as its NIC would.
func (f *Fabric) PortTowards(node int, to roce.IPv4, hash uint64) topology.Port {
	h := &f.nodes[node]
	if len(h.ports) == 1 {
		return h.ports[0].id
	}
	return h.ports[f.routeFrom(h, to, hash)].id
}

// Adopt takes over a frame from a host's kernel that has reached a port over unshaped links, and met their faults.
func (f *Fabric) Adopt(id topology.Port, data []byte) {
	s := f.ports[id].node.shard
	fr := s.frames.get(len(data))
	copy(fr.data, data)
	fr.charge = int32(len(data) + setup.Framing)
	s.counts.Sent++
	s.counts.Hops++
	s.present(&f.ports[id], fr, true)
}

// injectLimit is the queue that a host keeps for frames from its kernel, in frames of the longest kind.
const injectLimit = 1000

// Inject queues a frame from a host's kernel, or from an outside device, at a port of that host.
func (f *Fabric) Inject(id topology.Port, data []byte) {
	p := &f.ports[id]
	s := p.node.shard
	s.counts.Sent++
	if len(data) > MaxFrame {
		p.drops.add(pipeline.DropHost)
		return
	}
	fr := s.frames.get(len(data))
	copy(fr.data, data)
	fr.class, fr.charge = classOf(data), int32(len(data)+setup.Framing)
	if int(p.state.Depth) > injectLimit*f.config.MaxCharge() {
		s.drop(p, id, fr, pipeline.DropBuffer)
		return
	}
	s.enqueue(p, fr)
}

// classOf reads an untagged IPv4 frame's class, which is the one that switches will pause.
func classOf(frame []byte) uint8 {
	if len(frame) < 16 || frame[12] != 0x08 || frame[13] != 0 {
		return 0
	}
	return frame[15] >> 5
}
