package engine

import (
	"cmp"
	"fmt"

	"github.com/rocelab/rocelab/internal/base/exit"
	"github.com/rocelab/rocelab/units"
)

// watchStop fails the job if a flow still has packets to send at the stop time that its file gives it.
// ns3-rdma would drop the rest, and a queue pair cannot end in the middle of a message.
func (h *host) watchStop(f *flow) {
	if stop := h.job.plan.Stop(f.id); stop < cmp.Or(h.job.setup.Stop, units.Never) {
		h.plan(task{at: max(stop, h.now()), order: f.order(), flow: f, kind: checkStop})
	}
}

func (h *host) checkStop(f *flow) {
	if h.job.done || f.completed == f.messages || f.conn.poster.qp.Gauges(h.Now()).Flight.Sent >= f.end {
		return
	}
	h.abort(exit.BadInput(fmt.Errorf("flow %d is still sending at %v, the stop time in its file, and one flow cannot be cut off here; "+
		"give it fewer packets or a later stop time, or set stop to end the whole run by then", f.id, h.job.plan.Stop(f.id))))
}
