package engine_test

import "testing"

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
