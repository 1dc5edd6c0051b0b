package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// buildExtension builds examples/extend as a module of its own, against a checkout.
func buildExtension(t *testing.T, checkout string) string {
	t.Helper()
	dir, repository := t.TempDir(), testenv.Repository(t)
	noError(t, os.CopyFS(dir, os.DirFS(filepath.Join(repository, "examples/extend"))))
	// Taking the checkout's requirements spares the test a trip to the module proxy.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(repository, name))
		noError(t, err)
		noError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	const module = "github.com/rocelab/rocelab"
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.org/mine", "-require", module + "@v0.0.0", "-replace", module + "=" + checkout},
		{"build", "-buildvcs=false", "-o", "mine", "."},
	} {
		command := exec.Command("go", args...)
		command.Dir = dir
		succeed(t, command)
	}
	return filepath.Join(dir, "mine")
}

const oneLongFlow = `
topology: {leaf_spine: {leaves: 2, spines: 4, hosts_per_leaf: 4, rate: 100Gbps, fabric_rate: 50Gbps, delay: 1us}}
recovery: timeout-only
congestion: none
workload: [{flow: {src: h0, dst: h4, size: 2MB}}]
`

func runExtension(t *testing.T, program, yaml string, flags ...string) string {
	t.Helper()
	args := append([]string{"run", scenarioFile(t, yaml), "--json", "--no-report", "--out", filepath.Join(t.TempDir(), "out")}, flags...)
	var summary struct{ Digest string }
	noError(t, json.Unmarshal([]byte(succeed(t, exec.Command(program, args...))), &summary))
	return summary.Digest
}

func TestSchemesFromAModuleOutside(t *testing.T) {
	program := buildExtension(t, testenv.Repository(t))
	if list := succeed(t, exec.Command(program, "list")); !strings.Contains(list, "The share of the rate that a marked round trip") {
		t.Errorf("list lacks the new parameters:\n%s", list)
	}
	for _, yaml := range []string{
		oneLongFlow + "faults: [{from: h0, action: drop, match: {flow: 0, packet: 7}, count: 1}]\nexpect: [timeouts.total == 1, naks == 0]",
		// On one path the flow would have half of its host's rate, and take over 320 µs.
		oneLongFlow + "lb: rotate\nexpect: [fct_ns.mean < 200000, reordering.packets > 0, retransmissions.total == 0]",
		`{topology: {star: {hosts: 5, rate: 100Gbps, delay: 1us}}, congestion: {name: aimd, cut: 60%},
		  workload: [{incast: {senders: 4, dst: h0, size: 10MB}}], expect: [drops.buffer == 0, marks > 0, slowdown.p99 < 8]}`,
		// The senders' links could carry four times what the receiver's can, and no queue forms.
		`{topology: {star: {hosts: 5, rate: 100Gbps, delay: 1us}}, congestion: {name: pull, initial: 0}, system: dcp,
		  workload: [{incast: {senders: 4, dst: h0, size: 2MB}}], expect: [peak_queue.bytes < 10000, goodput_gbps > 88]}`,
		`{topology: {star: {hosts: 5, rate: 100Gbps, delay: 1us}}, recovery: irn, protection: {name: tails, threshold: 10KB},
		  workload: [{incast: {senders: 4, dst: h0, size: 30KB}}], expect: [drops.buffer > 0, timeouts.total == 0]}`,
	} {
		runExtension(t, program, strings.ReplaceAll(yaml, "\t", " "), "--datapath", "native")
	}
}

func TestAPathPolicyAddedToThePipeline(t *testing.T) {
	testenv.Root(t)
	testenv.Program(t, "clang")
	checkout := filepath.Join(t.TempDir(), "rocelab")
	noError(t, os.Mkdir(checkout, 0o755))
	steps := exec.Command("sh", "-ec", `
		tar -C "$0" --exclude=./.[a-z]* --exclude=./bin --exclude=./dist --exclude=./results -cf - . | tar -xf -
		cp examples/extend/pipeline/roundrobin.h bpf/lb/
		sed -i 's/^#include "spray.h"/#include "roundrobin.h"\n&/; s/X(ecmp)/& X(roundrobin)/' bpf/lb/policies.h
		go generate ./bpf`, testenv.Repository(t))
	steps.Dir = checkout
	succeed(t, steps)
	program, yaml := buildExtension(t, checkout), oneLongFlow+"lb: roundrobin\nexpect: [fct_ns.max < 190us, retransmissions.total == 0]"
	if native, xdp := runExtension(t, program, yaml, "--datapath", "native"), runExtension(t, program, yaml, "--datapath", "xdp"); native != xdp {
		t.Errorf("native gives %s, and xdp %s", native, xdp)
	}
}
