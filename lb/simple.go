package lb

import "github.com/rocelab/rocelab/units"

func init() {
	registerPlain("One path per queue pair, by a hash of addresses and ports.", Policy{Switch: "ecmp"})
	registerPlain("A random next hop for each packet.", Policy{Switch: "spray"})
	registerPlain("The shortest egress queue for each packet.", Policy{Switch: "adaptive", NeedsQueues: true})
}

// registerPlain adds a policy that has no parameters.
func registerPlain(summary string, policy Policy) {
	Register(policy.Switch, summary,
		func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (Policy, error) { return policy, nil })
}
