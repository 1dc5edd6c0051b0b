package tests

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/testenv"
)

func TestWhatTheMachineLacksIsNamedWithItsFix(t *testing.T) {
	testenv.Root(t)
	const scenario = "topology: {star: {hosts: 40, rate: 1Gbps, delay: 1us}}\nworkload: [{flow: {src: h0, dst: h1, size: 1KB}}]\n"
	for _, c := range []struct {
		name       string
		wrapper    []string
		noRoot     bool
		cause, fix string
	}{
		{name: "no root", noRoot: true, cause: "root", fix: "sudo"},
		{name: "a container's root", wrapper: []string{"setpriv", "--bounding-set=-sys_admin"}, cause: "lacks CAP_SYS_ADMIN", fix: "--privileged"},
		{name: "no BPF", wrapper: []string{"unshare", "--map-root-user"}, cause: "refuses BPF", fix: "real root"},
		{name: "few descriptors", wrapper: []string{"prlimit", "--nofile=100"}, cause: "the limit is 100", fix: "ulimit -n"},
		{name: "an old kernel", wrapper: []string{"setarch", "--uname-2.6"}, cause: "too old", fix: "Linux 6.1 or later"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := openFolder(t, scenario)
			name := labName(t)
			for _, args := range [][]string{{"doctor"}, {"run", "s.yaml", "--datapath", "xdp"}, {"up", "s.yaml", "--name", name}} {
				line := slices.Concat(c.wrapper, []string{binary(t)}, args)
				command := exec.CommandContext(t.Context(), testenv.Program(t, line[0]), line[1:]...)
				if command.Dir = dir; c.noRoot {
					command = unprivileged(command)
				}
				result := invoke(t, command)
				if said := result.stdout + result.stderr; result.status != 3 || !strings.Contains(said, c.cause) || !strings.Contains(said, c.fix) {
					t.Errorf("%s: status %d\n%s", args[0], result.status, said)
				}
			}
		})
	}
}

func TestNoBPFFileSystemIsNeeded(t *testing.T) {
	testenv.Root(t)
	script := `mount -t tmpfs none /sys/fs/bpf && exec "$0" doctor`
	said := succeed(t, exec.CommandContext(t.Context(), testenv.Program(t, "unshare"), "--mount", "sh", "-c", script, binary(t)))
	if !strings.Contains(said, "not mounted") || strings.Count(said, "a frame crossed") != 3 {
		t.Error(said)
	}
}

// The scenario has every stage of the pipeline at work, on frames of more than a page.
const guestScenario = `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 3, rate: 100Gbps, delay: 1us}}
mtu: 4096
lb: adaptive
recovery: sr
switch: {buffer: 300KB}
workload: [{incast: {senders: 5, dst: h0, size: 400KB}}]
faults:
  - {from: "leaf*", to: "spine*", action: drop, probability: 1%}
  - {from: "spine*", action: corrupt, probability: 1%}
  - {from: "h*", action: delay, by: 2us, probability: 2%}
  - {to: "h*", action: duplicate, probability: 1%}
  - {from: leaf1, to: spine0, action: down, start: 20us, end: 300us}
`

func TestOldestKernel(t *testing.T) {
	for _, program := range []string{"qemu-system-x86_64", "apt-get", "cpio", "depmod", "xz"} {
		testenv.Program(t, program)
	}
	if testing.Short() {
		t.Skip("boots a guest")
	}
	t.Run("takes the programs and passes the pipeline's tests", func(t *testing.T) {
		succeed(t, exec.CommandContext(t.Context(), "guest/test-package.sh", "./loader"))
	})
	t.Run("gives the native digest and carries a live lab", func(t *testing.T) {
		file, digests := scenarioFile(t, guestScenario), regexp.MustCompile(`"digest": *"(\w+)"`)
		native := digests.FindStringSubmatch(succeed(t, rocelab(t, "run", file, "--datapath", "native", "--json", "--out", filepath.Join(t.TempDir(), "out"))))
		job := "set -e"
		for _, datapath := range []string{"xdp", "tc"} {
			job += fmt.Sprintf("; ./rocelab run scenario.yaml --json --datapath %s", datapath)
			for _, links := range []string{"", "--set topology.leaf_spine.rate= --set topology.leaf_spine.delay="} {
				job += fmt.Sprintf("; ./rocelab up --datapath %s %s; ./rocelab exec h0 ping -c 1 h3; ./rocelab down", datapath, links)
			}
		}
		said := succeed(t, exec.CommandContext(t.Context(), "guest/run.sh", binary(t), file, "--", job))
		if found := digests.FindAllStringSubmatch(said, -1); native == nil || len(found) != 2 || found[0][1] != native[1] || found[1][1] != native[1] {
			t.Errorf("native gave %v, and the guest %v", native, found)
		}
	})
}
