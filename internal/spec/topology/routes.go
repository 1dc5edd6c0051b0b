package topology

import (
	"encoding/binary"
	"slices"
)

// Routes holds, for each node and host, the ports on the paths with the fewest hops. Hosts never forward.
type Routes struct {
	graph *Graph
	down  func(Port) bool
	// Hosts that hang off the same neighbours share their distances, so a search is needed per rack only.
	classOf   []int32
	distances [][]int16
}

const unreachable = -1

// Routes finds the routes that avoid the ports for which down is true. A nil down avoids none.
func (g *Graph) Routes(down func(Port) bool) *Routes { return g.routesTo(g.Hosts, down) }

func (g *Graph) routesTo(hosts []int, down func(Port) bool) *Routes {
	if down == nil {
		down = func(Port) bool { return false }
	}
	r := &Routes{graph: g, down: down, classOf: slices.Repeat([]int32{unreachable}, len(g.Hosts))}
	classes := map[string]int32{}
	for _, node := range hosts {
		var neighbours []int
		for _, port := range g.Nodes[node].Ports {
			if !down(port) {
				neighbours = append(neighbours, g.Neighbour(port))
			}
		}
		slices.Sort(neighbours)
		var key []byte
		for _, neighbour := range neighbours {
			key = binary.AppendUvarint(key, uint64(neighbour))
		}
		class, known := classes[string(key)]
		if !known {
			class = int32(len(r.distances))
			classes[string(key)] = class
			r.distances = append(r.distances, r.search(neighbours))
		}
		r.classOf[g.Nodes[node].Host] = class
	}
	return r
}

// search returns each node's hops to a host that has the given neighbours.
func (r *Routes) search(neighbours []int) []int16 {
	g := r.graph
	distance := slices.Repeat([]int16{unreachable}, len(g.Nodes))
	queue := slices.Compact(neighbours)
	for _, node := range queue {
		distance[node] = 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if !g.Nodes[queue[0]].Switch {
			continue
		}
		for _, port := range g.Nodes[queue[0]].Ports {
			if next := g.Neighbour(port); distance[next] == unreachable && !r.down(port) {
				distance[next] = distance[queue[0]] + 1
				queue = append(queue, next)
			}
		}
	}
	return distance
}

// Class returns a number that is equal for hosts that are attached to the same neighbours.
func (r *Routes) Class(host int) int { return int(r.classOf[r.graph.Nodes[host].Host]) }

// Classes returns how many values Class takes.
func (r *Routes) Classes() int { return len(r.distances) }

// Hops returns the number of links from a node to a host, or a negative number if there is no route.
func (r *Routes) Hops(node, host int) int {
	if node == host {
		return 0
	}
	return int(r.distances[r.Class(host)][node])
}

// AppendNext appends the node's ports that lead towards the host. If some lead to NVSwitches, it leaves out the
// others, as CalculateRoute does in SimAI's common.h.
func (r *Routes) AppendNext(ports []Port, node, host int) []Port {
	g, hops := r.graph, r.Hops(node, host)
	if hops <= 0 {
		return ports
	}
	distance, before, viaNVSwitch := r.distances[r.Class(host)], len(ports), false
	for _, port := range g.Nodes[node].Ports {
		next := g.Neighbour(port)
		if nearer := next == host || g.Nodes[next].Switch && int(distance[next]) == hops-1; !nearer || r.down(port) {
			continue
		}
		if g.Nodes[next].NVSwitch && !viaNVSwitch {
			ports, viaNVSwitch = ports[:before], true
		}
		if g.Nodes[next].NVSwitch == viaNVSwitch {
			ports = append(ports, port)
		}
	}
	return ports
}
