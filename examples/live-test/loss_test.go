// Package livetest shows a Go test that brings up a lab, injects a fault and runs a flow.
// Run it with: sudo go test ./examples/live-test
package livetest

import (
	"errors"
	"testing"

	"github.com/rocelab/rocelab/lab"
	"github.com/rocelab/rocelab/loader"
)

func TestSelectiveRepeatResendsOnlyWhatWasLost(t *testing.T) {
	if err := loader.Probe(loader.XDP); errors.Is(err, loader.ErrMachine) {
		t.Skip(err)
	}
	live, err := lab.Up(t.Context(), lab.UpOptions{Set: []string{"recovery=irn"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := live.Close(); err != nil {
			t.Error(err)
		}
	}()

	if err := live.Inject(t.Context(), "from=leaf0", "to=spine*", "action=drop", "match.flow=0", "match.packet=10", "count=1"); err != nil {
		t.Fatal(err)
	}
	summary, err := live.Run(t.Context(), "workload: [{flow: {src: h0, dst: h3, size: 100KB}}]")
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]float64{"flows.finished": 1, "drops.fault": 1, "retransmissions.total": 1} {
		if got, err := summary.Number(key); err != nil || got != want {
			t.Errorf("%s is %v (%v), want %v\n%v", key, got, err, want, summary)
		}
	}
}
