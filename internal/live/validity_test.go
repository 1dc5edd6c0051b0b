package live

import (
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

func TestLagCountsOverlapsOnceAndNothingBeyondThePresent(t *testing.T) {
	var g lag
	for _, span := range [][2]units.Time{{10, 30}, {20, 40}, {25, 35}, {100, 1000}} {
		g.add(span[0], span[1])
	}
	if got := g.upTo(150); got != 30+50 {
		t.Errorf("up to 150: %d", got)
	}
	if got := g.upTo(2000); got != 30+900 {
		t.Errorf("up to 2000: %d", got)
	}
}

func TestWhatMakesARunInvalid(t *testing.T) {
	// The first link has a rate, and the second has none.
	g := &topology.Graph{Links: []topology.Link{{Rate: units.Gbps}, {}}}
	for name, c := range map[string]struct {
		rated, rateless units.Time
		lost            int64
		held            lags
		invalid         bool
	}{
		"programs were held up briefly":      {rated: 900, held: lags{programs: 50}},
		"programs were held up for longer":   {rated: 900, held: lags{programs: 51}, invalid: true},
		"a lost frame":                       {rateless: 900, lost: 1, invalid: true},
		"the link with a rate set the pace":  {rated: 900, rateless: 100},
		"the machine set the pace":           {rated: 100, rateless: 900, invalid: true},
		"the machine stalled":                {rated: 900, rateless: 100, held: lags{hostLinks: 51}, invalid: true},
		"nothing but the machine was in use": {rateless: 900, held: lags{900, 900}},
	} {
		ports := []outcome.Port{{Busy: c.rated, Frames: int64(c.rated)}, {}, {Busy: c.rateless, Frames: int64(c.rateless)}, {}}
		if reasons := interference(g, &outcome.Outcome{Elapsed: 1000, Ports: ports}, c.lost, c.held); len(reasons) > 0 != c.invalid {
			t.Errorf("%s: %q", name, reasons)
		}
	}
}
