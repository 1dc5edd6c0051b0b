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
	"syscall"
	"testing"
	"time"

	"github.com/rocelab/rocelab/internal/base/testenv"
)

// cost is what a whole process took.
type cost struct{ seconds, megabytes, hops float64 }

func measure(b *testing.B, command *exec.Cmd) (cost, string) {
	b.Helper()
	start := time.Now()
	output := succeed(b, command)
	return cost{seconds: time.Since(start).Seconds(), megabytes: float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6}, output
}

// measureRun times "rocelab run" with everything that it writes by default.
func measureRun(b *testing.B, file, datapath string, flags ...string) cost {
	b.Helper()
	return measureRunOf(b, binary(b), file, datapath, flags...)
}

func measureRunOf(b *testing.B, program, file, datapath string, flags ...string) cost {
	b.Helper()
	args := append([]string{"run", file, "--datapath", datapath, "--json", "--out", filepath.Join(b.TempDir(), "out")}, flags...)
	taken, output := measure(b, exec.CommandContext(b.Context(), program, args...))
	var summary struct{ Frames struct{ Hops float64 } }
	noError(b, json.Unmarshal([]byte(output), &summary))
	taken.hops = summary.Frames.Hops
	return taken
}

func (c cost) nanosPerHop() float64 { return c.seconds * 1e9 / c.hops }

func (c cost) report(b *testing.B) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.seconds, "s")
	b.ReportMetric(c.nanosPerHop(), "ns/hop")
	b.ReportMetric(c.megabytes, "peak-MB")
}

func leafSpine128(b *testing.B, duration string) string {
	b.Helper()
	return scenarioFile(b, `
topology: {leaf_spine: {leaves: 8, spines: 8, hosts_per_leaf: 16, rate: 100Gbps, delay: 1us}}
system: irn
workload: [{poisson: {sizes: storage, load: 25%, duration: `+duration+`}}]`)
}

// BenchmarkTimePerHop needs neither reference material nor peers.
func BenchmarkTimePerHop(b *testing.B) {
	for _, datapath := range []string{"native", "xdp", "tc"} {
		b.Run(datapath, func(b *testing.B) {
			if datapath != "native" {
				testenv.Root(b)
			}
			file := leafSpine128(b, "1ms")
			binDir(b)
			for b.Loop() {
				measureRun(b, file, datapath).report(b)
			}
		})
	}
}

// BenchmarkScaling sets a longer run and a larger fabric beside the 128-host run.
func BenchmarkScaling(b *testing.B) {
	for name, file := range map[string]string{
		"ten-times-as-long": leafSpine128(b, "20ms"),
		"1024-hosts": scenarioFile(b, `
topology: {fat_tree: {k: 16, rate: 100Gbps, delay: 1us}}
system: irn
workload: [{poisson: {sizes: storage, load: 25%, duration: 500us}}]`),
		"27648-hosts": scenarioFile(b, `
topology: {fat_tree: {k: 48, rate: 100Gbps, delay: 1us}}
system: irn
workload: [{poisson: {sizes: storage, load: 25%, duration: 50us}}]
stop: 60us`),
	} {
		b.Run(name, func(b *testing.B) {
			binDir(b)
			for b.Loop() {
				onOneWorker := func(file string) cost { return measureRun(b, file, "native", "--workers=1") }
				before, larger, after := onOneWorker(leafSpine128(b, "2ms")), onOneWorker(file), onOneWorker(leafSpine128(b, "2ms"))
				base := cost{(before.seconds + after.seconds) / 2, (before.megabytes + after.megabytes) / 2, before.hops}
				larger.report(b)
				b.ReportMetric(larger.seconds/base.seconds, "x-time")
				b.ReportMetric(larger.nanosPerHop()/base.nanosPerHop(), "x-time/hop")
				b.ReportMetric(larger.megabytes/base.megabytes, "x-memory")
			}
		})
	}
}

// BenchmarkWorkers sets two workers beside one.
func BenchmarkWorkers(b *testing.B) {
	for datapath, duration := range map[string]string{"native": "2ms", "xdp": "300us"} {
		b.Run(datapath, func(b *testing.B) {
			if datapath != "native" {
				testenv.Root(b)
			}
			file := leafSpine128(b, duration)
			binDir(b)
			for b.Loop() {
				before, one := measureRun(b, file, datapath, "--workers=2"), measureRun(b, file, datapath, "--workers=1")
				reportBeside(b, one, before, measureRun(b, file, datapath, "--workers=2"))
			}
		})
	}
}

// BenchmarkMemory gives the peak of runs whose size is in their hosts, and of one whose size is in its open flows.
func BenchmarkMemory(b *testing.B) {
	const permutation = "topology: {fat_tree: {k: %d, rate: 100Gbps, delay: 1us}}\nworkload: [{permutation: {size: 64KB}}]"
	for name, yaml := range map[string]string{
		"8192-hosts": fmt.Sprintf(permutation, 32), "101306-hosts": fmt.Sprintf(permutation, 74),
		"1047552-open-flows": "topology: {leaf_spine: {leaves: 32, spines: 32, hosts_per_leaf: 32, rate: 100Gbps, delay: 1us}}\n" +
			"workload: [{alltoall: {size: 100MB}}]\nstop: 20us",
	} {
		b.Run(name, func(b *testing.B) {
			binDir(b)
			for b.Loop() {
				measureRun(b, scenarioFile(b, yaml), "native").report(b)
			}
		})
	}
}

// BenchmarkBesideRelease compares with another build of rocelab, such as an earlier release.
func BenchmarkBesideRelease(b *testing.B) {
	other := peer(b, "ROCELAB_RELEASE", "another build of rocelab")
	for _, c := range [][3]string{
		{"storage-50-irn", "native", "1"}, {"storage-50-irn", "native", "2"}, {"permutation-pfc", "native", "1"}, {"permutation-pfc", "native", "2"},
	} {
		b.Run(strings.Join(c[:], "/"), func(b *testing.B) {
			if c[1] != "native" {
				testenv.Root(b)
			}
			config := testenv.Shared(b, "ns3/"+c[0]+"/config.txt")
			binDir(b)
			for b.Loop() {
				before, theirs := measureRun(b, config, c[1], "--workers="+c[2]), measureRunOf(b, other, config, c[1])
				reportBeside(b, theirs, before, measureRun(b, config, c[1], "--workers="+c[2]))
			}
		})
	}
}

// peer returns the path of another simulator's binary, which an environment variable gives.
func peer(b *testing.B, variable, what string) string {
	b.Helper()
	if os.Getenv(variable) == "" {
		b.Skipf("set %s to the path of %s", variable, what)
	}
	path, err := filepath.Abs(os.Getenv(variable))
	noError(b, err)
	return path
}

// reportBeside compares a peer with our runs before and after it.
func reportBeside(b *testing.B, theirs, before, after cost) {
	b.Helper()
	ours := cost{(before.seconds + after.seconds) / 2, max(before.megabytes, after.megabytes), before.hops}
	ours.report(b)
	b.ReportMetric(theirs.seconds, "peer-s")
	b.ReportMetric(theirs.megabytes, "peer-peak-MB")
	b.ReportMetric(theirs.seconds/ours.seconds, "x-faster")
	b.ReportMetric(ours.megabytes/theirs.megabytes, "x-memory")
}

var ns3Input = regexp.MustCompile(`(?m)^(TOPOLOGY_FILE|FLOW_FILE) `)

// BenchmarkBesideNS3 sets one run of the simulator between two of ours in each way.
func BenchmarkBesideNS3(b *testing.B) {
	ns3 := peer(b, "NS3", "ConWeave's network-load-balance")
	testenv.Root(b)
	ways := [][2]string{{"xdp", "2"}, {"native", "1"}, {"native", "2"}}
	for _, name := range []string{"storage-50-irn", "storage-50-pfc"} {
		b.Run(name, func(b *testing.B) {
			config, dir := testenv.Shared(b, "ns3/"+name+"/config.txt"), b.TempDir()
			text, err := os.ReadFile(config)
			noError(b, err)
			// The simulator reads and writes relative to the folder that it starts in.
			noError(b, os.WriteFile(filepath.Join(dir, "config.txt"), ns3Input.ReplaceAll(text, []byte("$1 "+filepath.Dir(config)+"/")), 0o644))
			noError(b, os.Mkdir(filepath.Join(dir, "out"), 0o755))
			binDir(b)
			for b.Loop() {
				var before []cost
				for _, way := range ways {
					before = append(before, measureRun(b, config, way[0], "--workers="+way[1]))
				}
				simulator := exec.Command(ns3, "config.txt")
				simulator.Dir = dir
				theirs, _ := measure(b, simulator)
				if fct, _ := os.ReadFile(filepath.Join(dir, "out", name+"_out_fct.txt")); strings.Count(string(fct), "\n") != 19_445 {
					b.Fatal("ns-3 did not finish every flow")
				}
				for i, way := range slices.Backward(ways) {
					after := measureRun(b, config, way[0], "--workers="+way[1])
					b.ReportMetric(2*theirs.seconds/(before[i].seconds+after.seconds), way[0]+"-"+way[1]+"-x-faster")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(theirs.seconds, "peer-s")
				b.ReportMetric(theirs.megabytes, "peer-peak-MB")
				b.ReportMetric(before[len(ways)-1].megabytes, "native-peak-MB")
			}
		})
	}
}

const htsimLeafSpine = `Nodes 128
Tiers 2
Podsize 128

Tier 0
Downlink_speed_Gbps 100
Radix_Down 16
Radix_Up 8
Oversubscribed 2
Downlink_Latency_ns 1000
Switch_Latency_ns 0

Tier 1
Downlink_speed_Gbps 100
Radix_Down 8
Downlink_Latency_ns 1000
Switch_Latency_ns 0
`

func BenchmarkBesideHtsim(b *testing.B) {
	htsim, dir := peer(b, "HTSIM", "csg-htsim's htsim_roce"), b.TempDir()
	flows, err := os.ReadFile(testenv.Shared(b, "ns3/flows/permutation.txt"))
	noError(b, err)
	lines := strings.Split(strings.TrimSpace(string(flows)), "\n")[1:]
	matrix := "Nodes 128\nConnections " + strconv.Itoa(len(lines)) + "\n"
	for i, line := range lines {
		field := strings.Fields(line)
		matrix += fmt.Sprintf("%s->%s id %d start 0 size %s\n", field[0], field[1], i+1, field[3])
	}
	noError(b, os.WriteFile(filepath.Join(dir, "flows.cm"), []byte(matrix), 0o644))
	noError(b, os.WriteFile(filepath.Join(dir, "fabric.topo"), []byte(htsimLeafSpine), 0o644))
	config := testenv.Shared(b, "ns3/permutation-pfc/config.txt")
	binDir(b)
	for b.Loop() {
		simulator := exec.Command(htsim, "-nodes", "128", "-topo", "fabric.topo", "-tm", "flows.cm", "-strat", "ecmp_host", "-paths", "1",
			"-linkspeed", "100000", "-mtu", "1000", "-queue_type", "lossless_input", "-q", "1000", "-end", "10000")
		simulator.Dir = dir
		before := measureRun(b, config, "native")
		theirs, output := measure(b, simulator)
		if finished := strings.Count(output, "finished at"); finished != len(lines) {
			b.Fatalf("htsim finished %d of %d flows", finished, len(lines))
		}
		reportBeside(b, theirs, before, measureRun(b, config, "native"))
	}
}
