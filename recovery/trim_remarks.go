package recovery

import "github.com/rocelab/rocelab/internal/base/catalog"

func init() {
	catalog.RegisterRemark(catalog.Protection, "trim", catalog.NoTrims, func(run catalog.Figures) string {
		if run.Number("drops.buffer")+run.Number("drops.header_queue") > 0 {
			return ": the frames that found a queue full were dropped"
		}
		return ": no queue reached the trimming threshold; the deepest was " + run.Size("peak_queue.bytes")
	})
}
