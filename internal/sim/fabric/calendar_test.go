package fabric

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/rocelab/rocelab/units"
)

func TestCalendarServesEventsInTheirOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SampledFrom([]int{2, 300, maxNodes - 1}).Draw(t, "nodes")
		c := newCalendar(rapid.IntRange(1, 100_000).Draw(t, "events"), units.Time(rapid.Int64Range(0, 1e7).Draw(t, "horizon")), nodes)
		var model []event
		ranks := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		// Waits of every size: none, within a bucket, on the wheel, and far beyond it.
		wait := rapid.Custom(func(t *rapid.T) units.Time {
			return units.Time(rapid.Int64Range(0, 7).Draw(t, "count")) << rapid.IntRange(0, 40).Draw(t, "scale")
		})
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, w := range rapid.SliceOfN(wait, 1, 60).Draw(t, "waits") {
					r := rankOfNode(ranks.IntN(2)*(nodes-1)).with(eventKind(ranks.IntN(2))) | rank(ranks.IntN(2))
					model = append(model, event{at: c.now + w, rank: r, place: placeOf(ranks.Int32N(2), 0), frame: new(frame)})
					c.add(model[len(model)-1])
				}
				slices.SortStableFunc(model, func(a, b event) int {
					return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank, b.rank), cmp.Compare(a.place, b.place))
				})
			},
			"advance": func(t *rapid.T) {
				limit := c.now + wait.Draw(t, "wait")
				for range rapid.IntRange(1, 50).Draw(t, "events") {
					got := c.pop(limit)
					if due := len(model) > 0 && model[0].at <= limit; due != (got != nil) || due && *got != model[0] {
						t.Fatalf("up to %d: got %+v, and the rest are %+v", limit, got, model)
					}
					if got == nil {
						c.now = limit
						return
					}
					model = model[1:]
				}
			},
			"": func(t *rapid.T) {
				if want := append(slices.Clone(model), event{at: units.Never})[0].at; c.earliest() != want {
					t.Fatalf("earliest is %d, want %d", c.earliest(), want)
				}
			},
		})
	})
}

func TestNodesAndPortsFillWholeCacheLines(t *testing.T) {
	if node, port := unsafe.Sizeof(Node{}), unsafe.Sizeof(port{}); node%64 != 0 || port%64 != 0 {
		t.Errorf("a node has %d bytes and a port %d", node, port)
	}
}

func TestFramesFillWholeCacheLines(t *testing.T) {
	for _, size := range []uintptr{smallFrame, mediumFrame, largeFrame, MaxFrame} {
		if (size+unsafe.Sizeof(frame{}))%64 != 0 || unsafe.Sizeof(frame{}) != frameHeaderSize {
			t.Errorf("a frame of %d bytes has %d of its own", size, unsafe.Sizeof(frame{}))
		}
	}
}
