package main

import (
	"slices"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/lab"
	"github.com/rocelab/rocelab/units"
)

type pullParams struct {
	Share   units.Fraction `key:"share" min:"1%" doc:"The share of its link that a receiver grants as payload. The rest is for headers."`
	Grant   units.Bytes    `key:"grant" min:"1B" doc:"The most that one grant gives."`
	Initial units.Bytes    `key:"initial" doc:"What a new queue pair may send unasked. One BDP."`
}

func init() {
	lab.RegisterSystem("pull-trim", lab.System{Recovery: "rack", Congestion: "pull", LB: "spray", Protection: "trim"})
	congestion.Register("pull", "Each receiver grants credit at its link's rate, to its senders in turn.",
		func(scale units.Scale) pullParams {
			return pullParams{Share: 0.9, Grant: 4 * scale.MTU, Initial: scale.BDP}
		},
		func(p pullParams, scale units.Scale) (congestion.Scheme, error) {
			return congestion.Scheme{
				NewController: func(line units.Rate) congestion.Controller { return lineRate(line) },
				Credit: &congestion.Credit{
					NewGranter: func(line units.Rate) congestion.Granter {
						return &puller{grant: p.Grant, rate: units.Rate(float64(line) * float64(p.Share))}
					},
					Initial: p.Initial, Timeout: scale.LoadedRTT,
				},
			}, nil
		})
}

// lineRate sends as fast as credit allows, which the NIC sees to.
type lineRate units.Rate

func (l lineRate) Rate(units.Time) units.Rate     { return units.Rate(l) }
func (lineRate) Window() units.Bytes              { return 0 }
func (lineRate) OnSent(units.Time, units.Bytes)   {}
func (lineRate) OnAck(units.Time, congestion.Ack) {}

func (lineRate) OnNotification(units.Time, congestion.Notification) congestion.Reaction {
	return congestion.Stay
}

type puller struct {
	grant units.Bytes
	rate  units.Rate
	// waiting has the senders with a backlog, and turn is the one to serve at nextAt.
	waiting []congestion.Grant
	turn    int
	nextAt  units.Time
}

func (p *puller) OnData(units.Time, congestion.Inbound) {}

func (p *puller) OnBacklog(now units.Time, sender congestion.Sender, backlog units.Bytes) {
	p.nextAt = max(p.nextAt, now)
	if i := slices.IndexFunc(p.waiting, func(w congestion.Grant) bool { return w.Sender == sender }); i >= 0 {
		p.waiting[i].Bytes = backlog
	} else if backlog > 0 {
		p.waiting = append(p.waiting, congestion.Grant{Sender: sender, Bytes: backlog})
	}
}

func (p *puller) Deadline() units.Time {
	if len(p.waiting) == 0 {
		return units.Never
	}
	return p.nextAt
}

func (p *puller) OnDeadline(now units.Time) congestion.Grant {
	p.turn %= len(p.waiting)
	next := &p.waiting[p.turn]
	grant := congestion.Grant{Sender: next.Sender, Bytes: min(next.Bytes, p.grant)}
	if next.Bytes -= grant.Bytes; next.Bytes == 0 {
		p.waiting = slices.Delete(p.waiting, p.turn, p.turn+1)
	} else {
		p.turn++
	}
	p.nextAt = now + p.rate.TimeFor(grant.Bytes)
	return grant
}
