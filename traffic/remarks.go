package traffic

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterRemark(catalog.FlowControl, "pfc", catalog.NoPauses, func(run catalog.Figures) string {
		if run.Number("drops.buffer") > 0 {
			return ", though the buffer dropped " + run.Count("drops.buffer", "frame") +
				": a frame that finds no headroom, or its egress queue at its limit, draws no pause"
		}
		return ": no ingress port filled its share of the buffer; the deepest queue was " + run.Size("peak_queue.bytes")
	})
	// Congestion control for credits has rules of its own for marking.
	for _, scheme := range []string{"credit", "flowstar"} {
		catalog.RegisterRemark(catalog.FlowControl, scheme, catalog.NoThreshold, func(catalog.Figures) string { return ": no port marks by kmin" })
	}
}
