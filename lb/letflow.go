package lb

import "github.com/rocelab/rocelab/units"

type flowletParams struct {
	Gap     units.Time `key:"gap" doc:"The pause after which a flow may change its path. 12 round trips."`
	Entries int        `key:"entries" min:"4" max:"1000000" doc:"Flowlets that a switch remembers."`
}

func flowletDefaults(scale units.Scale) flowletParams {
	return flowletParams{Gap: scale.FitTime(100 * units.Microsecond), Entries: 8192}
}

func (p flowletParams) table() flowTable {
	return flowTable{entries: p.Entries, entryBytes: flowletBytes, idle: p.Gap}
}

func init() {
	Register("letflow", "LetFlow: a random next hop for each flowlet.", flowletDefaults,
		func(p flowletParams, _ units.Scale) (Policy, error) {
			return Policy{
				Switch: "letflow", Params: p.table().params(), NeedsQueues: true,
				TableBytes: func(_, _, _ int) int { return p.table().bytes() },
			}, nil
		})
}
