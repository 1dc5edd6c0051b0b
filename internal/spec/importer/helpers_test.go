package importer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/spec/topology"
)

// Small files in each format. Nodes 0 to 3 are hosts, 4 and 5 leaves, and 6 a spine.
const (
	sampleTopology = `7 3 6
4 5 6
0 4 100Gbps 1us 0
1 4 100Gbps 1us 0
2 5 100Gbps 1us 0
3 5 100Gbps 1us 0
4 6 100Gbps 1us 0
5 6 100Gbps 1us 0
`
	sampleFlows = "2\n0 2 3 1000 2.000000027\n1 3 3 5000000000 2.5\n"
	sampleCSV   = "src,dst,size,start_us,verb\nh0,h2,1500,0.5,write\nh1,h3,2000000,1250,read\n"
	sampleSizes = "0 0\n1000 50\n3000 100\n"
	sampleTree  = `Nodes 8
Tiers 3
Podsize 4
Tier 0
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 2
Downlink_Latency_ns 1000
Tier 1
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 2
Downlink_Latency_ns 500
Tier 2
Downlink_speed_Gbps 100
Radix_Down 2
Downlink_Latency_ns 250
`
	sampleMatrix = `Nodes 4
Connections 3
Triggers 1
0->2 id 1 start 3 size 1000 send_done_trigger 7
1->2 id 2 start 0 size 10000 recv_done_trigger 7
2->3 id 3 trigger 7 size 500
trigger id 7 barrier count 2
`
	commonKeys = `TOPOLOGY_FILE mix/topology.txt
FLOW_FILE mix/flow.txt
PACKET_PAYLOAD_SIZE 1000
RP_TIMER 900
RATE_AI 50Mb/s
RATE_HAI 100Mb/s
L2_ACK_INTERVAL 1
`
	sampleHPCC = commonKeys + `EWMA_GAIN 0.00390625
SIMULATOR_STOP_TIME 4.00
BUFFER_SIZE 32
KMAX_MAP 2 100000000000 1600 400000000000 6400
KMIN_MAP 2 100000000000 400 400000000000 1600
PMAX_MAP 2 100000000000 0.2 400000000000 0.1
`
	sampleConWeave = sampleHPCC + "ENABLE_PFC 0\nENABLE_IRN 1\nFLOWGEN_STOP_TIME 2.5\nRANDOM_SEED 7\nHAS_WIN 0\n"
	sampleNS3RDMA  = commonKeys + `FLOW_LEVEL_ECMP 1
SEND_IN_CHUNKS 0
CLAMP_TARGET_RATE 1
BYTE_COUNTER 10000000
DCTCP_GAIN 0.0625
KMIN 5
KMAX 200
PMAX 0.01
`
	sampleLumina = `requester:
  control-ip: 198.18.0.9
  roce-parameters: {dcqcn-rp-enable: true, dcqcn-np-enable: true, min-time-between-cnps: 0}
responder:
  roce-parameters: {dcqcn-rp-enable: false, dcqcn-np-enable: true, min-time-between-cnps: 4}
traffic:
  num-qps: 2
  rdma-verb: write
  num-msgs-per-qp: 2
  mtu: 1024
  message-size: 4097
  min-retransmit-timeout: 8
  max-retransmit-retry: 3
  data-pkt-events:
    - {qpn: 1, psn: 4, type: drop, iter: 1}
`
)

func writeAt(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func write(t testing.TB, content string) string {
	t.Helper()
	return writeAt(t, filepath.Join(t.TempDir(), "in.txt"), content)
}

// must fails the test on an error: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func graphOf(t testing.TB, content string) *topology.Graph {
	t.Helper()
	return must(ReadTopology(write(t, content)))(t).Graph
}

func settingsOf(pairs ...string) []catalog.Setting {
	var settings []catalog.Setting
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		settings = append(settings, catalog.Setting{Key: key, Value: value})
	}
	return settings
}

// edit replaces the first occurrence, which must exist.
func edit(t testing.TB, content, from, to string) string {
	t.Helper()
	if !strings.Contains(content, from) {
		t.Fatalf("the sample has no %q", from)
	}
	return strings.Replace(content, from, to, 1)
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func wantLine(t testing.TB, lines []string, part string) {
	t.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, part) }) {
		t.Errorf("no line of %q has %q", lines, part)
	}
}
