// Package fabric is the event loop, the links and the traffic manager: all that holds and times frames.
package fabric

import (
	"github.com/rocelab/rocelab/internal/param"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// ECN is a port's marking curve.
type ECN struct {
	Kmin units.Bytes    `key:"kmin" none:"never" doc:"The queue depth at which marking starts."`
	Kmax units.Bytes    `key:"kmax" doc:"The depth above which every packet is marked."`
	Pmax units.Fraction `key:"pmax" doc:"The chance of a mark at kmax."`
}

// QueueLimits are the depths at which a switch's port acts.
type QueueLimits struct {
	ECN ECN
	// Threshold is where protection begins to drop or trim, and TrimmedBuffer the room for trimmed headers.
	Threshold, TrimmedBuffer units.Bytes
}

// SwitchConfig is the scenario's "switch".
type SwitchConfig struct {
	Buffer        units.Bytes `key:"buffer" min:"1KB" max:"2GB" doc:"The buffer that a switch's ports share."`
	Alpha         float64     `key:"alpha" min:"1/1024" max:"1024" doc:"A lossy queue may hold this many times what is free of it."`
	ControlBuffer units.Bytes `key:"control_buffer" min:"1KB" max:"1GB" doc:"Each port's own room for the control class, which carries CNPs."`
	ECN           ECN         `key:"ecn"`
	Latency       units.Time  `key:"latency" max:"1s" doc:"From a frame's arrival to its queue."`
	RerouteAfter  units.Time  `key:"reroute_after" none:"never" doc:"How long routing takes to notice that a link went down or came back."`
	// ECNByRate replaces ECN on the ports that have one of these rates. Its key is ecn_by_rate.
	ECNByRate map[units.Rate]ECN
}

// DefaultSwitch returns ConWeave's switch, fitted to a fabric of which Rate, RTT and MTU are known.
// The floors keep some packets in each range on slow, short links.
func DefaultSwitch(scale units.Scale) SwitchConfig {
	return SwitchConfig{
		Buffer: min(2*units.GB, max(scale.FitBytes(9*units.MiB), 256*scale.MTU, units.MiB)), Alpha: 1, ControlBuffer: units.MiB,
		ECN: ECN{
			Kmin: min(200*units.MB, max(scale.FitBytes(100*units.KB), 5*scale.MTU)),
			Kmax: min(800*units.MB, max(scale.FitBytes(400*units.KB), 20*scale.MTU)), Pmax: 0.2,
		},
		RerouteAfter: 100 * units.Microsecond,
	}
}

// Wire is the scenario's "wire": what a frame takes of links and buffers. The frames themselves stay real.
type Wire struct {
	DataOverhead units.Bytes `key:"data_overhead" none:"real" max:"1KB" doc:"Charge a data packet its payload and this much, as ns-3 does. A real one costs its length and 24 bytes."`
	ControlBytes units.Bytes `key:"control_bytes" none:"real" min:"1B" max:"1KB" doc:"Charge an ACK, NAK or CNP this much, as ns-3 does."`
	WholeNanos   bool        `key:"whole_nanoseconds" doc:"Cut each frame's time on a link to whole nanoseconds, as ns-3 does."`
}

// DefaultWire charges frames as Ethernet does.
func DefaultWire() Wire { return Wire{DataOverhead: param.None, ControlBytes: param.None} }

// framing is Ethernet's checksum, preamble and gap.
const framing = 24

// Charge returns the bytes that a frame of this length takes. payload is negative unless it carries data.
func (w *Wire) Charge(length, payload int) int {
	switch {
	case payload >= 0 && w.DataOverhead != param.None:
		return payload + int(w.DataOverhead)
	case payload < 0 && w.ControlBytes != param.None:
		return int(w.ControlBytes)
	}
	return length + framing
}

// Duration returns how long that many bytes occupy a link. One without a rate takes no time.
func (w *Wire) Duration(rate units.Rate, charge int) units.Time {
	if rate == 0 {
		return 0
	}
	t := rate.TimeFor(units.Bytes(charge))
	if w.WholeNanos {
		t -= t % units.Nanosecond
	}
	return t
}

// NominalRate returns a link's rate. One without a rate counts as 10 Gb/s, which is about what a core carries.
func NominalRate(link topology.Link) units.Rate {
	if link.Rate == 0 {
		return 10 * units.Gbps
	}
	return link.Rate
}
