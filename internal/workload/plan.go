package workload

// Plan is a scenario's workload, generated from its seed. It does not change, so many runs can share it.
type Plan struct {
	Flows  []Flow
	Groups []Group
}

// Start returns a fresh schedule of the plan.
func (p *Plan) Start() Schedule { return nil }

// Uses reports whether any flow of the plan, a closed loop's included, may have the verb.
func (p *Plan) Uses(Verb) bool { return false }
