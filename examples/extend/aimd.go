package main

import (
	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/lab"
	"github.com/rocelab/rocelab/units"
)

type aimdParams struct {
	Cut  units.Fraction `key:"cut" doc:"The share of the rate that a marked round trip takes away. A loss counts as a mark."`
	Step units.Rate     `key:"step" min:"1bps" doc:"What any other round trip adds."`
}

func init() {
	lab.RegisterCounter("cuts", "Times that aimd cut its rate.")
	congestion.Register("aimd", "Additive increase and multiplicative decrease, once in each round trip.",
		func(scale units.Scale) aimdParams { return aimdParams{Cut: 0.5, Step: scale.Rate / 200} },
		func(p aimdParams, _ units.Scale) (congestion.Scheme, error) {
			return congestion.Scheme{
				NewController: func(line units.Rate) congestion.Controller { return &aimd{params: p, line: line, rate: line} },
				EveryAck:      true,
			}, nil
		})
}

type aimd struct {
	params     aimdParams
	line, rate units.Rate
	roundEnd   int64
	lossEnd    int64
	marked     bool
	cuts       int64
}

func (a *aimd) Rate(units.Time) units.Rate     { return a.rate }
func (a *aimd) Window() units.Bytes            { return 0 }
func (a *aimd) OnSent(units.Time, units.Bytes) {}

func (a *aimd) OnNotification(units.Time, congestion.Notification) congestion.Reaction {
	return congestion.Stay
}

func (a *aimd) OnAck(_ units.Time, ack congestion.Ack) {
	if a.marked = a.marked || ack.Marked; ack.Acked <= a.roundEnd {
		return
	}
	if a.marked {
		a.rate = max(a.params.Step, units.Rate(float64(a.rate)*float64(1-a.params.Cut)))
		a.cuts++
	} else {
		a.rate = min(a.line, a.rate+a.params.Step)
	}
	a.roundEnd, a.marked = ack.Sent, false
}

// OnLoss is optional. The losses of one window count as one mark.
func (a *aimd) OnLoss(_ units.Time, loss congestion.Loss) {
	if loss.Packet >= a.lossEnd {
		a.marked, a.lossEnd = true, loss.Sent
	}
}

// AddCounts is optional too.
func (a *aimd) AddCounts(counts map[string]int64) { counts["cuts"] += a.cuts }
