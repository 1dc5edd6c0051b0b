package tests

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// One path is 6 µs longer than the other, so spraying reorders half of the packets.
const unevenPaths = `
topology:
  leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2, rate: 100Gbps, delay: 1us}
  overrides: [{a: leaf0, b: spine1, delay: 7us}]
system: roce-pfc
congestion: none
`

func TestASwitchModuleFromAModuleOutside(t *testing.T) {
	program := buildExtension(t, testenv.Repository(t))
	const oneFlow = unevenPaths + "workload: [{flow: {src: h0, dst: h2, size: 500KB}}]\n"
	for name, yaml := range map[string]string{
		"without it": oneFlow + "lb: spray\nstop: 1ms\nexpect: [naks > 0, reordering.packets > 100]",
		"in order":   oneFlow + "lb: resequence\nexpect: [naks == 0, reordering.packets == 0, counters.held > 100, counters.given_up == 0]",
		// Only the timer can end the wait for a frame that never comes.
		"a loss": oneFlow + `lb: {name: resequence, wait: 10us}
faults: [{from: "spine*", to: leaf1, action: drop, match: {flow: 0, packet: 7, attempt: 1}}]
expect: [counters.given_up == 1, naks == 1, timeouts.total == 0, flows.finished == 1]`,
		"with pauses": unevenPaths + `lb: {name: resequence, wait: 1ms}
switch: {buffer: 1MB}
workload: [{incast: {senders: [h0, h1, h3], dst: h2, size: 1MB}}]
expect: [pauses > 0, drops.buffer == 0, naks == 0, counters.held > 100, flows.finished == 3]`,
	} {
		t.Run(name, func(t *testing.T) { runExtension(t, program, yaml, "--datapath", "native") })
	}

	const twoLinks = "topology: {hosts: [a, b], rate: 100Gbps, delay: 1us, links: [{a: a, b: s}, {a: a, b: t}, {a: b, b: s}, {a: b, b: t}]}\n" +
		"lb: resequence\nworkload: [{flow: {src: a, dst: b, size: 1KB}}]"
	refusal, err := exec.Command(program, "check", scenarioFile(t, twoLinks)).CombinedOutput()
	if err == nil || !strings.Contains(string(refusal), ":2:") || !strings.Contains(string(refusal), "a has 2 links") {
		t.Errorf("got %v and %s, want a refusal at the line of lb", err, refusal)
	}
}
