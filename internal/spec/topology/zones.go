package topology

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// zoning sorts hosts by how they are reached. A rack is the hosts that hang off the same switches. A zone is the racks
// that have the same switches one link further out, as a pod of a fat tree has. Beyond those switches the routes to
// all of a zone's hosts are the same, so one search serves them all.
//
// Switches go by their own numbers here, from 0, which keeps the arrays short.
type zoning struct {
	// numbers has each node's number as a switch, or none.
	numbers []int32
	// trunks has each switch's working links to other switches.
	trunks [][]trunk
	// rackOf is indexed like Graph.Hosts.
	rackOf []int32
	racks  []rack
	// rims has, for each zone, the switches that are two links from its hosts.
	rims [][]int32
}

type trunk struct {
	port       Port
	to         int32
	toNVSwitch bool
}

type rack struct {
	// switches leaves out those with no trunk, such as an NVSwitch, since no other switch has a route through them.
	switches []int32
	zone     int32
}

const none = -1

func (g *Graph) zoning(down func(Port) bool) zoning {
	z := zoning{numbers: slices.Repeat([]int32{none}, len(g.Nodes)), rackOf: make([]int32, len(g.Hosts))}
	for i := range g.Nodes {
		if g.Nodes[i].Switch {
			z.numbers[i], z.trunks = int32(len(z.trunks)), append(z.trunks, nil)
		}
	}
	all := make([]trunk, 0, max(0, g.PortCount()-len(g.Hosts)))
	for i, number := range z.numbers {
		if number == none {
			continue
		}
		first := len(all)
		for _, port := range g.Nodes[i].Ports {
			if next := g.Neighbour(port); z.numbers[next] != none && !down(port) {
				all = append(all, trunk{port, z.numbers[next], g.Nodes[next].NVSwitch})
			}
		}
		z.trunks[number] = all[first:]
	}
	var racks, zones numbering
	var switches []int32
	for i, host := range g.Hosts {
		switches = switches[:0]
		for _, port := range g.Nodes[host].Ports {
			if number := z.numbers[g.Neighbour(port)]; number != none && len(z.trunks[number]) > 0 && !down(port) {
				switches = append(switches, number)
			}
		}
		switches = sortedSet(switches)
		if z.rackOf[i] = numberOf(&racks, switches); int(z.rackOf[i]) < len(z.racks) {
			continue
		}
		rim := z.rimOf(switches)
		zone := numberOf(&zones, rim)
		if z.racks = append(z.racks, rack{slices.Clone(switches), zone}); int(zone) == len(z.rims) {
			z.rims = append(z.rims, rim)
		}
	}
	return z
}

func (z *zoning) rimOf(switches []int32) (rim []int32) {
	for _, number := range switches {
		for _, t := range z.trunks[number] {
			if !slices.Contains(switches, t.to) {
				rim = append(rim, t.to)
			}
		}
	}
	return sortedSet(rim)
}

// search returns each switch's hops to the hosts inside a rim, or 0 if it has no route. What it says of the hosts' own
// switches means nothing.
func (z *zoning) search(rim, queue []int32) []uint16 {
	hops := make([]uint16, len(z.trunks))
	for _, number := range rim {
		hops[number] = 2
	}
	for queue = append(queue[:0], rim...); len(queue) > 0; queue = queue[1:] {
		for _, t := range z.trunks[queue[0]] {
			if hops[t.to] == 0 {
				hops[t.to], queue = hops[queue[0]]+1, append(queue, t.to)
			}
		}
	}
	return hops
}

// order lists the indexes of the hosts so that each zone and each rack is in one piece.
func (z *zoning) order() []int32 {
	order := make([]int32, len(z.rackOf))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		rackA, rackB := z.rackOf[a], z.rackOf[b]
		return int(cmp.Or(z.racks[rackA].zone-z.racks[rackB].zone, rackA-rackB, a-b))
	})
	return order
}

func sortedSet(list []int32) []int32 {
	slices.Sort(list)
	return slices.Compact(list)
}

// numbering numbers lists from 0, in the order in which they first come.
type numbering struct {
	known map[string]int32
	key   []byte
}

func numberOf[T int32 | int64](n *numbering, list []T) int32 {
	n.key = n.key[:0]
	for _, value := range list {
		n.key = binary.AppendVarint(n.key, int64(value))
	}
	number, found := n.known[string(n.key)]
	if !found {
		if n.known == nil {
			n.known = map[string]int32{}
		}
		number = int32(len(n.known))
		n.known[string(n.key)] = number
	}
	return number
}
