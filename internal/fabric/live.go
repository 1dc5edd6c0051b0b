package fabric

import (
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/roce"
)

// PortTowards picks one of a host's ports towards an address, as its NIC would.
func (f *Fabric) PortTowards(node int, to roce.IPv4, hash uint64) topology.Port {
	h := f.hosts[node]
	if len(h.ports) == 1 {
		return h.ports[0].id
	}
	return h.ports[f.routeFrom(h, to, hash)].id
}

// Adopt takes over a frame from a host's kernel that has reached a port over unshaped links, and met their faults.
func (f *Fabric) Adopt(id topology.Port, data []byte) {
	fr := f.frames.get(len(data))
	copy(fr.data, data)
	fr.charge, fr.faultsDone = int32(len(data)+framing), true
	f.counts.Sent++
	f.counts.Hops++
	f.arrive(&f.ports[id], fr)
}
