package congestion

import "github.com/rocelab/rocelab/units"

type dctcpParams struct {
	G            float64    `key:"g" max:"1" doc:"The gain of alpha."`
	AdditiveStep units.Rate `key:"rate_ai" doc:"What a round trip without a cut adds. The default is one packet in each."`
	MinRate      units.Rate `key:"min_rate" min:"1bps" doc:"The lowest rate."`
	Window       bool       `key:"window" doc:"Keep at most the rate times the base round trip unacknowledged."`
	Style        string     `key:"style" of:"standard,ns3" doc:"ns3 does not halve on loss, goes on counting round trips while it resends, takes a NAK that slows down for a mark, and divides marks by the packets in flight as the round began."`
}

func init() {
	Register("dctcp", "DCTCP, paced and without slow start: each round trip with a mark cuts by half the share of packets marked, and a loss halves the rate.",
		func(scale units.Scale) dctcpParams {
			return dctcpParams{
				G: 1.0 / 16, AdditiveStep: scale.MTU.Per(scale.RTT), MinRate: scale.FitRate(100 * units.Mbps), Window: true, Style: "standard",
			}
		},
		func(p dctcpParams, scale units.Scale) (Scheme, error) {
			return Scheme{
				NewController: func(line units.Rate) Controller {
					base := dctcpBase{params: &p, rtt: scale.RTT, line: line, rate: line, alpha: 1}
					if p.Style == "ns3" {
						return &dctcpNS3{dctcpBase: base}
					}
					return &dctcp{dctcpBase: base}
				},
				EveryAck: true,
			}, nil
		})
}

// dctcpBase is what the two styles have in common.
type dctcpBase struct {
	ignoresEvents
	params     *dctcpParams
	rtt        units.Time
	line, rate units.Rate
	alpha      float64
}

func (d *dctcpBase) Rate(units.Time) units.Rate { return d.rate }

func (d *dctcpBase) Window() units.Bytes {
	if !d.params.Window {
		return 0
	}
	return max(1, d.rate.BytesIn(d.rtt))
}

func (d *dctcpBase) updateAlpha(marks, packets int64) {
	d.alpha += d.params.G * (min(1, float64(marks)/float64(packets)) - d.alpha)
}

func (d *dctcpBase) cut() {
	d.rate = bound(units.Rate(float64(d.rate)*(1-d.alpha/2)), d.params.MinRate, d.line)
}

func (d *dctcpBase) increase() { d.rate = min(d.line, d.rate+d.params.AdditiveStep) }

type dctcp struct {
	dctcpBase
	// acks and marks are counted in each round.
	round       roundTrips
	acks, marks int64
	// afterCut lasts until a packet sent at the new rate is acknowledged.
	afterCut roundTrips
	// halvedAt is the first packet sent after the latest loss halved the rate.
	halvedAt int64
}

// OnLoss halves the rate once for the losses of one window (RFC 8257 section 3.5; dctcp_react_to_loss in Linux).
// After a timeout TCP would start slowly from one packet. With no slow start, each timeout halves the rate again.
func (d *dctcp) OnLoss(_ units.Time, loss Loss) {
	if loss.Packet >= d.halvedAt || loss.Sign == TimedOut {
		d.rate = bound(d.rate/2, d.params.MinRate, d.line)
		d.halvedAt, d.afterCut.end = loss.Sent, loss.Sent
	}
}

func (d *dctcp) OnAck(_ units.Time, ack Ack) {
	first := d.round.end == 0
	if d.acks++; ack.Marked {
		d.marks++
	}
	newRound := d.round.turn(&ack)
	// The first ACK opens a round and closes none.
	if newRound && !first {
		d.updateAlpha(d.marks, d.acks)
		d.acks, d.marks = 0, 0
	}
	switch {
	case ack.Marked && d.afterCut.turn(&ack):
		d.cut()
	case newRound && d.afterCut.over(&ack):
		d.increase()
	}
}

// dctcpNS3 is DCTCP as HPCC's and ConWeave's simulators have it.
type dctcpNS3 struct {
	dctcpBase
	round    rewoundRounds
	afterCut roundTrips
	// batch is one more than the packets that were in flight as the round began.
	batch, marks int64
	// notified says that the ACK now being handled came with a notification, and hasCut that afterCut has begun.
	notified, hasCut bool
}

func (d *dctcpNS3) OnNotification(units.Time, Notification) Reaction {
	d.notified = true
	return Stay
}

func (d *dctcpNS3) OnAck(_ units.Time, ack Ack) {
	first, marked := d.round.end == 0, ack.Marked || d.notified
	if d.notified = false; marked {
		d.marks++
	}
	newRound := d.round.turn(&ack)
	switch {
	case newRound && first:
		d.batch = ack.Next + 1
	case newRound:
		d.updateAlpha(d.marks, d.batch)
		d.batch, d.marks = ack.Next-ack.Acked+1, 0
	}
	switch {
	case d.hasCut && !d.afterCut.over(&ack):
	case marked:
		d.cut()
		d.hasCut, d.afterCut.end = true, ack.Next
	case newRound:
		d.increase()
	}
}
