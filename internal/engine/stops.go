package engine

import (
	"cmp"
	"fmt"

	"github.com/rocelab/rocelab/internal/exit"
	"github.com/rocelab/rocelab/units"
)

// watchStop fails the job if a flow still has packets to send at the stop time that its file gives it.
// ns3-rdma would drop the rest, and a queue pair cannot end in the middle of a message.
func (j *Job) watchStop(f *openFlow) {
	stop := j.schedule.Stop(f.id)
	if stop >= cmp.Or(j.setup.Stop, units.Never) {
		return
	}
	j.fabric.At(j.origin+stop, func() {
		if j.done || f.completed == f.messages || f.conn.poster.Gauges(j.fabric.Now()).Flight.Sent >= f.end {
			return
		}
		j.err = exit.BadInput(fmt.Errorf("flow %d is still sending at %v, the stop time in its file, and one flow cannot be cut off here; "+
			"give it fewer packets or a later stop time, or set stop to end the whole run by then", f.id, stop))
		j.finish()
	})
}
