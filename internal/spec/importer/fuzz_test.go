package importer

import (
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
)

// fuzz hands a reader any text. It must not panic, and a refusal must say where.
func fuzz(f *testing.F, read func(*testing.T, *text.File) error, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		file, err := text.Decode("in.txt", raw)
		if err == nil {
			err = read(t, file)
		}
		if err != nil && !strings.Contains(err.Error(), ".txt:") && !strings.HasPrefix(err.Error(), "--set") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func FuzzDetect(f *testing.F) {
	seeds := []string{inUTF16(sampleCSV)}
	for _, sample := range samples {
		seeds = append(seeds, sample.content)
	}
	fuzz(f, func(_ *testing.T, file *text.File) error {
		_, err := kindOf(file)
		return err
	}, seeds...)
}

func checkTopology(t *testing.T, file *text.File) error {
	t.Helper()
	read, err := parseTopology(file)
	if err != nil {
		return err
	}
	for _, link := range read.Graph.Links {
		if link.A == link.B || link.Rate <= 0 || link.Delay < 0 {
			t.Fatalf("took the link %+v", link)
		}
	}
	if read.Format == "htsim topology" && len(read.Graph.Nodes) < 200 && len(read.Graph.Links) < topology.MaxPorts && len(read.Graph.Hosts) > 1 {
		if err := read.Graph.Check(); err != nil {
			t.Fatalf("built a broken tree: %v", err)
		}
	}
	return nil
}

func FuzzNS3Topology(f *testing.F) {
	fuzz(f, checkTopology, sampleTopology, "4 2 1 1 3 H100\n2 3\n0 2 1G 1us 0.1\n1 2 1 Gb/s 1 µs 0\n2 3 1e9 0 1%\n")
}

func FuzzHtsimTopology(f *testing.F) {
	fuzz(f, checkTopology, sampleTree, sampleTree+"Bundle 1\nSwitch_Latency_ns 5\nQueue_Down 9\nOversubscribed 1\n")
}

func fuzzFlows(f *testing.F, seeds ...string) {
	f.Helper()
	g := graphOf(f, sampleTree)
	fuzz(f, func(t *testing.T, file *text.File) error {
		t.Helper()
		_, _ = parseFlows(file, nil, NewFlowOptions())
		list, err := parseFlows(file, g, NewFlowOptions())
		if err != nil {
			return err
		}
		for _, flow := range list.Flows {
			if flow.Src == flow.Dst || g.Nodes[flow.Src].Switch || g.Nodes[flow.Dst].Switch ||
				flow.Bytes <= 0 || flow.Bytes > workload.MaxFlowBytes || flow.Start < 0 {
				t.Fatalf("took the flow %+v", flow)
			}
		}
		for _, spec := range list.Faults {
			must(spec.Ports(g))(t)
		}
		return nil
	}, seeds...)
}

func FuzzNS3Flows(f *testing.F) {
	fuzzFlows(f, sampleFlows, "1\n0 2 3 100 4000 2\n", "1\n0 2 3 100 2.0 9.5\n", "0 1 3 9 0\n")
}

func FuzzCSV(f *testing.F) {
	fuzzFlows(f, sampleCSV, "Title\nFrom;To;Size (KB);Start [µs];pg;port\n0;1;\"1.500,5\";1 000;3;100\nTotal;;9\n")
}

func FuzzMatrix(f *testing.F) {
	fuzzFlows(f, sampleMatrix, "Nodes 8\nConnections 2\nFailures 1\n0->7 id 1 msg start 1e6 size 9 prio 1\n0 -> 7 id 1 msg 2 start 0 size 9\n"+
		"failure switch_type AGG switch_id 1 link_id 1\n")
}

func FuzzSizes(f *testing.F) {
	fuzz(f, func(t *testing.T, file *text.File) error {
		t.Helper()
		sizes, err := parseSizes(file, NewSizeOptions())
		if err == nil && (sizes.CDF.Quantile(0.3) > sizes.CDF.Quantile(0.9) || sizes.CDF.Quantile(1) > workload.MaxFlowBytes) {
			t.Fatalf("took %v", sizes.CDF)
		}
		return err
	}, sampleSizes, "1 1 0\n3 1 1\n", "2.5\n1 0.5\n4 1\n", "size (KB);cdf\n1;0,5%\n2 MB;100%\n")
}

// checkTree saves an imported scenario and reads it again, as a results folder does.
func checkTree(t *testing.T, read *Scenario, err error) error {
	t.Helper()
	if err == nil {
		if again := must(document.Parse("saved", read.Root.YAML()))(t); again.String() != read.Root.String() {
			t.Fatalf("%v was read back as %v", read.Root, again)
		}
	}
	return err
}

func FuzzConfig(f *testing.F) {
	// The paths are given, so that no input makes the reader open other files.
	inputs := settingsOf("TOPOLOGY_FILE="+write(f, sampleTopology), "FLOW_FILE="+write(f, sampleFlows))
	fuzz(f, func(t *testing.T, file *text.File) error {
		t.Helper()
		if strings.Contains(strings.ToUpper(file.Content), "TCP_FLOW_FILE") {
			return nil
		}
		read, err := parseConfig(file, inputs)
		return checkTree(t, read, err)
	}, sampleConWeave+"LINK_DOWN 5 4 6\nERROR_RATE_PER_LINK 0.1\n", sampleHPCC+"CC_MODE 3\nMULTI_RATE 0\nGLOBAL_T 1\n", sampleNS3RDMA)
}

func FuzzLumina(f *testing.F) {
	fuzz(f, func(t *testing.T, file *text.File) error {
		t.Helper()
		read, err := parseLumina(file, nil)
		return checkTree(t, read, err)
	}, sampleLumina, "traffic: {num-qps: '1,1', rdma-verb: send_read, mtu: 256, message-size: 999, data-pkt-events: [{qpn: 1, psn: all, type: ecn, iter: 2}]}")
}
