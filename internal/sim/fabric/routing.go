package fabric

import (
	"encoding/binary"
	"slices"

	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
)

// installRoutes gives every switch the routes that avoid the links now known to be down.
func (f *Fabric) installRoutes() error {
	f.routes = f.config.Graph.Routes(func(p topology.Port) bool { return f.ports[p].knownDown > 0 })
	for node := range f.config.Graph.Nodes {
		if err := f.installRoutesAt(node); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fabric) installRoutesAt(node int) error {
	g := f.config.Graph
	if !g.Nodes[node].Switch {
		return nil
	}
	var next []topology.Port
	// Hosts of a class share their next hops, except at the switch that they hang off.
	byClass := make([][]int32, f.routes.Classes())
	return f.state.SetRoutes(node, func(index int) []int32 {
		host := g.Hosts[index]
		group := &byClass[f.routes.Class(host)]
		if *group == nil || f.routes.Hops(node, host) == 1 {
			next, *group = f.withCarrier(f.routes.AppendNext(next[:0], node, host)), []int32{}
			for _, p := range next {
				*group = append(*group, int32(p))
			}
		}
		return *group
	})
}

// forAnotherHost reports whether a frame is IPv4 for another host of the fabric. Hosts do not forward.
func (s *shard) forAnotherHost(h *Node, frame []byte) bool {
	const etherType, destination = 12, 30
	if len(frame) < destination+4 || binary.BigEndian.Uint16(frame[etherType:]) != 0x0800 {
		return false
	}
	g := s.config.Graph
	index := roce.IPv4(binary.BigEndian.Uint32(frame[destination:])) - topology.FirstAddress
	return int(index) < len(g.Hosts) && g.Hosts[index] != h.Index()
}

// withCarrier leaves out the next hops whose link is down, unless that is all of them.
func (f *Fabric) withCarrier(next []topology.Port) []topology.Port {
	if !slices.ContainsFunc(next, func(p topology.Port) bool { return !f.ports[p].noCarrier }) {
		return next
	}
	return slices.DeleteFunc(next, func(p topology.Port) bool { return f.ports[p].noCarrier })
}

// senseCarrier lets the switches at the ends of some links see whether those are down, long before routing does.
// Only a path policy that watches its ports does so. A hash keeps its members until routing changes them.
func (f *Fabric) senseCarrier(ports []topology.Port) {
	if f.OnCarrier != nil {
		f.OnCarrier()
	}
	if !f.config.NIC.Paths.NeedsQueues {
		return
	}
	down := map[topology.Port]bool{}
	for _, active := range f.faults.active {
		if spec := &active.spec; spec.Action == fault.Down && spec.Start <= f.now && f.now < spec.Until() {
			for _, p := range active.ports {
				down[p] = true
			}
		}
	}
	var nodes []int
	for _, p := range ports {
		f.ports[p].noCarrier, nodes = down[p], append(nodes, f.config.Graph.Owner(p))
	}
	slices.Sort(nodes)
	for _, node := range slices.Compact(nodes) {
		if err := f.installRoutesAt(node); err != nil {
			f.fail(err)
		}
	}
}
