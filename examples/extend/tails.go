package main

import (
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/units"
)

type tailsParams struct {
	Threshold units.Bytes `key:"threshold" min:"1B" doc:"The queue depth above which other packets are dropped."`
}

func init() {
	recovery.RegisterProtection("tails", "A long queue takes only resends and the last packet of each message.",
		func(scale units.Scale) tailsParams { return tailsParams{Threshold: scale.FullQueue / 2} },
		func(p tailsParams, _ units.Scale) (recovery.Protection, error) {
			return recovery.Protection{Threshold: p.Threshold, NewMarker: func() recovery.Marker { return tails{} }}, nil
		})
}

type tails struct{}

func (tails) Important(packet recovery.Outgoing) bool {
	return packet.Last || packet.Role != recovery.Fresh
}
