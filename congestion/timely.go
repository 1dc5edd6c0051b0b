package congestion

import (
	"fmt"

	"github.com/rocelab/rocelab/units"
)

type timelyParams struct {
	Alpha        float64    `key:"alpha" max:"1" doc:"The weight of a new difference between round trips."`
	Beta         float64    `key:"beta" max:"1" doc:"The gain of a cut."`
	Low          units.Time `key:"t_low" doc:"Below this round trip the rate rises, whatever the gradient."`
	High         units.Time `key:"t_high" doc:"Above this one it falls."`
	MinRTT       units.Time `key:"min_rtt" min:"1ns" doc:"The difference between round trips that is a gradient of 1."`
	AdditiveStep units.Rate `key:"rate_ai" doc:"The additive step."`
	HyperStep    units.Rate `key:"rate_hai" doc:"The step once the round trip has fallen five times in a row."`
	MinRate      units.Rate `key:"min_rate" min:"1bps" doc:"The lowest rate."`
	Style        string     `key:"style" of:"standard,ns3" doc:"ns3 has the rules and defaults of HPCC's and ConWeave's simulators: a cut has no limit, any five increases start the hyper step, and packets carry their time."`
}

// ApplyPreset gives each style its own defaults: those that the authors' code recommends, or the simulators'.
func (p *timelyParams) ApplyPreset(scale units.Scale) {
	const us, mbps = units.Microsecond, units.Mbps
	*p = timelyParams{
		Style: p.Style, Alpha: 0.02, Beta: 0.8, High: scale.FitTime(1000 * us), MinRTT: scale.RTT,
		AdditiveStep: scale.FitRate(100 * mbps), HyperStep: scale.FitRate(500 * mbps), MinRate: scale.FitRate(100 * mbps),
	}
	if p.Style == "ns3" {
		p.Alpha, p.Low, p.High, p.MinRTT = 0.875, scale.FitTime(50*us), scale.FitTime(500*us), scale.FitTime(20*us)
	}
}

func init() {
	Register("timely", "TIMELY: the rate follows the gradient of the round trip, with no help from switches.",
		func(units.Scale) timelyParams { return timelyParams{Style: "standard"} },
		func(p timelyParams, _ units.Scale) (Scheme, error) {
			if p.Low > p.High {
				return Scheme{}, fmt.Errorf("t_low %v is above t_high %v", p.Low, p.High)
			}
			if p.Style == "ns3" {
				return Scheme{
					NewController: func(line units.Rate) Controller {
						return &timelyNS3{timelyBase: timelyBase{params: &p, line: line, rate: line}}
					},
					EveryAck: true, Trailer: timestampLen, StampSent: stampTime,
				}, nil
			}
			return Scheme{
				NewController: func(line units.Rate) Controller {
					return &timely{timelyBase: timelyBase{params: &p, line: line, rate: line}}
				},
				EveryAck: true,
			}, nil
		})
}

// timelyBase is what the two styles have in common.
type timelyBase struct {
	ignoresEvents
	params     *timelyParams
	line, rate units.Rate
	lastRTT    units.Time
	// difference is the smoothed change from one round trip to the next, in picoseconds.
	difference float64
}

func (t *timelyBase) Rate(units.Time) units.Rate { return t.rate }

// gradient takes a sample that is not the first.
func (t *timelyBase) gradient(rtt units.Time) float64 {
	t.difference += t.params.Alpha * (float64(rtt-t.lastRTT) - t.difference)
	t.lastRTT = rtt
	return t.difference / float64(t.params.MinRTT)
}

// timely follows getNewRate in the authors' timely-code-snippet.cc, with one sample in each round trip.
type timely struct {
	timelyBase
	round     roundTrips
	updatedAt units.Time
	// falls counts the samples in a row that were below the one before.
	falls int
}

func (t *timely) OnAck(now units.Time, ack Ack) {
	if ack.RTT != 0 && t.round.turn(&ack) {
		t.update(now, ack.RTT)
	}
}

func (t *timely) update(now, rtt units.Time) {
	const fallsBeforeHyper = 5
	if t.lastRTT == 0 {
		t.lastRTT = rtt
	}
	if t.falls++; rtt >= t.lastRTT {
		t.falls = 0
	}
	p, gradient, rate := t.params, t.gradient(rtt), float64(t.rate)
	// Samples that come sooner than min_rtt apart count for less.
	weight := min(1, float64(now-t.updatedAt)/float64(p.MinRTT))
	switch {
	case rtt < p.Low:
		rate += weight * float64(p.AdditiveStep)
	case rtt > p.High:
		rate *= 1 - weight*p.Beta*(1-float64(p.High)/float64(rtt))
	case t.difference >= float64(units.Nanosecond):
		// Less is no rise. With no noise the average would never quite get back to 0, and the rate never rise again.
		rate *= 1 - p.Beta*gradient
	case t.falls >= fallsBeforeHyper:
		rate += weight * float64(p.HyperStep)
	default:
		rate += weight * float64(p.AdditiveStep)
	}
	t.rate, t.updatedAt = bound(max(units.Rate(max(0, rate)), t.rate/2), p.MinRate, t.line), now
}
