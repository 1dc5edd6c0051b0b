package congestion

import "github.com/rocelab/rocelab/units"

type fixedParams struct {
	Rate units.Rate `key:"rate" min:"1Kbps" doc:"Each queue pair's rate, headers included."`
}

func init() {
	Register("none", "Every queue pair sends at line rate.",
		func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (Scheme, error) {
			return Scheme{NewController: func(line units.Rate) Controller { return fixed{rate: line} }}, nil
		})
	Register("fixed", "Every queue pair is paced at one rate.",
		func(scale units.Scale) fixedParams { return fixedParams{scale.Rate} },
		func(p fixedParams, _ units.Scale) (Scheme, error) {
			return Scheme{NewController: func(line units.Rate) Controller { return fixed{rate: min(p.Rate, line)} }}, nil
		})
}

type fixed struct {
	deaf
	rate units.Rate
}

func (f fixed) Rate(units.Time) units.Rate { return f.rate }

// deaf ignores every event. A controller embeds it and overrides what it listens to.
type deaf struct{}

func (deaf) Window() units.Bytes                              { return 0 }
func (deaf) OnSent(units.Time, units.Bytes)                   {}
func (deaf) OnNotification(units.Time, Notification) Reaction { return Stay }
func (deaf) OnAck(units.Time, Ack)                            {}
