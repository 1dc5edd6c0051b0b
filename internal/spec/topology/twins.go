package topology

import (
	"fmt"
	"slices"
)

// Representatives returns one host of each set of twins, and routes that lead to those hosts only.
//
// Twins can change places without changing the fabric, as the hosts of one pod of a fat tree can. Whatever holds
// for the paths to one holds for those to the others, so a search of all pairs needs only these destinations.
func (g *Graph) Representatives() ([]int, *Routes) {
	var hosts []int
	type place struct{ host, rack int }
	seen, kinds := map[place]bool{}, map[string]int{}
	kindOf := make([]int, len(g.Nodes))
	for node := range g.Nodes {
		// A switch may change places with another and take its hosts along. A host with one link moves with its switch.
		key := g.linksKey(node)
		if g.hangsOffOneSwitch(node) {
			key = linkKey(anyHost, g.Link(g.Nodes[node].Ports[0]))
		}
		if kinds[key] == 0 {
			kinds[key] = len(kinds) + 1
		}
		kindOf[node] = kinds[key]
	}
	for _, host := range g.Hosts {
		at := place{host: kindOf[host]}
		if g.hangsOffOneSwitch(host) {
			at.rack = kindOf[g.Neighbour(g.Nodes[host].Ports[0])]
		}
		if !seen[at] {
			seen[at], hosts = true, append(hosts, host)
		}
	}
	return hosts, g.routesTo(hosts, nil)
}

const anyHost = -1

func (g *Graph) hangsOffOneSwitch(node int) bool {
	n := &g.Nodes[node]
	return !n.Switch && len(n.Ports) == 1 && g.Nodes[g.Neighbour(n.Ports[0])].Switch
}

// linksKey is equal for nodes that have the same links to the same neighbours, whichever hosts hang off them.
func (g *Graph) linksKey(node int) string {
	links := make([]string, len(g.Nodes[node].Ports))
	for i, port := range g.Nodes[node].Ports {
		neighbour := g.Neighbour(port)
		if g.hangsOffOneSwitch(neighbour) {
			neighbour = anyHost
		}
		links[i] = linkKey(neighbour, g.Link(port))
	}
	slices.Sort(links)
	return fmt.Sprint(g.Nodes[node].NVSwitch, links)
}

func linkKey(neighbour int, link Link) string {
	return fmt.Sprintf("%d %d %d,", neighbour, int64(link.Rate), int64(link.Delay))
}
