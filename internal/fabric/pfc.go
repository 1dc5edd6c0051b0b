package fabric

import (
	"github.com/rocelab/rocelab/internal/catalog"
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/units"
)

type pfcParams struct {
	Alpha    float64     `key:"alpha" min:"1/1024" max:"1024" doc:"A port and class is paused when it holds this many times what is free of the shared pool."`
	Reserve  units.Bytes `key:"reserve" max:"1GB" doc:"What it may hold beyond that, however full the pool is."`
	Headroom units.Bytes `key:"headroom" none:"auto" max:"1GB" doc:"Its room for what arrives after the pause. auto is the link's round trip at its rate, and three frames."`
	Pause    units.Time  `key:"pause" none:"longest" min:"1ns" doc:"How long a pause frame holds. The longest is 65535 quanta."`
	Style    string      `key:"style" of:"standard,ns3" doc:"ns3 is ConWeave's: headroom is used only once the pool is full, egress queues keep their limit, and only arrivals renew a pause."`
}

func init() {
	catalog.Register(catalog.FlowControl, "pfc", "Priority flow control: a switch pauses the class that fills its buffer, hop by hop.",
		func(units.Scale) pfcParams {
			return pfcParams{Alpha: 1.0 / 8, Reserve: 4 * units.KiB, Headroom: param.None, Pause: param.None, Style: "standard"}
		},
		func(p pfcParams, _ units.Scale) (FlowControl, error) { return FlowControl{}, nil })
}
