package topology

import "github.com/rocelab/rocelab/units"

type delays struct{ least, most units.Time }

// Propagation returns the shortest and the longest round trip between two hosts, counting only the links' delays.
// It covers every path with the fewest hops, in a graph that has passed Check.
func (g *Graph) Propagation() (shortest, longest units.Time) {
	hosts, routes := g.Representatives()
	shortest = units.Never
	for _, dst := range hosts {
		known := map[int]delays{dst: {}}
		for _, src := range g.Hosts {
			if routes.Hops(src, dst) > 0 {
				d := routes.delays(src, dst, known)
				shortest, longest = min(shortest, 2*d.least), max(longest, 2*d.most)
			}
		}
	}
	return shortest, longest
}

func (r *Routes) delays(node, dst int, known map[int]delays) delays {
	d, found := known[node]
	if found {
		return d
	}
	d.least = units.Never
	for _, port := range r.AppendNext(nil, node, dst) {
		rest, delay := r.delays(r.graph.Neighbour(port), dst, known), r.graph.Link(port).Delay
		d = delays{min(d.least, rest.least+delay), max(d.most, rest.most+delay)}
	}
	known[node] = d
	return d
}
