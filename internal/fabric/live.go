package fabric

import (
	"slices"

	"github.com/rocelab/rocelab/internal/fault"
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
	f.arrive(&f.ports[id], fr)
}

// RemoveFaults removes the faults for which chosen is true, and returns how many those were.
func (f *Fabric) RemoveFaults(chosen func(spec fault.Spec, ports []topology.Port) bool) int {
	var removed []*activeFault
	for _, active := range f.faults.active {
		if active.cleared = chosen(active.spec, active.ports); active.cleared {
			removed = append(removed, active)
		}
	}
	isCleared := func(active *activeFault) bool { return active.cleared }
	f.faults.active = slices.DeleteFunc(f.faults.active, isCleared)
	for flow, faults := range f.faults.byFlow {
		f.faults.byFlow[flow] = slices.DeleteFunc(faults, isCleared)
	}
	for _, active := range removed {
		for _, rule := range active.rules {
			rule.Remove()
		}
		switch active.spec.Action {
		case fault.Slow:
			f.applyRates(active.ports)
		case fault.Down:
			f.reroute(active, f.now, false)
		}
	}
	return len(removed)
}
