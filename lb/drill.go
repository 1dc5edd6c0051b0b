package lb

import "github.com/rocelab/rocelab/units"

type drillParams struct {
	Samples int `key:"samples" min:"1" max:"16" doc:"Random queues compared with the previous best."`
}

func init() {
	Register("drill", "DRILL: for each packet, the shortest of two random queues and the previous best.",
		func(units.Scale) drillParams { return drillParams{Samples: 2} },
		func(p drillParams, _ units.Scale) (Policy, error) {
			return Policy{
				Switch: "drill", Params: []uint64{drillSamples: uint64(p.Samples)}, NeedsQueues: true,
				TableBytes: func(hosts, _, _ int) int { return drillHostBytes * hosts },
			}, nil
		})
}
