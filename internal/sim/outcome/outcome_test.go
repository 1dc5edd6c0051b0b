package outcome

import (
	"slices"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

func TestDropReasonsAreThoseOfThePipeline(t *testing.T) {
	var want []string
	for reason := pipeline.DropFault; reason < pipeline.DropReasons; reason++ {
		want = append(want, reason.String())
	}
	if !slices.Equal(DropReasons, want) {
		t.Errorf("got %q, want %q", DropReasons, want)
	}
}
