package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/units"
)

const (
	hpccConfig = `SIMULATOR_STOP_TIME 3
		BUFFER_SIZE 16
		CC_MODE 0
		L2_ACK_INTERVAL 1
		ENABLE_QCN 0
`
	ns3RDMAConfig = `ENABLE_QCN 0
		FLOW_LEVEL_ECMP 1
		SEND_IN_CHUNKS 0
		L2_ACK_INTERVAL 256
		CLAMP_TARGET_RATE 1
		RP_TIMER 60
		BYTE_COUNTER 300000000
		DCTCP_GAIN 0.00390625
		RATE_AI 40Mb/s
		RATE_HAI 200Mb/s
`
)

// runFiles writes files, given as names and contents in turn, and runs the first to its end.
func runFiles(t *testing.T, files ...string) *outcome.Outcome {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(strings.ReplaceAll(files[i+1], "\t", "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Load(filepath.Join(dir, files[0]), scenario.Options{})
	if err != nil {
		t.Fatal(err)
	}
	o := runWith(t, s, engine.Options{})
	requireFinished(t, o)
	return o
}

func runConfig(t *testing.T, config, topology string, flows ...string) *outcome.Outcome {
	t.Helper()
	return runFiles(t, "config.txt", "TOPOLOGY_FILE links.txt\nFLOW_FILE list.txt\n"+config,
		"links.txt", topology, "list.txt", fmt.Sprintln(len(flows))+strings.Join(flows, "\n"))
}

func ns3Star(hosts int, rate string) string {
	topology := fmt.Sprintf("%d 1 %d\n%d\n", hosts+1, hosts, hosts)
	for host := range hosts {
		topology += fmt.Sprintf("%d %d %s 1us 0\n", host, hosts, rate)
	}
	return topology
}

// ns3Flows gives each of a range of hosts a flow with the same other columns.
func ns3Flows(first, last int, columns string) (flows []string) {
	for host := first; host <= last; host++ {
		flows = append(flows, fmt.Sprint(host, " ", columns))
	}
	return flows
}

func deepestQueue(o *outcome.Outcome) (depth units.Bytes) {
	for _, port := range o.Ports {
		depth = max(depth, port.PeakQueue)
	}
	return depth
}

func TestHPCCsACKsHaveNoPriorityAtSwitches(t *testing.T) {
	flows := append([]string{"0 1 3 100 1000000 2"}, ns3Flows(2, 5, "0 3 100 2000000 2")...)
	high, low := runConfig(t, hpccConfig+"ACK_HIGH_PRIO 1", ns3Star(6, "100Gbps"), flows...), runConfig(t, hpccConfig, ns3Star(6, "100Gbps"), flows...)
	expect(t, "FCT with ACK_HIGH_PRIO", high.Results[0].FCT, low.Results[0].FCT)
	// Its ACKs wait behind three more windows, so it sends a window in four round trips.
	expectNear(t, "FCT in µs", float64(high.Results[0].FCT/units.Microsecond), 4*84, 0.05)
}

// Host 0 is paused for long spells by its flow to a slow host, while it receives a flow that needs its ACKs.
func TestHPCCsHostsSendHighPriorityACKsWhilePaused(t *testing.T) {
	topology := strings.Replace(ns3Star(3, "100Gbps"), "1 3 100Gbps", "1 3 10Gbps", 1)
	flows := []string{"2 0 3 100 1000 2.000110", "0 1 3 100 1000000 2"}
	const config = hpccConfig + "HAS_WIN 0\nBUFFER_SIZE 1\n"
	var slowest [2]units.Time
	for priority := range slowest {
		for start := 100; start < 125; start += 5 {
			flows[0] = fmt.Sprintf("2 0 3 100 1000 2.000%d", start)
			slowest[priority] = max(slowest[priority], runConfig(t, config+fmt.Sprint("ACK_HIGH_PRIO ", priority), topology, flows...).Results[0].FCT)
		}
	}
	if slowest[0] < 15*units.Microsecond || slowest[1] > 5*units.Microsecond {
		t.Errorf("a packet and its ACK take up to %v, and %v with ACK_HIGH_PRIO; the round trip is 4.2us", slowest[0], slowest[1])
	}
}

// One port fills the queue, and is paused at alpha times the rest of the pool, so at alpha / (1 + alpha) of it.
func TestHPCCPausesAFasterPortLater(t *testing.T) {
	for rate, alpha := range map[int]float64{100: 1.0 / 8, 200: 1.0 / 4, 250: 1.0 / 2, 400: 1.0 / 2, 3200: 1} {
		topology := fmt.Sprintf("7 2 6\n5 6\n%s\n5 6 %dGbps 100ns 0\n4 6 10Gbps 100ns 0\n", strings.Join(ns3Flows(0, 3, "5 100Gbps 100ns 0"), "\n"), rate)
		o := runConfig(t, hpccConfig+"HAS_WIN 0", topology, ns3Flows(0, 3, "4 3 100 2600000 2")...)
		expectOnlyPauses(t, topology, o)
		expectNear(t, fmt.Sprintf("queue behind %d Gb/s", rate), float64(o.Ports[11].PeakQueue), float64(16*units.MiB)*alpha/(1+alpha), 0.02)
	}
}

// With alpha 16, n equal ports are paused when they hold 16n / (16n + 1) of the pool of 4.12 MB.
func TestNS3RDMAsSwitchPausesAtItsPool(t *testing.T) {
	for _, senders := range []int{2, 8, 32, 100} {
		o := runConfig(t, ns3RDMAConfig, ns3Star(senders+1, "40Gbps"), ns3Flows(1, senders, fmt.Sprintf("0 3 %d 2.0 8.0", 12000/senders))...)
		expectOnlyPauses(t, fmt.Sprint(senders, " senders"), o)
		threshold, inFlight := units.Bytes(4_120_000*16*senders/(16*senders+1)), units.Bytes(senders)*15*units.KB
		if depth := deepestQueue(o); depth < threshold || depth > threshold+inFlight {
			t.Errorf("%d senders fill %v, want %v and up to %v in flight", senders, depth, threshold, inFlight)
		}
	}
}

func TestLuminasEventsNeedTheirRound(t *testing.T) {
	event := func(psn any, kind string, round int) string {
		return fmt.Sprintf("{qpn: 1, psn: %v, type: %s, iter: %d}, ", psn, kind, round)
	}
	early := event(10, "drop", 1)
	for _, c := range []struct {
		name, events string
		drops, marks int64
	}{
		{"first sent in round 2", early + event(600, "drop", 2), 2, 0},
		{"round 1 is over", early + event(600, "drop", 1), 1, 0},
		{"on the way when the round ended", early + event(12, "drop", 1), 2, 0},
		{"a drop begins no round by itself", early + event(11, "ecn", 1), 1, 1},
		{"the resend", early + event(10, "drop", 2) + event(600, "ecn", 3), 2, 1},
		{"the first packet again", event(0, "drop", 1) + event(0, "ecn", 2), 1, 1},
		{"all of round 2", early + event("all", "ecn", 2), 1, 690},
		{"a round that never comes", event("all", "drop", 2), 0, 0},
	} {
		for _, verb := range []string{"write", "send", "read"} {
			const messages = 2
			o := runFiles(t, "test.yml", fmt.Sprintf(`requester: {roce-parameters: {dcqcn-rp-enable: false}}
				responder: {roce-parameters: {dcqcn-rp-enable: false}}
				traffic:
				  {rdma-verb: %s, num-qps: 2, num-msgs-per-qp: %d, message-size: 716800, mtu: 1024, min-retransmit-timeout: 8, data-pkt-events: [%s]}`,
				verb, messages, strings.TrimSuffix(c.events, ", ")))
			expect(t, c.name+", "+verb+": drops and marks", [2]int64{o.Drops["fault"], o.Marks}, [2]int64{messages * c.drops, messages * c.marks})
		}
	}
}
