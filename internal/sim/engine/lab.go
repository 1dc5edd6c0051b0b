package engine

import (
	"github.com/rocelab/rocelab/internal/base/random"
	"github.com/rocelab/rocelab/internal/sim/fabric"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
)

// Lab is a fabric that runs workloads, one at a time. Its owner drives the fabric's clock.
type Lab struct {
	Setup  *Setup
	Fabric *fabric.Fabric
	// OnCompletion takes the completions of queue pairs that no workload made, whose Context must be 0 or less.
	OnCompletion func(host int, c nic.Completion)
	// Guard, if set, is asked before each flow opens. Its error ends the job.
	Guard func() error

	job        *Job
	ideals     *ideals
	behaviours *pathBehaviours
	// pairsTaken counts the pairs of queue pair numbers that jobs have had.
	pairsTaken int
	// entropySeed is where source ports come from.
	entropySeed uint64
}

// fabricConfig describes the setup's fabric.
func (s *Setup) fabricConfig() fabric.Config {
	config := fabric.Config{
		Graph: s.Graph, Seed: s.Seed, Scale: s.Scale, Switch: s.Switch, Wire: s.Wire, FlowControl: s.FlowControl.Scheme,
		NICLatency: s.NIC.Latency, Faults: s.Faults,
		NIC: *s.Behaviour(), Idle: s.survey.Idle,
	}
	if s.Workload != nil {
		for i := range s.Workload.Flows {
			config.Classes |= 1 << s.Workload.Flows[i].Priority
		}
	}
	if config.Classes == 0 {
		config.Classes = 1 << roce.DefaultClass
	}
	s.fitSwitches(&config)
	return config
}

// NewLab builds the setup's fabric with its faults, and room on each link direction for spareFaults more.
func NewLab(setup *Setup, spareFaults int, open func(*pipeline.Plan) (pipeline.Datapath, error)) (*Lab, error) {
	config := setup.fabricConfig()
	config.SpareFaults = spareFaults
	return newLab(setup, config, open)
}

func newLab(setup *Setup, config fabric.Config, open func(*pipeline.Plan) (pipeline.Datapath, error)) (*Lab, error) {
	behaviours := newPathBehaviours(setup)
	config.Towards = behaviours.towards
	f, err := fabric.New(config, open)
	if err != nil {
		return nil, err
	}
	lab := &Lab{Setup: setup, Fabric: f, ideals: newIdeals(setup), behaviours: behaviours, entropySeed: random.Seed(setup.Seed, "source ports")}
	f.Completed = func(host *fabric.Node, c nic.Completion) {
		if c.QP.Context > 0 && lab.job != nil {
			lab.job.hosts[host.Index()].onCompletion(&c)
		} else if c.QP.Context <= 0 && lab.OnCompletion != nil {
			lab.OnCompletion(host.Index(), c)
		}
	}
	return lab, nil
}
