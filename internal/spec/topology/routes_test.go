package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/topology/topologytest"
)

// plainSearch finds every node's hops and next hops to one host, sharing nothing with other hosts.
func plainSearch(g *topology.Graph, down func(topology.Port) bool, host int) (hops []int, next [][]topology.Port) {
	hops, next = slices.Repeat([]int{-1}, len(g.Nodes)), make([][]topology.Port, len(g.Nodes))
	hops[host] = 0
	for queue := []int{host}; len(queue) > 0; queue = queue[1:] {
		for _, port := range g.Nodes[queue[0]].Ports {
			far := g.Neighbour(port)
			if down(port) {
				continue
			}
			if hops[far] < 0 {
				if hops[far] = hops[queue[0]] + 1; g.Nodes[far].Switch {
					queue = append(queue, far)
				}
			}
			if hops[far] == hops[queue[0]]+1 {
				next[far] = append(next[far], port.Peer())
			}
		}
	}
	toNVSwitch := func(p topology.Port) bool { return g.Nodes[g.Neighbour(p)].NVSwitch }
	for node := range next {
		if slices.Sort(next[node]); slices.ContainsFunc(next[node], toNVSwitch) {
			next[node] = slices.DeleteFunc(next[node], func(p topology.Port) bool { return !toNVSwitch(p) })
		}
	}
	return hops, next
}

// someLinks draws about one in so many of the links that among accepts.
func someLinks(random *rand.Rand, g *topology.Graph, oneIn int, among func(topology.Port) bool) func(topology.Port) bool {
	chosen := make([]bool, len(g.Links))
	for i := range chosen {
		chosen[i] = among(topology.Port(2*i)) && random.IntN(oneIn) == 0
	}
	return func(p topology.Port) bool { return chosen[p/2] }
}

func anyLink(topology.Port) bool { return true }

func TestRoutesAndTheirRangesAreThoseOfAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 400 {
		g := topologytest.NearlyRegular(random)
		down := someLinks(random, g, []int{3, 10, 1000}[i%3], anyLink)
		routes := g.Routes(down)
		ranges := routes.Ranges()
		for place, index := range ranges.Order {
			host := g.Hosts[index]
			hops, next := plainSearch(g, down, host)
			for node := range g.Nodes {
				got := routes.AppendNext(nil, node, host)
				if routes.Hops(node, host) != hops[node] || !slices.Equal(got, next[node]) {
					t.Fatalf("graph %d, %d to %d: %d hops by %v, want %d by %v", i, node, host, routes.Hops(node, host), got, hops[node], next[node])
				}
				if !g.Nodes[node].Switch {
					continue
				}
				for first, ports := range ranges.Of(node) {
					if first <= place {
						got = slices.Clone(ports)
					}
				}
				if !slices.Equal(got, next[node]) {
					t.Fatalf("graph %d, %d to %d: the range has %v, want %v", i, node, host, got, next[node])
				}
			}
		}
	}
}

// size counts a switch's ranges, and the ports of its different groups.
func size(ranges *topology.Ranges, node int) (count, ports int) {
	seen := map[string]bool{}
	for _, next := range ranges.Of(node) {
		if count++; !seen[fmt.Sprint(next)] {
			seen[fmt.Sprint(next)], ports = true, ports+len(next)
		}
	}
	return count, ports
}

func TestFailuresGrowTheRoutesNoMoreThanForeseen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for i := range 1000 {
		g := topologytest.NearlyRegular(random)
		whole, mayFail := g.Routes(nil), someLinks(random, g, []int{1, 5, 20}[i%3], anyLink)
		moreRanges, moreGroups := whole.Growth(mayFail)
		before, after := whole.Ranges(), g.Routes(someLinks(random, g, 1+i%2, mayFail)).Ranges()
		if !slices.Equal(before.Order, after.Order) {
			t.Fatalf("graph %d: the order %v became %v", i, before.Order, after.Order)
		}
		for n, node := range g.Nodes {
			if !node.Switch {
				continue
			}
			trunks := len(slices.DeleteFunc(slices.Clone(node.Ports), func(p topology.Port) bool { return !g.Nodes[g.Neighbour(p)].Switch }))
			ranges, ports := size(before, n)
			if gotRanges, gotPorts := size(after, n); gotRanges > ranges+moreRanges || gotPorts > ports+moreGroups*trunks {
				t.Fatalf("graph %d, node %d: %d ranges and %d ports became %d and %d", i, n, ranges, ports, gotRanges, gotPorts)
			}
		}
	}
}

func TestASwitchOfAFatTreeHasFewRanges(t *testing.T) {
	const k = 16
	g := fatTree(t, k)
	ranges := g.Routes(nil).Ranges()
	for node := len(g.Hosts); node < len(g.Nodes); node++ {
		if count, ports := size(ranges, node); count > 2*k || ports != k {
			t.Fatalf("%s has %d ranges with %d ports", g.Nodes[node].Name, count, ports)
		}
	}
}
