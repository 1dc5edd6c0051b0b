package topology

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

// nearlyRegular returns pods of racks under spines, in which a few links are slower or missing, or hosts have two.
func nearlyRegular(random *rand.Rand) *Graph {
	g := &Graph{}
	add := func(isSwitch bool) int { return g.AddNode(fmt.Sprint(len(g.Nodes)), isSwitch) }
	join := func(a, b int) {
		link := Link{A: a, B: b, Rate: units.Gbps, Delay: 100}
		if random.IntN(15) == 0 {
			link.Delay = units.Time(random.IntN(200))
		}
		g.AddLink(link)
	}
	core := add(true)
	for range 1 + random.IntN(3) {
		spines := []int{add(true), add(true)}
		join(spines[0], core)
		join(spines[1], core)
		for range 1 + random.IntN(3) {
			leaf := add(true)
			for _, spine := range spines[random.IntN(10)/9:] {
				join(leaf, spine)
			}
			for range 2 {
				host := add(false)
				if join(host, leaf); random.IntN(12) == 0 {
					join(host, spines[0])
				}
			}
		}
	}
	return g
}

func TestRepresentativesStandForAllHosts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 150 {
		g := nearlyRegular(random)
		// What a host sees is the multiset of its delays from all others.
		view := func(routes *Routes, dst int) string {
			known, counts := map[int]delays{dst: {}}, map[delays]int{}
			for _, src := range g.Hosts {
				counts[routes.delays(src, dst, known)]++
			}
			return fmt.Sprint(counts)
		}
		hosts, routes := g.Representatives()
		views := map[string]bool{}
		for _, host := range hosts {
			views[view(routes, host)] = true
		}
		all := g.Routes(nil)
		for _, host := range g.Hosts {
			if !views[view(all, host)] {
				t.Fatalf("graph %d: none of %v stands for node %d in %v", i, hosts, host, g.Links)
			}
		}
	}
}

func TestAFatTreeHasARepresentativeForEachPod(t *testing.T) {
	if hosts, _ := must(FatTree{K: 8, HostsPerEdge: param.None}.Graph()).Representatives(); len(hosts) != 8 {
		t.Errorf("got %v", hosts)
	}
}
