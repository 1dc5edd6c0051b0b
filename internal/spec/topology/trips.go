package topology

import "github.com/rocelab/rocelab/units"

type delays struct {
	least, most units.Time
	known       bool
}

// Propagation returns the shortest and the longest round trip between two hosts, counting only the links' delays.
// It covers every path with the fewest hops, in a graph that has passed Check.
func (g *Graph) Propagation() (shortest, longest units.Time) {
	twins, routes := g.Twins(), g.Routes(nil)
	senders := twins.Senders(g)
	known := make([]delays, len(g.Nodes))
	shortest = units.Never
	for _, dst := range twins.First {
		clear(known)
		for _, src := range senders {
			if routes.Hops(src, dst) > 0 {
				d := routes.delays(src, dst, known)
				shortest, longest = min(shortest, 2*d.least), max(longest, 2*d.most)
			}
		}
	}
	return shortest, longest
}

func (r *Routes) delays(node, dst int, known []delays) delays {
	if known[node].known || node == dst {
		return known[node]
	}
	d := delays{least: units.Never, known: true}
	for _, port := range r.AppendNext(nil, node, dst) {
		rest, delay := r.delays(r.graph.Neighbour(port), dst, known), r.graph.Link(port).Delay
		d.least, d.most = min(d.least, rest.least+delay), max(d.most, rest.most+delay)
	}
	known[node] = d
	return d
}
