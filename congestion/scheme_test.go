package congestion_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/units"
)

// Time series read the rate, so a controller that caught up differently when read would change the run.
// The telemetry is noise, as from a device that means something else by those bytes.
func TestEveryRateStaysInBoundsAndReadingItChangesNothing(t *testing.T) {
	choices := append(catalog.Names(catalog.Congestion), "dcqcn preset=paper", "dcqcn preset=firmware")
	for _, choice := range choices {
		name, settings, _ := strings.Cut(choice, " ")
		built := scheme(t, name, settings)
		for _, link := range []units.Rate{line, 10 * units.Mbps} {
			read, unread := built.NewController(link), built.NewController(link)
			stream, now := rand.New(rand.NewPCG(1, uint64(link))), units.Time(0)
			for i := range int64(20_000) {
				gap := units.Time(stream.Int64N(1 << (10 + stream.IntN(21))))
				read.Rate(now + gap/2)
				now += gap
				event := randomEvent(stream, now, i, built.Trailer)
				event(read)
				event(unread)
				rate := read.Rate(now)
				if rate <= 0 || rate > link || read.Window() < 0 || i%16 == 0 && rate != unread.Rate(now) {
					t.Fatalf("%s on %v, event %d: the rate is %v, or %v if seldom read, and the window %v", choice, link, i, rate, unread.Rate(now), read.Window())
				}
			}
		}
	}
}

func randomEvent(stream *rand.Rand, now units.Time, acked int64, trailer int) func(congestion.Controller) {
	switch stream.IntN(4) {
	case 0:
		notification := congestion.Notification{Fabric: stream.IntN(4) == 0, Rate: units.Rate(stream.Int64N(1 << stream.IntN(45)))}
		return func(c congestion.Controller) { c.OnNotification(now, notification) }
	case 1:
		bytes := units.Bytes(stream.IntN(5_000_000))
		return func(c congestion.Controller) { c.OnSent(now, bytes) }
	}
	ack := congestion.Ack{
		Acked: acked, Sent: acked + stream.Int64N(20), Marked: stream.IntN(3) == 0, RTT: units.Time(stream.Int64N(1 << stream.IntN(32))),
		Telemetry: make([]byte, stream.IntN(trailer+1)),
	}
	for i := range ack.Telemetry {
		ack.Telemetry[i] = byte(stream.Uint32())
	}
	// Records are compared only under the same header.
	if stream.IntN(4) > 0 {
		copy(ack.Telemetry, []byte{1 << 2, 0})
	}
	return func(c congestion.Controller) { c.OnAck(now, ack) }
}

func TestAFixedRateIsCappedByTheLink(t *testing.T) {
	for settings, want := range map[string]float64{"rate=3Gbps": 3, "rate=400Gbps": 100} {
		s := newSender(t, "fixed", settings)
		s.cnp(0)
		s.wantGbps(ms, want)
	}
}

func TestParametersThatContradictEachOtherAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"ibcc", "ccti_min=9 ccti_limit=8", "ccti_min 9 is above ccti_limit 8"},
		{"timely", "t_low=2ms", "t_low 2ms is above t_high 1ms"},
		{"dcqcn", "preset=mellanox", "firmware"},
	} {
		if _, err := resolve(c[0], c[1], scale); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}
