package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/internal/live"
)

var labCount atomic.Int64

// labName returns a name that no other lab on the machine has, and takes that lab down after the test.
func labName(t testing.TB) string {
	t.Helper()
	testenv.Root(t)
	name, program := fmt.Sprintf("test%d.%d", os.Getpid(), labCount.Add(1)), binary(t)
	t.Cleanup(func() { succeed(t, exec.Command(program, "down", "--name", name)) })
	return name
}

// liveLab drives one lab through the command line.
type liveLab struct {
	t    testing.TB
	name string
}

// unshaped are the flags that take the rates and delays off the default lab's links.
var unshaped = []string{"--set", "topology.leaf_spine.rate=", "--set", "topology.leaf_spine.delay="}

func upLab(t testing.TB, args ...string) liveLab {
	t.Helper()
	l := liveLab{t, labName(t)}
	l.do("up", args...)
	return l
}

// onEachKindOfLab runs a test in the default lab and its variants, on both datapaths.
func onEachKindOfLab(t *testing.T, test func(*testing.T, liveLab)) {
	shapedCore := slices.Concat(unshaped, []string{"--set", "topology.leaf_spine.fabric_rate=100Mbps"})
	shapedEdge := []string{scenarioFile(t, `
topology:
  hosts: "h*"
  links:
    - {a: h0, b: leaf0, rate: 100Mbps}
    - {a: h1, b: leaf0, rate: 100Mbps}
    - {a: h2, b: leaf1, rate: 100Mbps}
    - {a: h3, b: leaf1, rate: 100Mbps}
    - {a: leaf0, b: spine0}
    - {a: leaf0, b: spine1}
    - {a: leaf1, b: spine0}
    - {a: leaf1, b: spine1}
`)}
	for _, datapath := range []string{"xdp", "tc"} {
		for _, kind := range []struct {
			name string
			args []string
		}{{"shaped", nil}, {"unshaped", unshaped}, {"shaped core", shapedCore}, {"shaped edge", shapedEdge}} {
			t.Run(datapath+"/"+kind.name, func(t *testing.T) { test(t, upLab(t, append([]string{"--datapath", datapath}, kind.args...)...)) })
		}
	}
}

func (l liveLab) command(verb string, args ...string) *exec.Cmd {
	l.t.Helper()
	flag := "--name"
	if verb == "run" {
		flag, args = "--lab", append([]string{"--out", filepath.Join(l.t.TempDir(), "out")}, args...)
	}
	return rocelab(l.t, append([]string{verb, flag, l.name}, args...)...)
}

func (l liveLab) do(verb string, args ...string) string {
	l.t.Helper()
	return succeed(l.t, l.command(verb, args...))
}

// refuses runs a command that must end with the status, and say the words.
func (l liveLab) refuses(status int, words, verb string, args ...string) {
	l.t.Helper()
	if result := invoke(l.t, l.command(verb, args...)); result.status != status || !strings.Contains(result.stderr, words) {
		l.t.Errorf("%s %q: status %d, want %d and %q\n%s", verb, args, result.status, status, words, result.stderr)
	}
}

func (l liveLab) status() (status live.Status) {
	l.t.Helper()
	noError(l.t, json.Unmarshal([]byte(l.do("status", "--json")), &status))
	return status
}

// port returns the counters of a link direction such as "leaf0>spine1".
func (l liveLab) port(name string) live.PortStatus {
	l.t.Helper()
	ports := l.status().Ports
	return ports[slices.IndexFunc(ports, func(p live.PortStatus) bool { return p.From+">"+p.To == name })]
}

// liveSummary is the part of summary.json that these tests read.
type liveSummary struct {
	Clock            string
	Partial, Invalid bool
	Verified         int64 `json:"verified_bytes"`
	Slowdown         struct{ Mean *float64 }
	Expect           []struct{ Holds bool }
	Flows            struct{ Finished, Unfinished int }
	Frames           struct{ Sent, Hops int64 }
	Drops            map[string]int64
	Retransmissions  struct{ Total int64 }
	FCT              struct{ Mean float64 }           `json:"fct_ns"`
	Lateness         struct{ P50, P99, Max *float64 } `json:"lateness_ns"`
}

func (l liveLab) run(scenario string, args ...string) (summary liveSummary) {
	l.t.Helper()
	noError(l.t, json.Unmarshal([]byte(l.do("run", append(args, "--json", scenarioFile(l.t, scenario))...)), &summary))
	return summary
}

// tryRun is run for a workload whose run may be invalid. It also returns what the command said on standard error.
func (l liveLab) tryRun(scenario string) (summary liveSummary, said string) {
	l.t.Helper()
	result := invoke(l.t, l.command("run", "--json", scenarioFile(l.t, scenario)))
	if err := json.Unmarshal([]byte(result.stdout), &summary); err != nil || result.status != map[bool]int{true: 1}[summary.Invalid] {
		l.t.Fatalf("status %d, %v\n%s%s", result.status, err, result.stdout, result.stderr)
	}
	return summary, result.stderr
}

var pingTime = regexp.MustCompile(`time=([\d.]+) ms`)

// ping returns the round trips, in ms and sorted, of those of count pings that came back.
func (l liveLab) ping(from, to string, count int, flags ...string) (trips []float64) {
	l.t.Helper()
	args := slices.Concat([]string{from, testenv.Program(l.t, "ping"), "-n", "-i", "0.002", "-W", "1", "-c", strconv.Itoa(count)}, flags, []string{to})
	result := invoke(l.t, l.command("exec", args...))
	if result.status > 1 {
		l.t.Fatalf("ping: status %d\n%s", result.status, result.stderr)
	}
	for _, match := range pingTime.FindAllStringSubmatch(result.stdout, -1) {
		trip, _ := strconv.ParseFloat(match[1], 64)
		trips = append(trips, trip)
	}
	slices.Sort(trips)
	return trips
}

// counter reads a host's kernel counter from /proc/net/snmp. Unlike ping, it does not give up on a late reply.
func (l liveLab) counter(host, protocol, name string) int {
	l.t.Helper()
	lines := regexp.MustCompile(`(?m)^`+protocol+`: .*$`).FindAllString(l.do("exec", host, "cat", "/proc/net/snmp"), 2)
	count, err := strconv.Atoi(strings.Fields(lines[1])[slices.Index(strings.Fields(lines[0]), name)])
	noError(l.t, err)
	return count
}

// pingsAllReturn fails unless every one of count pings is answered.
func (l liveLab) pingsAllReturn(from, to string, count int, flags ...string) {
	l.t.Helper()
	before := l.counter(from, "Icmp", "InEchoReps")
	if len(l.ping(from, to, count, flags...)) != count {
		awaitThat(l.t, "every ping is back", func() bool { return l.counter(from, "Icmp", "InEchoReps") == before+count })
	}
}

// iperfResult is the part of iperf3's JSON that these tests read.
type iperfResult struct {
	End struct {
		Received struct {
			Bytes, Seconds float64
			Rate           float64 `json:"bits_per_second"`
			Lost           float64 `json:"lost_percent"`
		} `json:"sum_received"`
		CPU struct {
			Client float64 `json:"host_total"`
		} `json:"cpu_utilization_percent"`
	}
}

// iperf runs iperf3 between two places, which in turns into commands.
func iperf(t testing.TB, in func(host string, args ...string) *exec.Cmd, from, to, address string, flags ...string) (result iperfResult) {
	t.Helper()
	program := testenv.Program(t, "iperf3")
	server := in(to, program, "--server", "--one-off")
	noError(t, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	// 1451 is port 5201, and 0A is the state of listening.
	listening := regexp.MustCompile(`:1451 0+:0000 0A`)
	awaitThat(t, "iperf3 listens", func() bool {
		return listening.MatchString(invoke(t, in(to, "cat", "/proc/net/tcp", "/proc/net/tcp6")).stdout)
	})
	noError(t, json.Unmarshal([]byte(succeed(t, in(from, append([]string{program, "--json", "--client", address}, flags...)...))), &result))
	return result
}

// transfer fails unless that many bytes get from one place to the other. The receiver is iperf3's client,
// since a client that sends ends the count as soon as its socket has taken the last byte.
func transfer(t testing.TB, in func(host string, args ...string) *exec.Cmd, from, fromAddress, to string, bytes int, flags ...string) {
	t.Helper()
	if got := iperf(t, in, to, from, fromAddress, append(flags, "--reverse", "--bytes", strconv.Itoa(bytes))...).End.Received.Bytes; got < float64(bytes) {
		t.Errorf("iperf3 %v delivered %v of %d bytes", flags, got, bytes)
	}
}

func (l liveLab) in(host string, args ...string) *exec.Cmd {
	return l.command("exec", append([]string{host}, args...)...)
}

// remains lists what a lab has on the file system.
func (l liveLab) remains() []string {
	names, _ := filepath.Glob("/run/netns/" + l.name + "-*")
	folder, _ := filepath.Glob("/run/rocelab/" + l.name)
	mounts, _ := os.ReadFile("/proc/self/mounts")
	return slices.Concat(names, folder, regexp.MustCompile(regexp.QuoteMeta("/rocelab/"+l.name+"/")+`\S*`).FindAllString(string(mounts), -1))
}
