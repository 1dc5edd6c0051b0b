package engine

import (
	"github.com/rocelab/rocelab/internal/fault"
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// WallJob is a job whose flows end when the machine gets round to their completions, not when those were due.
type WallJob struct {
	*Job
	// Late is the part of the flows' completion times, added up, that came of lateness.
	Late      units.Time
	completed func(host int, c nic.Completion)
}

// StartOnWallClock begins the workload of a setup that has the lab's fabric. Fabric.WallClock must be set.
func (l *Lab) StartOnWallClock(run *Setup) (*WallJob, error) {
	if l.job == nil {
		l.Setup.Series, l.entropySeed = run.Series, random.Seed(run.Seed, "source ports")
	}
	job, err := l.Start(run.Workload, nil)
	if err != nil {
		return nil, err
	}
	w := &WallJob{Job: job, completed: l.Fabric.Completed}
	l.Fabric.Completed = w.onCompletion
	return w, nil
}

func (w *WallJob) onCompletion(host int, c nic.Completion) {
	ended := w.progress.Ended
	if w.completed(host, c); w.progress.Ended == ended {
		return
	}
	if result := &w.outcome.Results[c.ID>>32]; result.Status == outcome.Finished {
		late := max(w.fabric.WallClock()-w.fabric.Now(), 0)
		result.FCT, w.Late = result.FCT+late, w.Late+late
	}
}

// Finish is Job.Finish.
func (w *WallJob) Finish() (*outcome.Outcome, error) {
	w.fabric.Completed = w.completed
	return w.Job.Finish()
}

// AddFault puts a fault in force, also for the flows that have begun. Its times are on the fabric's clock.
func (l *Lab) AddFault(spec fault.Spec) error {
	if err := l.Fabric.AddFault(spec); err != nil || l.job == nil {
		return err
	}
	l.job.eachOpen(func(f *openFlow) {
		l.Fabric.BindFlow(f.id, f.conn.poster.Number(), roce.PSN(l.Setup.NIC.FirstPSN).Add(int64(f.start)), int64(f.end-f.start))
	})
	return nil
}
