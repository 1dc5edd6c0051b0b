package importer

import (
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/testenv"
	"github.com/rocelab/rocelab/units"
)

// These tests read the files that the other tools ship.

func shipped(t *testing.T, name string) string {
	t.Helper()
	return testenv.Shared(t, "data/"+name)
}

func TestShippedTopologies(t *testing.T) {
	for name, want := range map[string][3]int{
		"topology/conweave/leaf_spine_128_100G_OS2.txt": {128, 16, 192},
		"topology/conweave/fat_k4_100G_OS2.txt":         {32, 20, 64},
		"topology/conweave/fat_k8_100G_OS2.txt":         {256, 80, 512},
		"topology/hpcc/fat.txt":                         {320, 56, 480},
		"topology/hpcc/ali_32host_10rack.txt":           {320, 28, 800},
		"topology/hpcc/topology.txt":                    {65, 1, 65},
		"topology/ns3-rdma/topology.txt":                {3, 1, 3},
		"topology/ns3-datacenter/topology.txt":          {128, 10, 144},
		"topology/ns3-datacenter/leaf-spine.txt":        {256, 20, 320},
		"htsim/csg/leaf_spine_tiny.topo":                {32, 6, 40},
		"htsim/csg/fat_tree_1024.topo":                  {1024, 320, 3072},
		"htsim/csg/test.topo":                           {8, 12, 32},
		"htsim/uet/fat_tree_128_4os.topo":               {128, 68, 288},
		"htsim/uet/leaf_spine_1024_oversub.topo":        {1024, 40, 1280},
	} {
		g := must(ReadTopology(shipped(t, name)))(t).Graph
		if got := [3]int{len(g.Hosts), len(g.Nodes) - len(g.Hosts), len(g.Links)}; got != want {
			t.Errorf("%s: hosts, switches and links are %v, want %v", name, got, want)
		}
	}
	// ConWeave's source has these two written out.
	for name, want := range map[string]roundTrips{
		"leaf_spine_128_100G_OS2.txt": {rtt: 8320 * units.Nanosecond, bdp: 104_000},
		"fat_k8_100G_OS2.txt":         {rtt: 12480 * units.Nanosecond, bdp: 156_000},
	} {
		if got := measureTrips(must(ReadTopology(shipped(t, "topology/conweave/"+name)))(t).Graph, 1000); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestShippedFlowLists(t *testing.T) {
	type summary struct {
		flows, triggers int
		firstSize       units.Bytes
		firstStart      string
	}
	for name, want := range map[string]summary{
		"flows/hpcc/flow.txt":                              {2, 0, 200e6, "0ns"},
		"flows/ns3-rdma/flow.txt":                          {2, 0, 10e9, "0ns"},
		"flows/ns3-datacenter/flow-burstExp-10.txt":        {11, 0, 1e12, "130ms"},
		"flows/ns3-datacenter/flow-fairnessExp.txt":        {4, 0, 1e12, "1ms"},
		"../ns3/flows/storage-50.txt":                      {19445, 0, 5941, "27ns"},
		"htsim/csg/one.cm":                                 {1, 0, 2e6, "0ns"},
		"htsim/csg/incast.cm":                              {15, 0, 2e6, "0ns"},
		"htsim/uet/foo2.cm":                                {12, 8, 2e6, "0ns"},
		"htsim/uet/alltoall_serial_16n.cm":                 {240, 224, 2e6, "0ns"},
		"htsim/uet/test_cr_1f10m1p.cm":                     {10, 0, 4086, "0ns"},
		"htsim/uet/gen_random_incast_8192n_8c_16us_1Ms.cm": {8, 0, 1 << 20, "4us"},
	} {
		list := must(ReadFlows(shipped(t, name), nil, NewFlowOptions()))(t)
		if got := (summary{len(list.Flows), len(list.Triggers), list.Flows[0].Bytes, list.Flows[0].Start.String()}); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestShippedCDFs(t *testing.T) {
	for name, want := range map[string][4]float64{
		"hpcc/WebSearch_distribution": {12, 30e6, 1711250, 2434900},
		"hkust/DCTCP_CDF":             {12, 30e6, 1711250, 2434900},
		"hpcc/FbHdp_distribution":     {20, 10e6, 120420.8, 183897},
		"hpcc/AliStorage2019":         {9, 2e6, 40869.8, 67050},
		"conweave/AliStorage2019":     {9, 2e6, 40869.8, 67050},
		"hpcc/GoogleRPC2008":          {843, 15158197, 2891.6, 2929},
		"conweave/GoogleRPC2008":      {120, 15158197, 2967.9, 3400},
		"conweave/FbHdp2015":          {461, 10e6, 121848.9, 127796.6},
		"conweave/Solar2022":          {8, 262144, 39423.5, 47103.8},
		"hkust/VL2_CDF":               {13, 1e9, 12658198.6, 23199798.6},
		"hkust/FB_CDF":                {17, 1e6, 342.2, 456.9},
		"ns3-datacenter/websearch":    {16, 30e6, 1711222.5, 2434317},
		"pfabric/CDF_datamining":      {9, 666667, 5116.6, 9467.1},
		"pfabric/CDF_dctcp":           {12, 20000, 1141, 1622.9},
		"homa/Google_SearchRPC":       {155, 3529904, 423.4, 440.8},
	} {
		cdf, unit := must(ReadSizes(shipped(t, "cdf/"+name+".txt"), NewSizeOptions()))(t).CDF, 1.0
		if strings.HasPrefix(name, "pfabric") {
			unit = 1460
		}
		if cdf.Step != strings.HasPrefix(name, "homa") {
			t.Errorf("%s: step is %v", name, cdf.Step)
		}
		got := []float64{float64(len(cdf.Points)), cdf.Points[len(cdf.Points)-1].Bytes / unit}
		for _, cdf.Step = range []bool{false, true} {
			got = append(got, cdf.Mean()/unit)
		}
		if !slices.EqualFunc(got, want[:], func(a, b float64) bool { return math.Abs(a-b) < 0.051 }) {
			t.Errorf("%s: rows, largest and the two means are %.1f, want %.1f", name, got, want)
		}
	}
}

func TestShippedConfigsWithTheirInputs(t *testing.T) {
	for _, c := range []struct {
		config, topology, flows string
		want                    []string
	}{
		{"hpcc/config.txt", "hpcc/topology.txt", "hpcc/flow.txt", []string{
			"congestion.name=hpcc", "stop=2s", "nic.window=52KB", "switch={buffer: 32MiB, jitter: false, ecn: {kmin: 400KB, kmax: 1.6MB, pmax: 20%}}",
		}},
		{"ns3-rdma/config.txt", "ns3-rdma/topology.txt", "ns3-rdma/flow.txt", []string{
			"congestion.byte_counter=300MB", "stop=1.01s", "recovery.ack_every=256", "switch.ecn={kmin: 41200B, kmax: 1.03MB, pmax: 100%}",
		}},
		{"ns3-datacenter/config-burst.txt", "ns3-datacenter/topology.txt", "ns3-datacenter/flow-burstExp-10.txt", []string{
			"stop=200ms", "switch.buffer=4MiB", "switch.ecn_by_rate.25Gbps={kmin: 100KB, kmax: 400KB, pmax: 20%}",
		}},
		{"simai/SimAI.conf", "hpcc/topology.txt", "hpcc/flow.txt", []string{"mtu=9000", "stop=", "congestion.name=dcqcn"}},
	} {
		inputs := settingsOf("TOPOLOGY_FILE="+shipped(t, "topology/"+c.topology), "FLOW_FILE="+shipped(t, "flows/"+c.flows))
		wantKeys(t, must(ReadScenario(shipped(t, "config/"+c.config), inputs...))(t).Root, c.want...)
	}
	wantKeys(t, must(ReadScenario(shipped(t, "lumina/example.yml")))(t).Root,
		"workload.flow.queue_pairs=4", "workload.flow.size=1.024MB", "recovery.timeout=67.108864ms", "congestion.name=none",
		"faults=[{from: h0, action: mark, match: {flow: 0, type: data, packet: 4, round: 1}}, "+
			"{from: h0, action: mark, match: {flow: 1, type: data, packet: 4, round: 1}}, "+
			"{from: h0, action: drop, match: {flow: 2, type: data, packet: 3, round: 1}}, "+
			"{from: h0, action: drop, match: {flow: 3, type: data, packet: 5, round: 1}}]")
}

func TestReferenceConfigs(t *testing.T) {
	for name, want := range map[string][]string{
		"storage-50-irn":       {"recovery.name=irn", "recovery.window=104KB", "flow_control.name=none", "switch.buffer=9MiB"},
		"storage-50-pfc":       {"recovery.name=gbn", "flow_control.name=pfc", "nic.window=none", "congestion.rate_ai=40Mbps"},
		"storage-50-pfc-hpcc":  {"congestion.name=hpcc", "nic.window=104KB", "wire.data_overhead=90B"},
		"storage-50-irn-conga": {"lb.name=conga", "lb.style=ns3"},
	} {
		wantKeys(t, must(ReadScenario(testenv.Shared(t, "ns3/"+name+"/config.txt")))(t).Root, want...)
	}
}

func TestEveryShippedFileLoadsOrIsRefusedForItsReason(t *testing.T) {
	refused := map[string]string{
		"htsim/uet/a2a.cm":                       "3600 declared, 240 found",
		"htsim/uet/validate_uec_sender.txt":      "validation plan",
		"htsim/uet/validate_uec_sender.out":      "not an input",
		"flows/simai/microAllReduce.txt":         "SimAI training workload",
		"config/hpcc/trace.txt":                  "nodes to trace",
		"config/hpcc/config.txt":                 "mix/topology.txt was not found",
		"config/ns3-rdma/config.txt":             "mix/topology.txt was not found",
		"config/ns3-datacenter/config-burst.txt": "topology-256.txt was not found",
		"config/simai/SimAI.conf":                "from the command line",
		"pcap/oferby_roce.pcap":                  "not a text file",
		"reported/conweave/workload_small.tcl":   "set size_unit",
		"reported/astra-sim/config.txt":          "was not found",
	}
	root, seen := shipped(t, ""), 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		// Traces of applications are not inputs.
		if err == nil && entry.Name() == "traces" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || slices.Contains([]string{".md", ".hex"}, filepath.Ext(path)) {
			return err
		}
		seen++
		kind, failure := Detect(path)
		if kind == KindConfig || kind == KindLumina {
			_, failure = ReadScenario(path)
		} else if failure == nil {
			_, failure = Describe(path, nil)
		}
		if reason := refused[must(filepath.Rel(root, path))(t)]; reason != "" {
			wantError(t, failure, reason)
		} else if failure != nil {
			t.Error(failure)
		}
		return nil
	})
	if err != nil || seen < 60 {
		t.Errorf("read %d files: %v", seen, err)
	}
}
