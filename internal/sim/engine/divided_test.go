package engine_test

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/sim/engine"
)

// Each case needs one of the guards that keep results equal on several workers. Random scenarios seldom meet these.
func TestRareEndingsAndTiesAreTheSameOnManyShards(t *testing.T) {
	// In the one fabric h0 and h1 are near each other. In the other, h0 is on a later switch than h1.
	near := roundLinks("{a: h0, b: h1, rate: 800Gbps, delay: 10ns}", "{a: h1, b: s0}", "{a: h4, b: s0}", "{a: h2, b: s1}", "{a: h3, b: s1}", "{a: s0, b: s1}")
	crossed := roundLinks("{a: h1, b: s0}", "{a: h2, b: s0}", "{a: h0, b: s1}", "{a: h3, b: s1}", "{a: s0, b: s1}")
	const failing = "recovery: {timeout: 7us, retries: 0}\nfaults: [{from: h1, action: drop}]\n"
	const lostAtTheDeadline = "recovery: {timeout: 2us}\nfaults: [{to: s0, action: drop, count: 1}]\n"
	// With this flow still running, the windows of interest are not serial for being the last.
	bystander := packets(30, "h2", "h3", "")
	for claim, c := range map[string]struct{ yaml, flows string }{
		"a READ ends the job":                    {roundStar, packets(2, "h0", "h1", "verb: read")},
		"a near flow ends the job":               {near, packets(1, "h0", "h1", "")},
		"a near flow follows another":            {near, packets(1, "h2", "h3", "") + packets(1, "h0", "h1", "count: 2, depth: 1, start: 9us")},
		"a far flow follows a near one":          {near, packets(1, "h0", "h1", "name: a") + packets(1, "h3", "h2", "after: a") + bystander},
		"a flow follows one elsewhere":           {roundStar, packets(1, "h2", "h3", "name: a") + packets(2, "h0", "h1", "after: a")},
		"two flows end at one instant":           {crossed, packets(1, "h0", "h3", "name: a") + packets(1, "h1", "h2", "name: b") + packets(2, "h2", "h3", "after: [a, b]")},
		"a flow fails with its data delivered":   {roundStar + failing, packets(1, "h0", "h1", "")},
		"a flow waits for one that fails":        {roundStar + failing, packets(99, "h0", "h1", "name: a") + packets(1, "h0", "h2", "after: a") + bystander},
		"a fault matches a flow":                 {roundStar + "faults: [{action: duplicate, match: {flow: 0}}]\n", packets(3, "h0", "h1", "") + bystander},
		"a packet is lost as its timer runs out": {roundStar + lostAtTheDeadline, packets(1, "h0", "h1", "")},
		"two closed loops keep step": {crossed,
			"  - storage: {clients: h0, servers: h3, size: 900, reads: 0%, duration: 20us}\n  - storage: {clients: h1, servers: h2, size: 900, reads: 0%, duration: 20us}\n"},
	} {
		s := load(t, c.yaml+"workload:\n"+c.flows)
		want, wantCapture, _ := everything(t, s, engine.Options{})
		for seed := range uint64(3) {
			got, gotCapture, _ := everything(t, s, engine.Options{Shuffle: rand.New(rand.NewPCG(seed, 2))})
			if diff := cmp.Diff(want, got); diff != "" || gotCapture != wantCapture {
				t.Errorf("%s, with captures %x and %x:\n%.1500s", claim, wantCapture, gotCapture, diff)
			}
		}
	}
}
