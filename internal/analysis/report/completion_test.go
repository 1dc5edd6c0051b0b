package report

import (
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/outcome"
)

func flowsWithSlowdownsFromZero(count int) []results.FlowRow {
	flows := make([]results.FlowRow, count)
	for i := range flows {
		flows[i] = results.FlowRow{Bytes: 1000, Status: outcome.Finished, FCTNs: 1, IdealNs: 1, Slowdown: results.Number(i)}
	}
	return flows
}

func TestEachPercentileOfABandIsTheOneNamed(t *testing.T) {
	f := completionFigures(&results.Run{Summary: &results.Summary{}}, flowsWithSlowdownsFromZero(1000))[0]
	flows := flowsWithSlowdownsFromZero(1000)
	c := newCompletion(bandsOf(flows))
	c.add(flows)
	for _, p := range percentiles {
		if got, want := c.slowdown(p)[0].Y, map[string]float64{"p50": 500, "p95": 950, "p99": 990}[p.name]; got != want {
			t.Errorf("%s is %v, want %v", p.name, got, want)
		}
	}
	if strings.Contains(f.Caption, "slowest") {
		t.Errorf("the caption of a large band is %q", f.Caption)
	}
}

func TestACaptionSaysWhenP99IsTheSlowestFlow(t *testing.T) {
	if f := completionFigures(&results.Run{Summary: &results.Summary{}}, flowsWithSlowdownsFromZero(100))[0]; !strings.Contains(f.Caption, "p99 is the slowest") {
		t.Errorf("the caption is %q", f.Caption)
	}
}

func TestTheLinksLastIntervalEndsWithTheRun(t *testing.T) {
	ports := []results.PortRow{{From: "h0", To: "s0", RateGbps: 100, Bytes: 1}}
	for sent, want := range map[int64]float64{500: 20, 5000: 100} {
		f := linkFigure(&results.Summary{ElapsedNs: 1200, SeriesIntervalNs: 1000}, ports, []results.PortSample{{TimeNs: 2000, SentBytes: sent}})
		if rates := column(t, f, "h0 to s0", "gbps"); rates[len(rates)-1] != want {
			t.Errorf("%d bytes in 200 ns give %v, want %v at the end", sent, rates, want)
		}
	}
}
