package loader

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/roce"
)

// Hosts need not exist to have routes. The first switch sends each range to another of its ports, and some nowhere.
func TestEveryHostIsFoundInItsRange(t *testing.T) {
	const hosts = 1000
	groups := [][]int32{{fromH0}, uplinks[:1], uplinks[1:2], nil, uplinks[2:]}
	onEachDatapath(t, func(t *testing.T, kind Kind) {
		for _, c := range []struct {
			width    int
			shuffled bool
		}{{hosts, false}, {7, false}, {3, true}, {1, false}, {1, true}} {
			plan := testPlan()
			plan.Hosts, plan.Nodes[nodeS0].Ranges, plan.Nodes[nodeS1].Ranges = hosts, hosts/c.width+2, 2
			for host := range int32(hosts) {
				plan.Order = append(plan.Order, host)
			}
			if c.shuffled {
				rand.New(rand.NewPCG(1, 1)).Shuffle(hosts, func(i, j int) { plan.Order[i], plan.Order[j] = plan.Order[j], plan.Order[i] })
			}
			r := openRig(t, kind, plan)
			must(t, r.State().SetRoutes(nodeS0, func(yield func(int, []int32) bool) {
				for first := 0; first < hosts && yield(first, groups[first/c.width%len(groups)]); {
					first += c.width
				}
			}))
			if ranged := r.State().Nodes[nodeS0].RangeCount > 0; ranged != (c.width > 1) {
				t.Errorf("%+v: keeps ranges is %v", c, ranged)
			}
			for place, host := range plan.Order {
				verdict, _ := r.present(fromH0, data(func(p *roce.Packet) { p.Dst = addressH0 + roce.IPv4(host) }))
				want := groups[place/c.width%len(groups)]
				if want == nil && verdict.Reason != pipeline.DropNoRoute || want != nil && verdict.Port != want[0] {
					t.Fatalf("%+v: host %d at place %d got %+v, want %v", c, host, place, verdict, want)
				}
			}
		}
	})
}

func TestOnlyNativeHasMoreHostsThanTheirAddressBlock(t *testing.T) {
	for hosts, fits := range map[int]bool{131_070: true, 131_071: false} {
		plan := testPlan()
		plan.Hosts = hosts
		l, err := pipeline.NewLayout(plan)
		must(t, err)
		if err := l.CheckKernel(); (err == nil) != fits {
			t.Errorf("%d hosts: %v", hosts, err)
		}
	}
}

// The first switch's table puts all of the second's state where a signed offset would not reach.
func TestNativeUsesAnArenaBeyondTheKernelsLimit(t *testing.T) {
	plan, switches := testPlan(), 0
	plan.Policy = pipeline.StagePlan{Name: "drill", Params: []uint64{2}, TableBytes: func(_, _, _ int) int {
		switches++
		return []int{64, 3 << 30}[switches%2]
	}}
	if _, err := pipeline.Open(string(XDP), plan); err == nil || !strings.Contains(err.Error(), "use --datapath native") {
		t.Errorf("xdp gives %v", err)
	}
	r := openRig(t, Native, plan)
	verdict, _ := r.present(toH1, data(func(p *roce.Packet) { p.Src, p.Dst = addressH1, addressH0 }))
	if r.State().Nodes[nodeS1].Routes < 3<<30 || !slices.Contains([]int32{3, 5, 7}, verdict.Port) {
		t.Errorf("routes at %d give %+v", r.State().Nodes[nodeS1].Routes, verdict)
	}
}
