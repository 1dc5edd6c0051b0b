package congestion

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/units"
)

type ibccParams struct {
	Threshold   int         `key:"threshold" max:"15" doc:"A lane is congested above (16 - threshold) sixteenths of its buffer. 0 turns marking off."`
	MarkingRate int         `key:"marking_rate" doc:"The mean number of packets between marks."`
	PacketSize  units.Bytes `key:"packet_size" doc:"Smaller packets are not marked."`
	VictimMask  string      `key:"victim_mask" of:"hosts,all" doc:"The ports that mark even while they are short of credit."`
	Increase    int         `key:"ccti_increase" max:"16383" doc:"What a BECN adds to the index into the congestion control table."`
	Limit       int         `key:"ccti_limit" min:"1" max:"16383" doc:"The highest index."`
	Min         int         `key:"ccti_min" doc:"The lowest."`
	Timer       units.Time  `key:"ccti_timer" min:"1ns" doc:"The index falls by one this often."`
	MaxDelay    units.Time  `key:"max_delay" max:"1000s" doc:"The table's last entry, a gap after each full packet. Entries grow with the square of the index."`
}

func init() {
	Register("ibcc", "InfiniBand's: the root of congestion sets FECN, and each BECN moves the sender down a table of gaps. It needs flow_control credit.",
		func(scale units.Scale) ibccParams {
			// At 100 Gb/s and 1 KiB the last entry is 10 µs.
			const lastEntryPackets = 122
			return ibccParams{
				Threshold: 15, MarkingRate: 10, PacketSize: min(512, scale.MTU), VictimMask: "hosts", Increase: 1, Limit: 127,
				Timer: scale.FitTime(150 * 1024 * units.Nanosecond), MaxDelay: scale.Rate.TimeFor(lastEntryPackets * scale.MTU),
			}
		},
		func(p ibccParams, scale units.Scale) (Scheme, error) {
			if p.Min > p.Limit {
				return Scheme{}, fmt.Errorf("ccti_min %d is above ccti_limit %d", p.Min, p.Limit)
			}
			marking := &LaneMarking{Share: float64(16-p.Threshold) / 16, MinLength: p.PacketSize, Victims: p.VictimMask == "all"}
			if p.Threshold > 0 {
				marking.Chance = 1 / (float64(p.MarkingRate) + 1)
			}
			return Scheme{
				NewController: func(line units.Rate) Controller {
					c := &ibcc{params: &p, line: line, packetTime: line.TimeFor(scale.MTU + packetOverhead)}
					c.setIndex(p.Min)
					return c
				},
				NewNotifier: func() Notifier { return &spacedNotifier{} },
				LaneMarking: marking,
			}, nil
		})
	catalog.RegisterSystem(catalog.System{Name: "infiniband", Congestion: "ibcc", FlowControl: "credit"})
}

// packetOverhead is what a standard data packet takes of a link beyond its payload.
const packetOverhead = 82

type ibcc struct {
	ignoresEvents
	params     *ibccParams
	line, rate units.Rate
	packetTime units.Time
	// index is the standard's CCTI. Its timer runs freely, and next fires at tickAt.
	index  int
	tickAt units.Time
}

func (c *ibcc) Rate(now units.Time) units.Rate {
	if now >= c.tickAt {
		c.catchUp(now)
	}
	return c.rate
}

func (c *ibcc) catchUp(now units.Time) {
	ticks := (now-c.tickAt)/c.params.Timer + 1
	c.tickAt += ticks * c.params.Timer
	c.setIndex(c.index - int(ticks))
}

func (c *ibcc) OnNotification(now units.Time, _ Notification) Reaction {
	if now >= c.tickAt {
		c.catchUp(now)
	}
	c.setIndex(c.index + c.params.Increase)
	return Stay
}

func (c *ibcc) setIndex(index int) {
	p := c.params
	c.index = min(max(index, p.Min), p.Limit)
	depth := float64(c.index) / float64(p.Limit)
	gap := float64(p.MaxDelay) * depth * depth
	c.rate = max(1, units.Rate(float64(c.line)/(1+gap/float64(c.packetTime))))
}
