package congestion

import (
	"encoding/binary"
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
	HyperStep    units.Rate `key:"rate_hai" doc:"The step after five increases in a row."`
	MinRate      units.Rate `key:"min_rate" min:"1bps" doc:"The lowest rate."`
	Style        string     `key:"style" of:"standard,ns3" doc:"ns3 has each packet carry its time and the ACK bring it back, so packets that are resent give samples too."`
}

func init() {
	Register("timely", "TIMELY: the rate follows the gradient of the round trip, with no help from switches.",
		func(scale units.Scale) timelyParams {
			const us, mbps = units.Microsecond, units.Mbps
			return timelyParams{
				Alpha: 0.875, Beta: 0.8, Low: scale.FitTime(50 * us), High: scale.FitTime(500 * us), MinRTT: scale.FitTime(20 * us),
				AdditiveStep: scale.FitRate(100 * mbps), HyperStep: scale.FitRate(500 * mbps), MinRate: scale.FitRate(100 * mbps),
				Style: "standard",
			}
		},
		func(p timelyParams, _ units.Scale) (Scheme, error) {
			if p.Low > p.High {
				return Scheme{}, fmt.Errorf("t_low %v is above t_high %v", p.Low, p.High)
			}
			if p.Style == "ns3" {
				return Scheme{
					NewController: func(line units.Rate) Controller {
						return &timelyNS3{timely: timely{params: &p, line: line, rate: line}}
					},
					EveryAck: true, Trailer: timestampLen, StampSent: stampTime,
				}, nil
			}
			return Scheme{
				NewController: func(line units.Rate) Controller { return &timely{params: &p, line: line, rate: line} },
				EveryAck:      true,
			}, nil
		})
}

type timely struct {
	deaf
	params     *timelyParams
	line, rate units.Rate
	lastRTT    units.Time
	// difference is the smoothed change from one round trip to the next, in picoseconds.
	difference float64
	increases  int
}

func (t *timely) Rate(units.Time) units.Rate { return t.rate }

func (t *timely) OnAck(_ units.Time, ack Ack) {
	if ack.RTT == 0 {
		return
	}
	p, before := t.params, t.lastRTT
	if t.lastRTT = ack.RTT; before == 0 {
		return
	}
	t.difference += p.Alpha * (float64(ack.RTT-before) - t.difference)
	switch gradient := t.difference / float64(p.MinRTT); {
	case ack.RTT > p.High:
		t.cut(1 - float64(p.High)/float64(ack.RTT))
	case ack.RTT < p.Low || gradient <= 0:
		t.increase()
	default:
		t.cut(gradient)
	}
}

func (t *timely) increase() {
	const beforeHyper = 5
	step := t.params.AdditiveStep
	if t.increases++; t.increases > beforeHyper {
		step = t.params.HyperStep
	}
	t.rate = min(t.line, t.rate+step)
}

func (t *timely) cut(excess float64) {
	t.rate = bound(units.Rate(float64(t.rate)*max(0, 1-t.params.Beta*excess)), t.params.MinRate, t.line)
	t.increases = 0
}

const timestampLen = 8

func stampTime(trailer []byte, now units.Time) { binary.BigEndian.PutUint64(trailer, uint64(now)) }

// timelyNS3 takes its samples as HPCC's and ConWeave's simulators do: from the timestamp of the ACK that ends a round.
type timelyNS3 struct {
	timely
	round rewoundRounds
}

func (t *timelyNS3) OnAck(now units.Time, ack Ack) {
	if len(ack.Telemetry) != timestampLen {
		return
	}
	if sentAt := binary.BigEndian.Uint64(ack.Telemetry); sentAt < uint64(now) && t.round.turn(&ack) {
		t.timely.OnAck(now, Ack{RTT: now - units.Time(sentAt)})
	}
}
