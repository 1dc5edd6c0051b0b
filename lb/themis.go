package lb

import (
	"errors"

	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/units"
)

type themisParams struct {
	Entries int `key:"entries" min:"4" max:"100000" doc:"Queue pairs whose NAKs a leaf can judge."`
}

func init() {
	Register("themis", "Themis: spraying by PSN, with leaves that block the NAKs which reordering draws from an sr NIC.",
		func(units.Scale) themisParams { return themisParams{Entries: 4096} },
		func(p themisParams, scale units.Scale) (Policy, error) {
			table := flowTable{entries: p.Entries, entryBytes: themisEntryBytes, idle: 2 * scale.RTT}
			return Policy{
				Switch: "themis", Params: table.params(), NeedsQueues: true,
				TableBytes: func(_, racks, _ int) int { return table.leafBytes(racks, themisRackBytes) },
				Check: func(scheme *recovery.Scheme) error {
					if scheme.GapReport != recovery.NAKEachHole {
						return errors.New("it needs a standard NAK for each hole, as a commodity NIC's selective repeat sends; set recovery to sr")
					}
					return nil
				},
			}, nil
		})
}
