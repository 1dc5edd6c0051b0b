package lb

// KeepsOnePath reports whether all of a queue pair's packets are sure to take the same path while no link fails.
func (p *Policy) KeepsOnePath() bool { return p.Switch == "ecmp" && p.NewChooser == nil }
