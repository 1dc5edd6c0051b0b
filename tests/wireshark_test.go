package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/testenv"
)

// troubledScenario has marks, drops or pauses, and resends, with messages of one packet and of many.
// None is tiny: Wireshark takes a SEND of a few bytes, Soft-RoCE's too, for malformed RPC.
const troubledScenario = `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 3, rate: 100Gbps, delay: 100ns}}
switch: {buffer: 200KB, ecn: {kmin: 5KB, kmax: 10KB}}
workload:
  - incast: {senders: 5, dst: h0, size: 60001, verb: VERB}
  - flow: {src: h5, dst: h1, size: 17, verb: VERB}
  - flow: {src: h4, dst: h1, size: 1024, verb: VERB}
faults: [{from: leaf1, to: "spine*", action: drop, match: {type: data}, skip: 9, count: 1}]
`

// captureEverySystem joins the captures of each system and scheme with each verb. Entry i of runs names frame i's run.
func captureEverySystem(t *testing.T, path string) (runs, lines []string) {
	t.Helper()
	var settings []string
	for _, system := range catalog.Systems() {
		settings = append(settings, "system="+system.Name)
	}
	for _, kind := range []catalog.Kind{catalog.Recovery, catalog.Congestion, catalog.LB} {
		for _, name := range catalog.Names(kind) {
			settings = append(settings, fmt.Sprintf("%s=%s", kind, name))
		}
	}
	var joined []byte
	for _, verb := range []string{"write", "send", "read"} {
		dir := openFolder(t, strings.ReplaceAll(troubledScenario, "VERB", verb))
		for i, setting := range settings {
			result := invoke(t, inFolder(dir, rocelab(t, "run", "s.yaml", "--set", setting, "--datapath", "native", "--pcap", "--no-report", "--force", "--out", "out")))
			// Some schemes refuse a verb or a neighbour, and some flows may fail. The test checks what the captures cover.
			if result.status == 2 && i > 0 {
				t.Logf("%s, %s: %s", setting, verb, result.stderr)
				continue
			} else if result.status > 1 {
				t.Fatalf("%s, %s: %+v", setting, verb, result)
			}
			file := filepath.Join(dir, "out/frames.pcapng")
			capture, err := os.ReadFile(file)
			noError(t, err)
			joined = append(joined, capture...)
			for line := range strings.Lines(succeed(t, rocelab(t, "decode", "--all", file))) {
				runs, lines = append(runs, setting+", "+verb), append(lines, strings.TrimSpace(line))
			}
		}
	}
	noError(t, os.WriteFile(path, joined, 0o644))
	return runs, lines
}

func TestWiresharkReadsEverySystemAsWeDo(t *testing.T) {
	t.Parallel()
	tshark, path := testenv.Program(t, "tshark"), filepath.Join(t.TempDir(), "all.pcapng")
	runs, ours := captureEverySystem(t, path)
	theirs := strings.Split(strings.TrimSuffix(succeed(t, exec.Command(tshark, "-n", "-r", path, "-o", "ip.check_checksum:TRUE", "-T", "fields",
		"-e", "infiniband.bth.psn", "-e", "frame.interface_name", "-e", "frame.comment", "-e", "ip.checksum.status", "-e", "_ws.malformed")), "\n"), "\n")
	if len(theirs) != len(ours) {
		t.Fatalf("tshark has %d frames, and rocelab decode %d", len(theirs), len(ours))
	}
	reported, seen := map[string]bool{}, map[string]int{}
	for i, line := range ours {
		fields := strings.Split(theirs[i], "\t")
		psn, link, comment, checksum, malformed := fields[0], fields[1], fields[2], fields[3], fields[4]
		isRoCE := strings.Contains(line, " icrc=")
		agree := strings.Contains(line, " "+link+" ") && strings.Contains(line, comment) &&
			(!isRoCE || strings.Contains(line, " psn="+psn+" ") && checksum == "1")
		if (!agree || malformed != "" || strings.HasSuffix(line, "icrc=bad")) && !reported[runs[i]] {
			reported[runs[i]] = true
			t.Errorf("%s:\nrocelab %s\ntshark  %q", runs[i], line, fields)
		}
		for _, kind := range []string{"WRITE_ONLY", "SEND_LAST", "READ_RESP_FIRST", "nak-sequence", "CNP", "PFC", "trimmed", "message=", "ecn=ce", "dropped: fault", "dropped: buffer"} {
			seen[kind] += strings.Count(line, kind)
		}
	}
	for kind, count := range seen {
		if count == 0 {
			t.Errorf("no capture has a frame with %s", kind)
		}
	}
}
