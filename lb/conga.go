package lb

import "github.com/rocelab/rocelab/units"

type congaParams struct {
	flowletParams
	Period units.Time `key:"period" min:"100ns" max:"100s" doc:"How often a port's count of bytes is discounted."`
	Alpha  float64    `key:"alpha" min:"0.001" max:"1" doc:"The share that each period takes off it."`
	Bits   int        `key:"bits" min:"1" max:"7" doc:"The precision of a load."`
	Ageing units.Time `key:"ageing" doc:"A path's load is forgotten this long after its last report."`
	Style  string     `key:"style" of:"paper,ns3" doc:"ns3 is ConWeave's variant, which compares only four neighbouring uplinks and sends no feedback on ACKs."`
}

func init() {
	Register("conga", "CONGA: each flowlet takes the uplink whose path is least loaded, by feedback between leaves.",
		func(scale units.Scale) congaParams {
			return congaParams{
				flowletParams: flowletDefaults(scale), Period: scale.FitTime(50 * units.Microsecond), Alpha: 0.2, Bits: 3,
				Ageing: scale.FitTime(500 * units.Microsecond), Style: "paper",
			}
		},
		func(p congaParams, _ units.Scale) (Policy, error) {
			return Policy{
				Switch: "conga", NeedsQueues: true,
				Params: p.table().params([]uint64{
					congaPeriod: uint64(p.Period), congaAlpha: uint64(p.Alpha * (1 << 16)), congaLevels: 1 << p.Bits, congaAgeing: uint64(p.Ageing),
					congaNS3: flag(p.Style == "ns3"),
				}...),
				TableBytes: func(_, racks, ports int) int {
					return p.table().leafBytes(racks, congaRackBytes) + ports*congaMeterBytes
				},
			}, nil
		})
}
