package topology

import "slices"

// Routes holds, for each node and host, the ports on the paths with the fewest hops. Hosts never forward.
// It is safe for concurrent use.
type Routes struct {
	graph *Graph
	down  func(Port) bool
	zoning
	// hops has, for each zone, each switch's distance.
	hops [][]uint16
}

const unreachable = -1

func noneDown(Port) bool { return false }

// Routes finds the routes that avoid the links for whose two ports down is true. A nil down avoids none.
func (g *Graph) Routes(down func(Port) bool) *Routes {
	if down == nil {
		down = noneDown
	}
	r := &Routes{graph: g, down: down, zoning: g.zoning(down)}
	queue := make([]int32, len(r.trunks))
	for _, rim := range r.rims {
		r.hops = append(r.hops, r.search(rim, queue))
	}
	return r
}

// Hops returns the number of links from a node to a host, or a negative number if there is no route.
func (r *Routes) Hops(node, host int) int {
	g := r.graph
	if node == host {
		return 0
	}
	for _, port := range g.Nodes[host].Ports {
		if g.Neighbour(port) == node && !r.down(port) {
			return 1
		}
	}
	least := unreachable
	if number := r.numbers[node]; number != none {
		if hops := r.hops[r.rack(host).zone][number]; hops > 0 {
			return int(hops)
		}
		return unreachable
	}
	for _, port := range g.Nodes[node].Ports {
		if next := g.Neighbour(port); r.numbers[next] != none && !r.down(port) {
			if hops := r.Hops(next, host); hops > 0 && (least < 0 || hops+1 < least) {
				least = hops + 1
			}
		}
	}
	return least
}

func (r *Routes) rack(host int) *rack { return &r.racks[r.rackOf[r.graph.Nodes[host].Host]] }

// AppendNext appends the node's ports that lead towards the host. If some lead to NVSwitches, it leaves out the
// others, as CalculateRoute does in SimAI's common.h.
func (r *Routes) AppendNext(ports []Port, node, host int) []Port {
	g, next := r.graph, nextHops{ports: ports, first: len(ports)}
	switch hops, number := r.Hops(node, host), r.numbers[node]; {
	case hops <= 0:
	case hops == 1:
		for _, port := range g.Nodes[host].Ports {
			if g.Neighbour(port) == node && !r.down(port) {
				next.add(port.Peer(), false)
			}
		}
	case number == none:
		for _, port := range g.Nodes[node].Ports {
			if to := g.Neighbour(port); g.Nodes[to].Switch && !r.down(port) && r.Hops(to, host) == hops-1 {
				next.add(port, g.Nodes[to].NVSwitch)
			}
		}
	case hops == 2:
		last := r.rack(host).switches
		for _, t := range r.trunks[number] {
			if slices.Contains(last, t.to) {
				next.add(t.port, t.toNVSwitch)
			}
		}
	default:
		distances := r.hops[r.rack(host).zone]
		for _, t := range r.trunks[number] {
			if int(distances[t.to]) == hops-1 {
				next.add(t.port, t.toNVSwitch)
			}
		}
	}
	return next.ports
}

// nextHops gathers ports after the first so many.
type nextHops struct {
	ports       []Port
	first       int
	viaNVSwitch bool
}

func (n *nextHops) add(port Port, toNVSwitch bool) {
	if toNVSwitch && !n.viaNVSwitch {
		n.ports, n.viaNVSwitch = n.ports[:n.first], true
	}
	if toNVSwitch == n.viaNVSwitch {
		n.ports = append(n.ports, port)
	}
}
