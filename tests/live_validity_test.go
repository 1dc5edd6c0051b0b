package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// No machine keeps up with this fabric, so the tests do not depend on this one's speed or load.
const tooFast = "topology: {star: {hosts: 4, rate: 100Gbps, delay: 1us}}\n"

func TestALiveRunThatFallsBehindHasTheVirtualClocksTimes(t *testing.T) {
	l := upLab(t, scenarioFile(t, tooFast))
	for _, workload := range []string{
		"workload: [{flow: {src: h0, dst: h1, size: 7200KB}}]\nexpect: [fct_ns.max > 625us, fct_ns.max < 627us]",
		"workload: [{allreduce: {size: 1MB}}]",
	} {
		file, live, virtual := scenarioFile(t, tooFast+workload), filepath.Join(t.TempDir(), "live"), filepath.Join(t.TempDir(), "virtual")
		succeed(t, rocelab(t, "run", file, "--datapath", "native", "--out", virtual))
		if said := succeed(t, rocelab(t, "run", file, "--lab", l.name, "--out", live)); strings.Contains(said, "wall clock") {
			t.Errorf("the lab's time is not the wall clock's:\n%s", said)
		}
		got, err := os.ReadFile(filepath.Join(live, "flows.csv"))
		noError(t, err)
		want, err := os.ReadFile(filepath.Join(virtual, "flows.csv"))
		noError(t, err)
		if string(got) != string(want) {
			t.Errorf("live:\n%s\nvirtual:\n%s", got, want)
		}
	}
}

func (l liveLab) mustBeInvalid(workload, words string) {
	l.t.Helper()
	summary, said := l.tryRun(workload + "expect: [frames.sent > 0]")
	if !summary.Invalid || summary.Flows.Finished != 0 || summary.FCT.Mean != 0 || summary.Expect[0].Holds || !strings.Contains(said, words) {
		l.t.Errorf("want an invalid run and %q: %+v\n%s", words, summary, said)
	}
}

func TestARunIsInvalidIfLatenessHeldUpAProgramBesideIt(t *testing.T) {
	l := upLab(t, scenarioFile(t, tooFast))
	ping := l.in("h2", testenv.Program(t, "ping"), "-q", "-i", "0.001", "-w", "600", "h1")
	noError(t, ping.Start())
	defer func() { _, _ = ping.Process.Kill(), ping.Wait() }()
	// A run is right to be valid if a busy machine let no ping into it.
	const workload = "workload: [{flow: {src: h0, dst: h1, size: 60MB}}]\nexpect: [frames.sent > 0]"
	awaitThat(t, "a run meets a ping", func() bool {
		summary, said := l.tryRun(workload)
		return summary.Invalid && summary.Flows.Finished == 0 && !summary.Expect[0].Holds && strings.Contains(said, "late for the programs")
	})
}

func TestARunIsInvalidIfTheMachineLostAFrame(t *testing.T) {
	l, ip := upLab(t), testenv.Program(t, "ip")
	l.do("exec", "leaf1", ip, "link", "set", "eth1", "mtu", "500")
	l.mustBeInvalid("workload: [{flow: {src: h0, dst: h3, size: 1KB}}, {flow: {src: h0, dst: h2, size: 1KB}}]\n", "the machine lost")
	if summary := l.run("workload: [{flow: {src: h0, dst: h2, size: 1KB}}]"); summary.Flows.Finished != 1 {
		t.Errorf("the next run lost nothing: %+v", summary)
	}
}

func TestARunIsInvalidIfTheMachineSetThePaceOfShapedLinks(t *testing.T) {
	l := upLab(t, append([]string{"--set", "topology.leaf_spine.fabric_rate=100Gbps"}, unshaped...)...)
	l.mustBeInvalid(oneFlow, "give every link a rate")
}

func TestLinksWithNoRateGiveTimesButNoSlowdowns(t *testing.T) {
	l, out := upLab(t, unshaped...), filepath.Join(t.TempDir(), "out")
	var summary liveSummary
	result := invoke(t, rocelab(t, "run", scenarioFile(t, oneFlow), "--lab", l.name, "--out", out, "--json"))
	noError(t, json.Unmarshal([]byte(result.stdout), &summary))
	if result.status != 0 || summary.FCT.Mean <= 0 || summary.Slowdown.Mean != nil || strings.Contains(result.stderr, "warning") {
		t.Errorf("%+v\n%s", summary, result.stderr)
	}
	if page, err := os.ReadFile(filepath.Join(out, "report.html")); err != nil || strings.Contains(string(page), "NaN") {
		t.Errorf("the report is missing (%v), or draws a slowdown that is unknown", err)
	}
}
