package congestion_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/units"
)

// A step of 12.8 µs is whole in the units of the telemetry. It is longer than T, so a sample replaces U.
const step, stepBytes = 12_800 * ns, 160_000

// path is an HPCC sender with the switch ports that its packets cross.
type path struct {
	sender
	scheme congestion.Scheme
	hops   []congestion.Hop
	now    units.Time
	acked  int64
}

func newPath(t *testing.T, settings string, rates ...units.Rate) *path {
	t.Helper()
	p := &path{scheme: scheme(t, "hpcc", "rate_ai=1Gbps "+settings)}
	p.sender = sender{p.scheme.NewController(line), t}
	for port, rate := range rates {
		p.hops = append(p.hops, congestion.Hop{Port: port, Rate: rate})
	}
	return p
}

// ack comes after a time in which each hop was busy for its share. Nothing else is in flight unless ahead says so.
func (p *path) ack(after units.Time, ahead int64, shares ...float64) {
	p.now += after
	p.acked++
	trailer := make([]byte, p.scheme.Trailer)
	for i := range p.hops {
		hop := &p.hops[i]
		hop.Now, hop.Sent = p.now, hop.Sent+units.Bytes(shares[i]*float64(hop.Rate.BytesIn(after)))
		p.scheme.Stamp(trailer, *hop)
	}
	p.OnAck(p.now, congestion.Ack{Acked: p.acked, Sent: p.acked + ahead, Telemetry: trailer})
}

func TestHPCCScalesItsWindowToTheBusiestHop(t *testing.T) {
	p := newPath(t, "", line, 25*units.Gbps, 400*units.Gbps)
	p.hops[1].Queue = 128_000
	p.ack(step, 0, 0, 0, 0)
	p.wantGbps(0, 100)
	// The lesser of two queues counts, and T at 25 Gb/s is 31,250 bytes.
	p.hops[1].Queue = 32_000
	p.ack(step, 0, 0.5, 1, 0.9)
	first := 100*0.95/(1+32_000/31_250.0) + 1
	p.wantGbps(0, first)
	if window, want := p.Window(), p.Rate(0).BytesIn(rtt); window != want {
		t.Errorf("the window is %v, want %v", window, want)
	}
	p.hops[1].Queue = 0
	p.ack(step, 0, 0.5, 0.1, 0.8)
	p.wantGbps(0, first*0.95/0.8+1)
}

func TestHPCCWeighsASampleByItsShareOfARoundTrip(t *testing.T) {
	p := newPath(t, "eta=50%", line)
	p.ack(step, 0, 0)
	p.ack(step/10, 0, 0.5)
	p.wantGbps(0, 100*0.5/(1-0.128*0.5)+1)
}

func TestHPCCDoesNotCompoundTheACKsOfOneRoundTrip(t *testing.T) {
	for settings, early := range map[string]float64{"": 51, "fast_react=false": 100} {
		p := newPath(t, "eta=50% "+settings, line)
		p.ack(step, 3, 1)
		for range 3 {
			p.ack(step, 3, 1)
			p.wantGbps(0, early)
		}
		p.ack(step, 0, 1)
		p.wantGbps(0, 51)
		p.ack(step, 0, 1)
		p.wantGbps(0, 26.5)
	}
}

func TestHPCCAddsForMaxStageRoundTripsBeforeItMultiplies(t *testing.T) {
	p := newPath(t, "eta=50% max_stage=2", line)
	p.ack(step, 0, 1)
	p.ack(step, 0, 1)
	for _, want := range []float64{52, 53, 53*0.5/0.4 + 1, 68.25} {
		p.ack(step, 0, 0.4)
		p.wantGbps(0, want)
	}
}

func TestHPCCMeasuresAcrossTheWrapOfItsCounters(t *testing.T) {
	p := newPath(t, "eta=50%", line)
	p.now, p.hops[0].Sent = 1280<<28-step-step/2, 16<<28-stepBytes-stepBytes/2
	p.ack(step, 0, 1)
	p.ack(step, 0, 1)
	p.wantGbps(0, 51)
}

func TestHPCCComparesNoRecordsThatDoNotBelongTogether(t *testing.T) {
	for name, spoil := range map[string]func(*path){
		"another path":       func(p *path) { p.hops[0].Port = 9 },
		"an older record":    func(p *path) { p.now -= 2 * step },
		"a very long pause":  func(p *path) { p.now += 1280 << 28 },
		"a link has no rate": func(p *path) { p.hops[0].Rate = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPath(t, "eta=50%", line)
			p.ack(10*step, 0, 1)
			spoil(p)
			p.ack(step, 0, 1)
			p.wantGbps(0, 100)
		})
	}
}

func TestHPCCStillSeesTheLastHopOfADetour(t *testing.T) {
	p := newPath(t, "eta=50%", line, line, line, line, line)
	p.ack(step, 0, 0, 0, 0, 0, 0)
	p.ack(step, 0, 0.1, 0.1, 0.1, 0.1, 1)
	p.wantGbps(0, 51)
}
