package results_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/loader"
)

// Each scenario states its right figures in its expect lines.
var scenarios = map[string]string{
	"a sender whose packets never arrive gets no share": `
topology: {star: {hosts: 3, rate: 100Gbps, delay: 1us}}
congestion: none
stop: 1ms
workload: [{incast: {senders: h1-h2, dst: h0, size: 100MB}}]
faults: [{from: h2, action: drop}]
expect: [fairness.jain == 0.5, convergence.unconverged == 1]`,
	"messages that wait on a queue pair are not starved": `
topology: {star: {hosts: 3, rate: 25Gbps, delay: 1us}}
congestion: none
flow_control: pfc
workload:
  - flow: {src: h1, dst: h0, size: 64KiB, count: 150, depth: 128}
  - flow: {src: h2, dst: h0, size: 64KiB, count: 150, depth: 128}
expect: [fairness.jain > 0.97, fairness.jain_settled > 0.99]`,
	"messages shorter than an interval count, and so do their headers": `
topology: {star: {hosts: 3, rate: 100Gbps, delay: 1us}}
congestion: none
mtu: 256
workload:
  - flow: {src: h1, dst: h0, size: 1KiB, count: 5000, depth: 40}
  - flow: {src: h2, dst: h0, size: 1KiB, count: 5000, depth: 40}
series: {interval: 20us}
expect: [fairness.jain > 0.99, convergence.changes == 1, convergence.unconverged == 0]`,
	"the readers of a queue pair are its receivers": `
topology: {star: {hosts: 3, rate: 100Gbps, delay: 1us}}
congestion: none
workload:
  - flow: {src: h0, dst: h1, size: 8KiB, count: 1500, depth: 12, verb: read}
  - flow: {src: h0, dst: h2, size: 8KiB, count: 500, depth: 4, verb: read}
expect: [fairness.jain > 0.78, fairness.jain < 0.82]`,
	"a slowed uplink is busy for longer": `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1, rate: 10Gbps, fabric_rate: 100Gbps, delay: 1us}}
recovery: rack
lb: spray
workload: [{permutation: {size: 2MB}}]
faults: [{from: "leaf*", to: spine0, action: slow, rate: 25Gbps}]
expect: [uplink_imbalance.mean > 110%, uplink_imbalance.mean < 130%]`,
	"a job has two phases": `
topology: {star: {hosts: 2, rate: 100Gbps, delay: 1us}}
workload: [{allreduce: {name: first, size: 1MB}}, {allreduce: {after: first, size: 1MB}}]
expect: [collective.jct_ns == elapsed_ns, collective.slowest_phase_ns < 93us]`,
	"marking is off": `
topology: {star: {hosts: 3, rate: 100Gbps, delay: 1us}}
switch: {ecn: {kmin: never}}
congestion: none
workload: [{incast: {senders: 2, dst: h0, size: 500KB}}]
expect: [fabric.kmin_bytes == -1]`,
	"a timeout at the end of a storage loop costs one operation": `
topology: {star: {hosts: 2, rate: 100Gbps, delay: 1us}}
recovery: {name: gbn, timeout: 10ms}
workload: [{storage: {clients: 1, servers: 1, size: 1KB, reads: 0%, duration: 1ms}}]
faults: [{from: h0, action: drop, start: 995us, count: 1}]
expect: [timeouts.total == 1, storage.iops > 235000, storage.iops < 240000]`,
}

const star = "topology: {star: {hosts: 4, rate: 100Gbps, delay: 1us}}\n"

func parse(t *testing.T, yaml string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("a.yaml", []byte(yaml), scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func run(t *testing.T, s *scenario.Scenario) *results.Summary {
	t.Helper()
	o, err := engine.Run(t.Context(), &s.Setup, engine.Options{Datapath: loader.Native})
	if err != nil {
		t.Fatal(err)
	}
	return results.Summarise(s.Source(), o)
}

func TestTheFiguresOfWholeRuns(t *testing.T) {
	for name, yaml := range scenarios {
		t.Run(name, func(t *testing.T) {
			if summary := run(t, parse(t, yaml)); len(summary.Faults()) > 0 || len(summary.Expect) == 0 {
				t.Errorf("got %q", summary.Faults())
			}
		})
	}
}

func TestAWrongKeyInAnExpectLineIsRefusedWithItsPlace(t *testing.T) {
	err := results.CheckExpect(parse(t, star+"expect:\n- marks == 0\n- slowdown.p98 < 2"))
	if err == nil || !strings.Contains(err.Error(), `a.yaml:4:3: unknown summary key "slowdown.p98"`) {
		t.Errorf("got %v", err)
	}
}

// Each transfer is 1 MiB, which is 1024 frames of 1106 bytes and takes 90.6 µs on a link. Crossing two links adds 2 µs.
func TestCollectivesTakeTheTimeComputedByHand(t *testing.T) {
	const transfer, crossing = 1024 * 1106 * 8 / 100.0, 2000
	for kind, want := range map[string]float64{
		"allreduce": 6*(transfer+crossing) + crossing,
		"alltoall":  3*transfer + 2*crossing,
	} {
		got := float64(run(t, parse(t, star+"workload: [{"+kind+": {size: 4MiB}}]")).Collective.JCTNs)
		t.Logf("%s took %.0f ns against %.0f", kind, got, want)
		if near := math.Abs(got/want-1) <= 0.03; !near {
			t.Errorf("%s is more than 3%% off", kind)
		}
	}
}

func TestExamplesMeetTheirExpectations(t *testing.T) {
	paths, _ := filepath.Glob("../../../examples/*.yaml")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s, err := scenario.Load(path, scenario.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for _, line := range run(t, s).Expect {
				if !line.Holds {
					t.Errorf("%s: found %s", line.Line, line.Found)
				}
			}
		})
	}
}
