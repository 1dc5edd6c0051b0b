package congestion

import "github.com/rocelab/rocelab/units"

type dctcpParams struct {
	G            float64    `key:"g" max:"1" doc:"The gain of alpha."`
	AdditiveStep units.Rate `key:"rate_ai" doc:"What a round trip without a cut adds. The default is one packet in each."`
	MinRate      units.Rate `key:"min_rate" min:"1bps" doc:"The lowest rate."`
	Window       bool       `key:"window" doc:"Keep at most the rate times the base round trip unacknowledged."`
}

func init() {
	Register("dctcp", "DCTCP, paced and without slow start: each round trip with a mark cuts by half the share of packets marked.",
		func(scale units.Scale) dctcpParams {
			return dctcpParams{G: 1.0 / 16, AdditiveStep: scale.MTU.Per(scale.RTT), MinRate: scale.FitRate(100 * units.Mbps), Window: true}
		},
		func(p dctcpParams, scale units.Scale) (Scheme, error) {
			return Scheme{
				NewController: func(line units.Rate) Controller {
					return &dctcp{params: &p, rtt: scale.RTT, line: line, rate: line, alpha: 1}
				},
				EveryAck: true,
			}, nil
		})
}

type dctcp struct {
	deaf
	params     *dctcpParams
	rtt        units.Time
	line, rate units.Rate
	alpha      float64
	// acks and marks are counted in each round.
	round       roundTrips
	acks, marks int
	// afterCut lasts until a packet sent at the new rate is acknowledged.
	afterCut roundTrips
}

func (d *dctcp) Rate(units.Time) units.Rate { return d.rate }

func (d *dctcp) Window() units.Bytes {
	if !d.params.Window {
		return 0
	}
	return max(1, d.rate.BytesIn(d.rtt))
}

func (d *dctcp) OnAck(_ units.Time, ack Ack) {
	p, first := d.params, d.round.end == 0
	if d.acks++; ack.Marked {
		d.marks++
	}
	newRound := d.round.turn(&ack)
	// The first ACK opens a round and closes none.
	if newRound && !first {
		d.alpha += p.G * (float64(d.marks)/float64(d.acks) - d.alpha)
		d.acks, d.marks = 0, 0
	}
	switch {
	case ack.Marked && d.afterCut.turn(&ack):
		d.rate = bound(units.Rate(float64(d.rate)*(1-d.alpha/2)), p.MinRate, d.line)
	case newRound && d.afterCut.over(&ack):
		d.rate = min(d.line, d.rate+p.AdditiveStep)
	}
}
