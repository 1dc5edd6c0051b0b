// Package topologytest draws fabrics for tests.
package topologytest

import (
	"fmt"
	"math/rand/v2"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// NearlyRegular returns pods of leaves under spines and cores. Now and then a link is slower, missing or doubled,
// joins any two nodes, or gives a host a second switch or an NVSwitch. Hosts are numbered in no order.
func NearlyRegular(random *rand.Rand) *topology.Graph {
	g, oddity := &topology.Graph{}, []int{4, 15, 60, 1000}[random.IntN(4)]
	odd := func() bool { return random.IntN(oddity) == 0 }
	row := func(count int, isSwitch bool) (nodes []int) {
		for range count {
			nodes = append(nodes, g.AddNode(fmt.Sprint("n", len(g.Nodes)), isSwitch))
		}
		return nodes
	}
	join := func(a int, others ...int) {
		for i, b := range others {
			link := topology.Link{A: a, B: b, Rate: units.Gbps, Delay: 100}
			if odd() {
				link.Rate, link.Delay = units.Gbps<<random.IntN(2), units.Time(random.IntN(200))
			}
			if i == 0 || !odd() {
				g.AddLink(link)
			}
			if odd() {
				g.AddLink(link)
			}
		}
	}
	pods, leaves, hostsPerLeaf := 1+random.IntN(3), 1+random.IntN(3), 1+random.IntN(3)
	hosts := row(pods*leaves*hostsPerLeaf+1, false)
	random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	cores, nvSwitch := row(2, true), row(1, true)[0]
	g.Nodes[nvSwitch].NVSwitch = true
	join(hosts[0], cores[0])
	for range pods {
		spines := row(2, true)
		join(spines[0], cores...)
		join(spines[1], cores[1])
		for _, leaf := range row(leaves, true) {
			join(leaf, spines...)
			for range hostsPerLeaf {
				hosts = hosts[1:]
				if join(hosts[0], leaf); odd() {
					join(hosts[0], []int{spines[0], nvSwitch}[random.IntN(2)])
				}
			}
		}
	}
	for odd() || oddity < 10 && random.IntN(4) > 0 {
		ends := random.Perm(len(g.Nodes))
		join(ends[0], ends[1])
	}
	return g
}
