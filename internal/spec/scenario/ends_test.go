package scenario

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	datapath "github.com/rocelab/rocelab/loader"
)

func loadWith(t *testing.T, scenario, input string, set ...string) (*Scenario, error) {
	t.Helper()
	return Load(filepath.Join(writeFiles(t, map[string]string{"a.yaml": scenario, "in.txt": input}), "a.yaml"), Options{Set: set})
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
}

func TestAnEndlessFlowRunsUntilTheStop(t *testing.T) {
	const scenario, matrix = star + "workload: [{file: in.txt}]", "Nodes 4\nConnections 1\n1->0 start 0 size 0\n"
	_, err := loadWith(t, scenario, matrix)
	wantRefusal(t, err, "in.txt:3:19: a flow of size 0 never ends")
	s, err := loadWith(t, scenario, matrix, "stop=100us")
	wantRefusal(t, err, "")
	// The link carries 1024 of every 1106 bytes for 98 µs.
	if got := run(t, s).Results[0]; got.Status != outcome.Unfinished || got.Delivered < 1_120_000 || got.Delivered > 1_140_000 {
		t.Errorf("%v, with %d bytes delivered", got.Status, got.Delivered)
	}
}

// Alone, 1000 packets take 87 µs.
func TestNoFlowRunsPastItsOwnStopTime(t *testing.T) {
	const scenario = star + "workload: [{flow: {src: h2, dst: h3, size: 1}}, {file: {path: in.txt, start: 1ms}}]"
	for _, c := range []struct{ name, flows, set, loading, running string }{
		{"sent in time", "1\n1 0 3 1000 2.0 2.0001\n", "", "", ""},
		{"too long for its link", "1\n1 0 3 1000 2.0 2.00005\n", "", "in.txt:2:16: ns3-rdma cuts this flow off", ""},
		{"the run stops first", "1\n1 0 3 1000 2.0 2.00005\n", "stop=1050us", "", ""},
		{"held up by another", "2\n1 0 3 1000 2.0 2.0001\n1 2 3 1000 2.0 9.5\n", "", "", "flow 1 is still sending at 1.1ms"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := loadWith(t, scenario, c.flows, strings.Fields(c.set)...)
			if wantRefusal(t, err, c.loading); err == nil {
				_, err = engine.Run(t.Context(), &s.Setup, engine.Options{Datapath: datapath.Native})
				wantRefusal(t, err, c.running)
			}
		})
	}
}

func TestQueueSizesOfHtsimNeedABuffer(t *testing.T) {
	const tier = "Downlink_speed_Gbps 100\nDownlink_Latency_ns 1000\nRadix_Down 2\n"
	const tree = "Nodes 4\nTiers 2\nPodsize 4\nTier 0\nQueue_Down 50000\nRadix_Up 2\n" + tier + "Tier 1\n" + tier
	_, err := loadWith(t, "topology: {file: in.txt}", tree)
	wantRefusal(t, err, "in.txt:5:12: htsim gives each port a queue of this size")
	_, err = loadWith(t, "topology: {file: in.txt}", tree, "switch.buffer=200KB")
	wantRefusal(t, err, "")
}
