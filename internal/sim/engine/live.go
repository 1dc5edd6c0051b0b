package engine

import (
	"github.com/rocelab/rocelab/internal/base/random"
	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/setup"
)

// StartLive begins the workload of a setup that has the lab's fabric. Its times are on the fabric's clock, however
// late the machine is for them.
func (l *Lab) StartLive(run *setup.Setup) (*Job, error) {
	if l.job == nil {
		l.Setup.Series, l.entropySeed = run.Series, random.Seed(run.Seed, "source ports")
	}
	return l.Start(run.Workload, nil)
}

// AddFault puts a fault in force, also for the flows that have begun. Its times are on the fabric's clock.
func (l *Lab) AddFault(spec fault.Spec) error {
	if err := l.Fabric.AddFault(spec); err != nil || l.job == nil {
		return err
	}
	l.job.eachOpen(l.job.bindFaults)
	return nil
}
