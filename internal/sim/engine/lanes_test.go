package engine_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/loader"
)

func TestTheKernelDatapathsGiveNativesResultsOnAnyNumberOfWorkers(t *testing.T) {
	testenv.Root(t)
	const fabric = `
topology: {leaf_spine: {leaves: 6, spines: 3, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}}
workload: [{permutation: {size: 200KB}}, {incast: {senders: 12, dst: h0, size: 50KB}}]
faults: [{from: leaf0, to: spine0, action: drop, probability: 1%}]
`
	for _, set := range [][]string{{"lb=conga"}, {"system=dcp"}, {"lb=themis", "recovery=sr"}} {
		s := load(t, fabric, set...)
		want := runWith(t, s, engine.Options{Workers: 1})
		for _, datapath := range []loader.Kind{loader.XDP, loader.TC} {
			for _, workers := range []int{1, 2, 5} {
				var work engine.Work
				got := runWith(t, s, engine.Options{Datapath: datapath, Workers: workers, Worked: func(w engine.Work) { work = w }})
				if work.Shards != workers {
					t.Errorf("%v on %s: %d workers had %d shards", set, datapath, workers, work.Shards)
				}
				if want.Datapath = string(datapath); !reflect.DeepEqual(got, want) {
					t.Errorf("%v on %s with %d workers:\n%.2000s", set, datapath, workers, cmp.Diff(want, got))
				}
			}
		}
	}
}
