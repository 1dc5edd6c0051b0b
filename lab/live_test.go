package lab_test

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/lab"
)

func TestALiveLabServesSeveralGoroutines(t *testing.T) {
	testenv.Root(t)
	ping, ctx := testenv.Program(t, "ping"), t.Context()
	live, err := lab.Up(ctx, lab.UpOptions{Datapath: "tc"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = live.Close() }()

	endless, stop := context.WithCancel(ctx)
	defer stop()
	ran := make(chan error)
	go func() {
		_, err := live.Run(endless, "workload: [{flow: {src: h1, dst: h2, size: 10GB}}]")
		ran <- err
	}()

	if err := live.Inject(ctx, "from=h0", "action=drop", "count=2"); err != nil {
		t.Error(err)
	}
	var said bytes.Buffer
	command := exec.CommandContext(ctx, ping, "-c", "3", "-i", "0.01", "-w", "30", "h3")
	command.Stdout = &said
	if err := live.Start("h0", command); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); err != nil || strings.Contains(said.String(), "icmp_seq=2 ") || !strings.Contains(said.String(), "icmp_seq=3 ") {
		t.Errorf("ping: %v\n%s", err, &said)
	}
	if drops, err := live.Drops(ctx); err != nil || drops["fault"] != 2 {
		t.Errorf("drops: %v, %v", drops, err)
	}
	for _, keys := range [][]string{nil, {"action"}, {"action=dorp"}, {"action=drop", "from=h9"}} {
		if live.Inject(ctx, keys...) == nil {
			t.Errorf("%q was taken for a fault", keys)
		}
	}
	stop()
	if err := <-ran; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled run gave %v", err)
	}
	if err := errors.Join(live.ClearFaults(ctx), live.Close(), live.Close()); err != nil {
		t.Error(err)
	}
	if _, err := live.Drops(ctx); err == nil {
		t.Error("a lab that is down still answers")
	}
}

func TestAnInvalidRunComesWithAnError(t *testing.T) {
	testenv.Root(t)
	// No machine keeps up with this core, so the hosts' links, which have no rate, set the pace.
	live, err := lab.Up(t.Context(), lab.UpOptions{Set: []string{"topology.leaf_spine.rate=", "topology.leaf_spine.fabric_rate=100Gbps"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = live.Close() }()
	summary, err := live.Run(t.Context(), "workload: [{flow: {src: h0, dst: h3, size: 100KB}}]")
	if err == nil || !strings.Contains(err.Error(), "invalid") || summary == nil || len(summary.Faults()) == 0 {
		t.Errorf("%v\n%v", err, summary)
	}
}
