package lb

import (
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/units"
)

// The tests' ACKs carry entropies from 100 up, and random ones lie below that, so the two can be told apart.
const firstAcked = 100

func newREPS(t *testing.T, acked int) Chooser {
	t.Helper()
	choice, err := catalog.Resolve[Policy](catalog.LB, "reps", []catalog.Setting{{Key: "entropies", Value: "100"}}, units.Scale{})
	if err != nil {
		t.Fatal(err)
	}
	chooser := choice.Scheme.NewChooser(1)
	for i := range acked {
		chooser.OnAck(0, uint16(firstAcked+i), false)
	}
	return chooser
}

const explored = 0

func expectEntropies(t *testing.T, chooser Chooser, want ...uint16) {
	t.Helper()
	got := make([]uint16, len(want))
	for i := range got {
		if got[i] = chooser.Entropy(0); got[i] < firstAcked {
			got[i] = explored
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the entropies %v, want %v", got, want)
	}
}

func TestREPSUsesEachCleanEntropyOnce(t *testing.T) {
	chooser := newREPS(t, 2)
	chooser.OnAck(0, 200, true)
	chooser.OnAck(0, 201, false)
	expectEntropies(t, chooser, 100, 101, 201, explored, explored)
}

func TestREPSKeepsTheLatestEight(t *testing.T) {
	expectEntropies(t, newREPS(t, 10), 102, 103, 104, 105, 106, 107, 108, 109, explored)
}

func TestREPSExploresWidely(t *testing.T) {
	chooser, seen := newREPS(t, 0), map[uint16]bool{}
	for range 2000 {
		seen[chooser.Entropy(0)] = true
	}
	if len(seen) != firstAcked {
		t.Errorf("it tried %d of %d entropies", len(seen), firstAcked)
	}
}

func TestREPSFreezesAfterATimeout(t *testing.T) {
	chooser := newREPS(t, 2)
	chooser.OnTimeout(0)
	expectEntropies(t, chooser, 100, 101, 101, 100, 101)
	chooser.OnAck(9*units.Millisecond, 102, true)
	expectEntropies(t, chooser, 100)
	chooser.OnAck(10*units.Millisecond, 103, false)
	expectEntropies(t, chooser, append(make([]uint16, 16), 103, explored)...)
}
