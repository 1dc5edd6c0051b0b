package engine

import (
	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/random"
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

	job     *Job
	ideals  *ideals
	lastQPN uint32
	// entropySeed is where source ports come from.
	entropySeed uint64
}

// fabricConfig describes the setup's fabric.
func (s *Setup) fabricConfig() fabric.Config {
	config := fabric.Config{
		Graph: s.Graph, Seed: s.Seed, Scale: s.Scale, Switch: s.Switch, Wire: s.Wire, FlowControl: s.FlowControl.Scheme,
		NICLatency: s.NIC.Latency, Faults: s.Faults,
		NIC: *s.Behaviour(), Towards: newPathBehaviours(s).towards,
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
	f, err := fabric.New(config, open)
	if err != nil {
		return nil, err
	}
	lab := &Lab{Setup: setup, Fabric: f, ideals: newIdeals(setup), entropySeed: random.Seed(setup.Seed, "source ports")}
	f.Completed = func(host int, c nic.Completion) {
		if c.QP.Context > 0 && lab.job != nil {
			lab.job.onCompletion(&c)
		} else if c.QP.Context <= 0 && lab.OnCompletion != nil {
			lab.OnCompletion(host, c)
		}
	}
	return lab, nil
}

// The lowest queue pair numbers have fixed uses in the standard.
const firstQPN = 0x100

// newQPPair makes a queue pair on each of two NICs. Their numbers differ in the lowest bit only, which lets a
// fault match a flow in both directions.
func (l *Lab) newQPPair(a, b *nic.NIC, context int) (*nic.QP, *nic.QP) {
	for {
		if l.lastQPN += 2; l.lastQPN < firstQPN || l.lastQPN >= 1<<24-2 {
			l.lastQPN = firstQPN
		}
		first, err := a.CreateQP(nic.QPConfig{Number: l.lastQPN, Context: context})
		if err != nil {
			continue
		}
		if second, err := b.CreateQP(nic.QPConfig{Number: l.lastQPN + 1, Context: context}); err == nil {
			return first, second
		}
		first.Close()
	}
}
