package lb

import "github.com/rocelab/rocelab/units"

type dlbfParams struct {
	Tolerance   units.Time `key:"tolerance" min:"1ns" doc:"The queueing delay that halves a path's share. Half a round trip."`
	Silence     units.Time `key:"silence" min:"1ns" doc:"A path counts as failed when the others' echoes have passed it over for this long. Two round trips."`
	Block       int        `key:"block" min:"1" max:"1000" doc:"Packets of a queue pair that take one path in a row."`
	FilterMarks bool       `key:"filter_marks" doc:"The last leaf clears the ECN mark of a packet whose path was costlier than the others."`
	Entries     int        `key:"entries" min:"4" max:"1000000" doc:"Streams whose paths a leaf remembers. One that loses its entry falls back on the reorder timer."`
}

func init() {
	Register("dlbf", "Our design for DLBF's problem: each packet's path by rate, queueing and feedback, with tags that show a loss.",
		func(scale units.Scale) dlbfParams {
			return dlbfParams{Tolerance: scale.RTT / 2, Silence: 2 * scale.RTT, Block: 1, FilterMarks: true, Entries: 4096}
		},
		func(p dlbfParams, scale units.Scale) (Policy, error) {
			const switchesOnTwoTiers = 3
			table := flowTable{entries: p.Entries, entryBytes: dlbfStreamBytes, idle: scale.RTT}
			perByte := 1 << 32 / uint64(max(scale.Rate.BytesIn(p.Tolerance), scale.MTU, 1))
			return Policy{
				Switch: "dlbf", NeedsQueues: true,
				Params: table.params([]uint64{
					dlbfHostMegabits: uint64(max(1, scale.Rate/units.Mbps)), dlbfPerByte: perByte, dlbfSilence: uint64(p.Silence),
					dlbfHasThreeTiers: flag(scale.Switches > switchesOnTwoTiers), dlbfBlock: uint64(p.Block), dlbfFiltersMarks: flag(p.FilterMarks),
				}...),
				TableBytes: func(_, racks, _ int) int { return table.leafBytes(racks, dlbfRackBytes) },
			}, nil
		})
}
