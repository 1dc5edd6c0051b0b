package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

func TestARunThatDoesNotFitInMemorySaysSoAndKeepsEarlierResults(t *testing.T) {
	prlimit, out := testenv.Program(t, "prlimit"), filepath.Join(t.TempDir(), "out")
	limited := func(limit string, args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), prlimit, append([]string{limit, binary(t)}, args...)...)
	}
	const data, space = "--data=400000000", "--as=2500000000"
	const fabric = "topology: {leaf_spine: {leaves: 32, spines: 2, hosts_per_leaf: 32, rate: 100Gbps, delay: 1us}}\n"
	for _, limit := range []string{data, space} {
		succeed(t, limited(limit, "run", scenarioFile(t, fabric+oneFlow), "--datapath", "native", "--out", out, "--force"))
	}
	earlier, err := os.ReadFile(filepath.Join(out, "summary.json"))
	noError(t, err)

	// Only the run finds out that the flows of this one open together, and all in one event.
	const later = "[{flow: {name: first, src: h0, dst: h1, size: 1KB}}, {alltoall: {hosts: 768, size: 100KB, after: first}}]"
	for _, c := range []struct {
		limit, workload, words string
		foreseen               bool
	}{
		{space, "[{alltoall: {size: 100KB}}]", "address space is limited to 2.5 GB", true},
		{data, "[{alltoall: {size: 100KB}}]", "1047552 start together", true},
		{data, "[{alltoall: {size: 100KB, queue_pairs: 9}}]", "ulimit -d", true},
		{data, later, "data size is limited to 400 MB", false},
		{space, later, "ulimit -v", false},
	} {
		file := scenarioFile(t, fabric+"workload: "+c.workload)
		if result := invoke(t, limited(c.limit, "check", file)); result.status != map[bool]int{true: 3}[c.foreseen] {
			t.Errorf("check of %+v: status %d\n%.500s", c, result.status, result.stderr)
		}
		result := invoke(t, limited(c.limit, "run", file, "--datapath", "native", "--out", out, "--force"))
		if result.status != 3 || !strings.Contains(result.stderr, c.words) {
			t.Errorf("%+v: status %d\n%.500s", c, result.status, result.stderr)
		}
		if now, err := os.ReadFile(filepath.Join(out, "summary.json")); err != nil || string(now) != string(earlier) {
			t.Fatalf("%+v: the earlier results have changed (%v)", c, err)
		}
	}
}
