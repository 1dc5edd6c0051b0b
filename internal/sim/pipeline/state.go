package pipeline

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// The sets of kinds of frame that faults name most often.
const (
	KindsRoCE = KindData | KindRequest | KindACK | KindNAK | KindCNP
	KindsAll  = KindsRoCE | KindOther | KindLink
)

// Certain is the Chance of a fault that hits every frame it matches.
const Certain = 1 << 53

// BeginRounds starts the count of rounds for a flow with that first PSN.
func (f *Fault) BeginRounds(firstPSN uint32) {
	f.PresentRound, f.FirstPSN, f.NextPSN = 1, firstPSN, firstPSN
}

// Hits returns how many frames the fault has hit.
func (f *Fault) Hits() int64 { return min(f.Struck, f.Count) }

// State is the memory that the pipeline and the traffic manager share.
type State struct {
	// Hop describes the frame that is about to be presented. Each lane has its own.
	Hop   *Hop
	Nodes []NodeState
	Ports []PortState

	// Arena holds the nodes, the ports and their tables in its first Used bytes. Mask is that of its layout.
	Arena []byte
	Used  int
	Mask  uint32

	plan *Plan
}

// AddFault adds a fault for the frames that arrive at a port, and returns its place in the state.
func (s *State) AddFault(port int32, fault Fault) (*Fault, error) {
	p := &s.Ports[port]
	slots := View[Fault](s.Arena, p.Faults, s.plan.Ports[port].Faults)
	// Faults act in the order of their slots, so a free one in the middle is the last resort.
	free := int(p.FaultCount)
	for free > 0 && slots[free-1].End == 0 {
		free--
	}
	if free == len(slots) {
		if free = slices.IndexFunc(slots, func(f Fault) bool { return f.End == 0 }); free < 0 {
			return nil, fmt.Errorf("a link direction has room for %d faults", len(slots))
		}
	}
	// In a live lab other CPUs may be reading the slot, and a fault with no end yet matches nothing.
	slot, end := &slots[free], fault.End
	fault.End = 0
	*slot = fault
	atomic.StoreInt64(&slot.End, end)
	p.FaultCount = max(p.FaultCount, uint32(free+1))
	return slot, nil
}

// Remove ends the fault, and frees its place for another.
func (f *Fault) Remove() { atomic.StoreInt64(&f.End, 0) }

// SetRoutes replaces a switch's routes. next returns its ports towards each host, counted from 0.
func (s *State) SetRoutes(node int, next func(host int) []int32) error {
	n, plan := &s.Nodes[node], s.plan
	routes := View[uint32](s.Arena, n.Routes, plan.Hosts)
	hops := View[int32](s.Arena, n.NextHops, plan.Nodes[node].NextHops)[:0]
	known := map[string]uint32{}
	for host := range routes {
		group := next(host)
		route, found := known[string(bytesOf(group))]
		if !found {
			if len(hops)+len(group) > cap(hops) || len(group) >= 1<<routeCountBits {
				return fmt.Errorf("the routes of %s do not fit its table", plan.Nodes[node].Name)
			}
			route = uint32(len(hops)<<routeCountBits | len(group))
			known[string(bytesOf(group))], hops = route, append(hops, group...)
		}
		routes[host] = route
	}
	return nil
}

// RouteEntry returns where a switch looks up a host's address. For another address it is any place in the arena.
func (s *State) RouteEntry(n *NodeState, address uint32) *byte {
	return &s.Arena[(n.Routes+4*(address-s.plan.FirstAddress))&s.Mask]
}
