package tests

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

func inNamespace(t testing.TB, namespace string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), testenv.Program(t, "ip"), append([]string{"netns", "exec", namespace}, args...)...)
}

// runningAgent is a rocelab agent with no program of its own.
type runningAgent struct {
	rdmaHost
	// stop interrupts it, and returns what it said.
	stop func() string
}

func startAgent(t *testing.T, namespace, device, address string, flags ...string) runningAgent {
	t.Helper()
	var said bytes.Buffer
	agent := exec.Command(testenv.Program(t, "ip"), slices.Concat([]string{"netns", "exec", namespace, binary(t), "agent", "--interface", device}, flags)...)
	agent.Stderr = &said
	stdout, err := agent.StdoutPipe()
	noError(t, err)
	noError(t, agent.Start())
	stop := sync.OnceValue(func() string {
		_ = agent.Process.Signal(syscall.SIGINT) // Wait tells if it had ended
		if err := agent.Wait(); err != nil {
			t.Errorf("the agent: %v\n%s", err, &said)
		}
		return said.String()
	})
	t.Cleanup(func() { stop() })
	exports, lines := "", bufio.NewScanner(stdout)
	for !strings.Contains(exports, "LD_PRELOAD") && lines.Scan() {
		exports += lines.Text() + "\n"
	}
	return runningAgent{stop: stop, rdmaHost: rdmaHost{address: address, ackTimeout: patientTimeout, command: func(args ...string) *exec.Cmd {
		return inNamespace(t, namespace, append([]string{"sh", "-c", exports + `exec "$@"`, "-"}, args...)...)
	}}}
}

// cable joins two new namespaces by a veth pair, whose ends are both eth0: 198.18.0.1 and 198.18.0.4.
func cable(t *testing.T) (near, far string) {
	t.Helper()
	testenv.Root(t)
	ip, name := testenv.Program(t, "ip"), fmt.Sprintf("cable%d.%d", os.Getpid(), labCount.Add(1))
	near, far = name+".near", name+".far"
	for _, namespace := range []string{near, far} {
		succeed(t, exec.Command(ip, "netns", "add", namespace))
		t.Cleanup(func() { succeed(t, exec.Command(ip, "netns", "del", namespace)) })
	}
	for _, line := range []string{
		"-n " + near + " link add eth0 type veth peer name eth0 netns " + far,
		"-n " + near + " link set lo up", "-n " + near + " link set eth0 up", "-n " + near + " address add 198.18.0.1/24 dev eth0",
		"-n " + far + " link set lo up", "-n " + far + " link set eth0 gso_max_segs 1 up", "-n " + far + " address add 198.18.0.4/24 dev eth0",
	} {
		succeed(t, exec.Command(ip, strings.Fields(line)...))
	}
	return near, far
}

var agentCounts = regexp.MustCompile(`frames: (\d+) sent, \d+ of them again; (\d+) received, (\d+) of them refused`)

func TestAnAgentTakesOnlyRoCEFrames(t *testing.T) {
	near, far := cable(t)
	agent := startAgent(t, far, "eth0", "198.18.0.4")
	succeed(t, inNamespace(t, near, testenv.Program(t, "ping"), "-c", "1", "-w", "30", "198.18.0.4"))
	in := func(namespace string, args ...string) *exec.Cmd { return inNamespace(t, namespace, args...) }
	transfer(t, in, near, "198.18.0.1", far, 200_000)
	transfer(t, in, near, "198.18.0.1", far, 20_000, "--udp")
	// Of two datagrams, the agent gets the one for its port, and the kernel answers the other with ICMP.
	unreachable := func() string {
		return regexp.MustCompile(`(?m)^Udp: \d+ (\d+)`).FindStringSubmatch(succeed(t, in(far, "cat", "/proc/net/snmp")))[1]
	}
	before := unreachable()
	succeed(t, in(near, "bash", "-c", "echo nonsense >/dev/udp/198.18.0.4/4791; echo nonsense >/dev/udp/198.18.0.4/4792"))
	awaitThat(t, "the kernel refuses the other port", func() bool { return unreachable() != before })
	succeed(t, agent.command(testenv.Program(t, "ibv_devinfo")))
	if said := agent.stop(); !slices.Equal(agentCounts.FindStringSubmatch(said)[1:], []string{"0", "1", "1"}) {
		t.Errorf("the agent should have sent nothing, and refused one frame:\n%s", said)
	}
}

func TestProgramsRunOnAgents(t *testing.T) {
	near, far := cable(t)
	compare := compileRDMA(t, "compare")
	server := startAgent(t, far, "eth0", "198.18.0.4")
	client := rdmaHost{address: "198.18.0.1", ackTimeout: patientTimeout, command: func(args ...string) *exec.Cmd {
		return inNamespace(t, near, slices.Concat([]string{binary(t), "agent", "--interface", "eth0", "--rate", "50Mbps", "--"}, args)...)
	}}
	runPair(t, server.rdmaHost, client, compare)
	runPair(t, server.rdmaHost, server.rdmaHost, compare)
	if rate := writeRate(t, server.rdmaHost, client, 20); rate > 50 {
		t.Errorf("%.1f Mb/s with --rate 50Mbps", rate)
	}
	if status := invoke(t, client.command("sh", "-c", "exit 7")).status; status != 7 {
		t.Errorf("status %d for a program that exits with 7", status)
	}
	for _, mistake := range []struct {
		status      int
		words, line string
	}{
		{2, "needs --interface", ""},
		{2, `no interface "eth1"`, "--interface eth1"},
		{2, "no rate", "--interface eth0 --rate fast"},
		{2, "need a lab", "--interface eth0 --set flow_control=pfc"},
		{2, "does not fit", "--interface eth0 --set mtu=4096"},
		{3, "is taken", "--interface eth0"},
	} {
		result := invoke(t, inNamespace(t, far, append([]string{binary(t), "agent"}, strings.Fields(mistake.line)...)...))
		if result.status != mistake.status || !strings.Contains(result.stderr, mistake.words) {
			t.Errorf("agent %s: status %d, want %d and %q\n%s", mistake.line, result.status, mistake.status, mistake.words, result.stderr)
		}
	}
}

func TestAnAgentCanStandBehindALabsOutsideDevice(t *testing.T) {
	near, far := cable(t)
	succeed(t, inNamespace(t, near, "ip", "address", "flush", "dev", "eth0"))
	l := upLab(t, "--outside", "h3="+near+"/eth0")
	l.do("inject", "--from", "leaf*", "--to", "spine*", "--action", "drop", "--probability", "1%")
	// The run is too short to be sure of a random loss.
	l.do("inject", "--from", "h0", "--action", "drop", "--type", "data", "--skip", "30", "--count", "1")
	inside := l.rdmaHost("h0")
	inside.ackTimeout = patientTimeout
	runPair(t, startAgent(t, far, "eth0", "198.18.0.4").rdmaHost, inside, compileRDMA(t, "compare"))
	if status := l.status(); status.Drops["fault"] == 0 || status.Drops["icrc"]+status.Drops["host"] > 0 {
		t.Errorf("drops: %v", status.Drops)
	}
}

func TestAnAgentsPortFollowsItsInterface(t *testing.T) {
	near, far := cable(t)
	// The kernel takes a moment to mark a new cable as running.
	awaitThat(t, "the link is up", func() bool {
		return strings.Contains(succeed(t, inNamespace(t, near, "ip", "link", "show", "eth0")), "state UP")
	})
	setFarEnd := "ip -n " + far + " link set eth0 "
	succeed(t, inNamespace(t, near, "env", "BREAK="+setFarEnd+"down", "MEND="+setFarEnd+"up",
		binary(t), "agent", "--interface", "eth0", "--", compileRDMA(t, "calls"), "link-flaps"))
}
