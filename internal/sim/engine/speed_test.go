package engine_test

import (
	"fmt"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
)

// BenchmarkSystems is also the work that "make profile" records, so it covers what most runs spend their time on.
func BenchmarkSystems(b *testing.B) {
	for _, system := range []string{"irn", "roce-pfc", "roce-lossy", "dcp", "dlbf"} {
		b.Run(system, func(b *testing.B) {
			var hops int64
			for b.Loop() {
				hops += run(b, `topology: {leaf_spine: {leaves: 8, spines: 8, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}}
					workload: [{poisson: {sizes: storage, load: 25%, duration: 2ms}}]`, "system="+system).Frames.Hops
			}
			b.ReportMetric(float64(b.Elapsed())/float64(hops), "ns/hop")
		})
	}
}

// BenchmarkShards estimates from a run's own counters what more cores than this machine has could gain. The busiest
// shard bounds each window, and all of them meet at its end.
func BenchmarkShards(b *testing.B) {
	for name, topology := range map[string]string{
		"128-hosts": "leaf_spine: {leaves: 8, spines: 8, hosts_per_leaf: 16", "1024-hosts": "fat_tree: {k: 16",
	} {
		for _, workers := range []int{8, 32, 128} {
			b.Run(fmt.Sprint(name, "/", workers), func(b *testing.B) {
				s := load(b, "topology: {"+topology+", rate: 100Gbps, delay: 1us}}\nsystem: irn\n"+
					"workload: [{poisson: {sizes: storage, load: 25%, duration: 200us}}]\nstop: 200us")
				var work engine.Work
				for b.Loop() {
					runWith(b, s, engine.Options{Workers: workers, Worked: func(w engine.Work) { work = w }})
				}
				b.ReportMetric(float64(work.Shards), "shards")
				b.ReportMetric(100*float64(work.Critical)/float64(work.Events), "busiest-%")
				b.ReportMetric(float64(work.Critical)/float64(work.Windows), "busiest-events/window")
			})
		}
	}
}
