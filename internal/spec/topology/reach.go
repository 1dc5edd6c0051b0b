package topology

import (
	"fmt"
	"slices"
)

// Reach says which hosts have a path between them. It is much smaller than Routes.
//
// An island is switches that are joined to each other, or a link between two hosts. Since hosts do not forward,
// two of them have a path if they are on the same island.
type Reach struct {
	graph *Graph
	// islands lists, for each host's node, the islands that it is on, in rising order.
	islands [][]int
}

// Reach finds the graph's islands.
func (g *Graph) Reach() *Reach {
	islandOf := slices.Repeat([]int{unreachable}, len(g.Nodes))
	for first, node := range g.Nodes {
		if !node.Switch || islandOf[first] != unreachable {
			continue
		}
		islandOf[first] = first
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			for _, port := range g.Nodes[queue[0]].Ports {
				if next := g.Neighbour(port); g.Nodes[next].Switch && islandOf[next] == unreachable {
					islandOf[next], queue = first, append(queue, next)
				}
			}
		}
	}
	r := &Reach{graph: g, islands: make([][]int, len(g.Nodes))}
	for _, host := range g.Hosts {
		var islands []int
		for _, port := range g.Nodes[host].Ports {
			island := islandOf[g.Neighbour(port)]
			if island == unreachable {
				island = len(g.Nodes) + int(port/2)
			}
			islands = append(islands, island)
		}
		slices.Sort(islands)
		r.islands[host] = slices.Compact(islands)
	}
	return r
}

// Check returns an error if no path leads from one host to the other.
func (r *Reach) Check(from, to int) error {
	for _, island := range r.islands[from] {
		if _, shared := slices.BinarySearch(r.islands[to], island); shared {
			return nil
		}
	}
	return fmt.Errorf("no path leads from %s to %s, and hosts do not forward", r.graph.Nodes[from].Name, r.graph.Nodes[to].Name)
}

// CheckAll is Check for every pair of a host in from and a host in to.
func (r *Reach) CheckAll(from, to []int) error {
	to = r.unlike(to)
	for _, a := range r.unlike(from) {
		for _, b := range to {
			if err := r.Check(a, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlike keeps one of the hosts that are on the same islands.
func (r *Reach) unlike(hosts []int) []int {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(hosts), func(host int) bool {
		key := fmt.Sprint(r.islands[host])
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// joinsAny reports whether some two hosts have a path.
func (r *Reach) joinsAny() bool {
	all := slices.Concat(r.islands...)
	slices.Sort(all)
	return len(slices.Compact(all)) < len(all)
}
