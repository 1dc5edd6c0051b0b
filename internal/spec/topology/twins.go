package topology

import "slices"

// Twins says which hosts can change places without changing the fabric, as those of one pod of a fat tree can.
// Whatever holds for the paths of one holds for those of the others, so a search of all pairs needs only a few.
type Twins struct {
	// Kind is equal, by node, for hosts that have the same links to the same neighbours.
	Kind []int32
	// Role is equal for hosts of one kind, and for hosts that have the same link to leaves that are alike.
	Role []int32
	// Leaf has each host's leaf, or a negative number. A leaf is a switch whose hosts have no other link, and whose
	// other neighbours have no hosts. Leaves are alike if their hosts' links are, and they have the same Uplinks.
	Leaf []int32
	// Uplinks has each leaf's ports to other switches, by node.
	Uplinks [][]Port
	// First has the first host of each role.
	First []int
}

// Pair is equal for two pairs of hosts whose paths are alike.
type Pair struct {
	from, to int32
	sameLeaf bool
}

// Pair returns what the paths from one host to another depend on.
func (t *Twins) Pair(from, to int) Pair { return Pair{t.Role[from], t.Role[to], t.SameLeaf(from, to)} }

// SameLeaf reports whether two hosts hang off one leaf.
func (t *Twins) SameLeaf(a, b int) bool { return t.Leaf[a] != none && t.Leaf[a] == t.Leaf[b] }

// Senders returns a host of each kind, which is not the one in First if there is another.
// Their paths to the hosts in First are like those of all pairs.
func (t *Twins) Senders(g *Graph) []int {
	var senders []int
	for _, host := range g.Hosts {
		if kind := int(t.Kind[host]); kind < len(senders) {
			senders[kind] = host
		} else {
			senders = append(senders, host)
		}
	}
	return senders
}

// Twins compares the graph's hosts.
func (g *Graph) Twins() *Twins {
	count := len(g.Nodes)
	t := &Twins{Kind: make([]int32, count), Role: make([]int32, count), Leaf: slices.Repeat([]int32{none}, count), Uplinks: make([][]Port, count)}
	likeness := t.findLeaves(g)
	var kinds, roles numbering
	var key []int64
	for _, host := range g.Hosts {
		ports := g.Nodes[host].Ports
		key = g.appendLinks(key[:0], ports)
		t.Kind[host] = numberOf(&kinds, key)
		if len(ports) > 0 && likeness[g.Neighbour(ports[0])] != none {
			// The leaf's likeness takes the place of its number, and is negative so as not to be another's.
			t.Leaf[host] = int32(g.Neighbour(ports[0]))
			key[0] = -1 - int64(likeness[t.Leaf[host]])
		}
		if t.Role[host] = numberOf(&roles, key); int(t.Role[host]) == len(t.First) {
			t.First = append(t.First, host)
		}
	}
	return t
}

// findLeaves returns, by node, a number that is equal for leaves that are alike, or none.
func (t *Twins) findLeaves(g *Graph) []int32 {
	hasHosts := make([]bool, len(g.Nodes))
	for _, host := range g.Hosts {
		for _, port := range g.Nodes[host].Ports {
			hasHosts[g.Neighbour(port)] = true
		}
	}
	spoils := func(port Port) bool {
		next := g.Neighbour(port)
		if g.Nodes[next].Switch {
			return hasHosts[next]
		}
		return len(g.Nodes[next].Ports) > 1
	}
	likeness := slices.Repeat([]int32{none}, len(g.Nodes))
	var leaves numbering
	for i, node := range g.Nodes {
		if !node.Switch || node.NVSwitch || !hasHosts[i] || slices.ContainsFunc(node.Ports, spoils) {
			continue
		}
		var key []int64
		for _, port := range node.Ports {
			if link := g.Link(port); g.Nodes[g.Neighbour(port)].Switch {
				t.Uplinks[i] = append(t.Uplinks[i], port)
			} else {
				key = append(key, none, int64(link.Rate), int64(link.Delay))
			}
		}
		likeness[i] = numberOf(&leaves, g.appendLinks(key, t.Uplinks[i]))
	}
	return likeness
}

func (g *Graph) appendLinks(key []int64, ports []Port) []int64 {
	for _, port := range ports {
		key = append(key, int64(g.Neighbour(port)), int64(g.Link(port).Rate), int64(g.Link(port).Delay))
	}
	return key
}
