package importer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

func readFlows(t testing.TB, g *topology.Graph, content string, settings ...string) (*FlowList, error) {
	t.Helper()
	options := NewFlowOptions()
	if err := setAll(&options, settingsOf(settings...)); err != nil {
		t.Fatal(err)
	}
	return ReadFlows(write(t, content), g, options)
}

func TestNS3Layouts(t *testing.T) {
	g := graphOf(t, sampleTopology)
	for _, c := range []struct {
		name, content, setting string
		want                   workload.Flow
		zero                   units.Time
		hex                    bool
		said                   string
	}{
		{"ConWeave", "1\n0 2 3 5000000000 2.000000027", "", workload.Flow{Bytes: 5e9, Start: 27_000}, 2e12, false, "time zero"},
		{"an empty flow", "1\n0 2 3 0 0.1", "", workload.Flow{Bytes: 1, Start: 1e11}, 0, false, "size of 0 is 1 byte"},
		{"picoseconds", "1\n0 2 3 9 9002.000000000001", "", workload.Flow{Bytes: 9, Start: 9000e12 + 1}, 2e12, false, "time zero"},
		{"a given zero", "1\n0 2 3 9 2.5", "time_zero=0", workload.Flow{Bytes: 9, Start: 2.5e12}, 0, false, ""},
		{"no count", "0 2 3 9 1e-06\nThe end", "", workload.Flow{Bytes: 9, Start: 1e6}, 0, false, "no count"},
		{"titles", "1\nsrc\tdst\tpg\tsize\tstart\n0 2 3 9 0", "", workload.Flow{Bytes: 9}, 0, false, ""},
		{"HPCC", "1\n0 2 3 200 4000 2", "", workload.Flow{Bytes: 4000, Port: 200}, 2e12, true, "are HPCC's"},
		{"ns3-rdma", "1\n0 2 3 100 2.0 9.5", "", workload.Flow{Bytes: 100_000}, 2e12, false, "are ns3-rdma's"},
		{"large packets", "1\n0 2 3 70000 2 9", "packet_size=4096", workload.Flow{Bytes: 70_000 * 4096}, 2e12, false, "are ns3-rdma's"},
		{"told HPCC", "1\n0 2 3 100 1 2", "layout=hpcc", workload.Flow{Bytes: 1, Port: 100}, 2e12, true, ""},
		{"told ns3-rdma", "1\n0 2 3 100 1 2", "layout=ns3-rdma", workload.Flow{Bytes: 100_000, Start: 1e12}, 0, false, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := must(readFlows(t, g, c.content, strings.Fields(c.setting)...))(t)
			c.want.Dst, c.want.Priority = 2, 3
			if diff := cmp.Diff([]workload.Flow{c.want}, got.Flows); diff != "" || got.TimeZero != c.zero || got.HexAddresses != c.hex {
				t.Errorf("time zero %v, hex %v\n%s", got.TimeZero, got.HexAddresses, diff)
			}
			if c.said != "" {
				wantLine(t, got.Assumptions, c.said)
			}
		})
	}
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	g := graphOf(t, sampleTopology)
	want := []workload.Flow{
		{Src: 0, Dst: 2, Bytes: 1500, Start: 500 * units.Nanosecond, Priority: 3},
		{Src: 1, Dst: 3, Bytes: 2e6, Start: 1250 * units.Microsecond, Priority: 3, Verb: workload.Read},
	}
	for name, content := range map[string]string{
		"plain":         sampleCSV,
		"tabs":          strings.ReplaceAll(sampleCSV, ",", "\t"),
		"German":        "sep=;\nSource;Destination;Size;Start (µs);Verb\nh0;h2;1.500;0,5;write\nh1;h3;2.000.000;1.250;read\n",
		"French":        "src;dst;size;start_us;verb\nh0;h2;1\u202f500;0,5;\nh1;h3;2\u202f000\u202f000;1\u202f250;read\n",
		"thousands":     "src,dst,size,start_us,verb\nh0,h2,\"1,500\",0.5,write\nh1,h3,\"2,000,000\",\"1,250\",read\n",
		"units in cell": "from, to, size, start, verb\n0, 2, 1.5 KB, 500ns, write\n1.0, 3.0, 2E+06, 1.25 ms, read\n",
		"units in head": "verb,Start time in seconds,size [KB],dst,src\nwrite,5e-7,1.5,h2,h0\nread,0.00125,2000,h3,h1\n",
		"a whole sheet": "Flows of Monday,,,\n,,,\n,src,dst,size,start_us,verb,note\n,h0,h2,1500,0.5,write,\"two\nlines\"\n,,,\n" +
			",src,dst,size,start_us,verb,note\n,h1,h3,2000000,1250,read,,,\n,Total,,2001500\nSource: our lab\n",
		"joined lists":         "src,dst,size,start_us\nh0,h2,1500,0.5\nsrc,dst,start_ms,size (KB),verb\nh1,h3,1.25,2000,read\n",
		"joined, other titles": "#;src;dst;size;start_us\n1;h0;h2;1.500;500ns\n#;op;to;from;time;bytes\n;;;;ms;\n1;read;h3;h1;1,25;2000000\n",
		"an old header":        "src,dst,size,start_us,verb\nh0,h2,1500,0.5\n# dst,src,size\nh1,h3,2000000,1250,read\n",
		"a flow labelled sum":  "job,src,dst,size,start_us,verb\nmap,h0,h2,1500,0.5\nsum,h1,h3,2000000,1250,read\n",
		"a row of units":       "src,dst,size,start,verb\n-,-,KB,(ms),\nh0,h2,1.5,0.0005,write\nh1,h3,2000,1.25,read\n",
		"our own results": "id,src,dst,verb,bytes,status,start_ns,fct_ns,ideal_ns,slowdown,delivered_bytes,retransmissions,timeouts\n" +
			"0,h0,h2,write,1500,finished,500.000,9000.5,8000,1.125,1500,0,0\n1,h1,h3,read,2000000,unfinished,1250000,,9,,0,0,0\n" +
			"2,h1,h3,read,5,unfinished,,,9,,0,0,0\n",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, must(readFlows(t, g, content))(t).Flows); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOptionsSettleAnAmbiguousCSV(t *testing.T) {
	const content = "src;dst;size;start\nh0;h1;1,000;1,500\n"
	for mark, want := range map[string]workload.Flow{"point": {Bytes: 1000, Start: 1500e6}, "comma": {Bytes: 1, Start: 1.5e6}} {
		got := must(readFlows(t, nil, content, "decimal_mark="+mark, "time_unit=us"))(t).Flows[0]
		if got.Bytes != want.Bytes || got.Start != want.Start {
			t.Errorf("with a %s: %+v", mark, got)
		}
	}
	got := must(readFlows(t, nil, "src,dst,size,deadline\nh0,h1,9,5us\n"))(t)
	wantLine(t, got.Warnings, `ignored: "deadline"`)
	wantLine(t, got.Assumptions, "no column is named start")
}

func TestMatrixWithTriggers(t *testing.T) {
	// The switch is node 0, so that htsim's host numbers differ from the nodes'.
	g := graphOf(t, "5 1 4\n0\n0 1 1G 1us 0\n0 2 1G 1us 0\n0 3 1G 1us 0\n0 4 1G 1us 0\n")
	want := workload.List{
		Flows: []workload.Flow{
			{Src: 1, Dst: 3, Bytes: 1000, Start: 3 * units.Microsecond, Priority: 3},
			{Src: 2, Dst: 3, Bytes: 10000, Priority: 3}, {Src: 3, Dst: 4, Bytes: 500, Priority: 3},
		},
		Triggers: []workload.Trigger{{Kind: workload.Barrier, Count: 2}},
		Waits:    []workload.Wait{{Flow: 2}},
		Signals:  []workload.Signal{{Flow: 0}, {Flow: 1, OnDelivery: true}},
	}
	for said, content := range map[string]string{
		"microseconds": sampleMatrix,
		"picoseconds":  edit(t, sampleMatrix, "start 3", "start 3000000.0"),
		"at 3us":       strings.ReplaceAll(sampleMatrix, "->", " -> "),
	} {
		got := must(readFlows(t, g, content))(t)
		if diff := cmp.Diff(want, got.List); diff != "" {
			t.Error(diff)
		}
		wantLine(t, got.Assumptions, said)
	}
	if got := must(readFlows(t, g, sampleMatrix, "time_unit=ps"))(t); got.Flows[0].Start != 3 || len(got.Assumptions) > 0 {
		t.Errorf("told picoseconds, it starts at %v and assumes %q", got.Flows[0].Start, got.Assumptions)
	}
}

func TestMatrixStartsInEitherUnit(t *testing.T) {
	for _, c := range []struct {
		start, setting string
		want           units.Time
	}{{"999", "", 999e6}, {"1000.5", "", 1000.5e6}, {"1000000", "", 1e6}, {"5000ns", "", 5e6}, {"5000", "time_unit=ps", 5000}, {"5000", "time_unit=us", 5e9}} {
		if got := must(readFlows(t, nil, edit(t, sampleMatrix, "start 3", "start "+c.start), strings.Fields(c.setting)...))(t).Flows[0].Start; got != c.want {
			t.Errorf("%s %s is %v, want %v", c.start, c.setting, got, c.want)
		}
	}
}

func TestAnOptionWithNoEffectDrawsAWarning(t *testing.T) {
	for setting, content := range map[string]string{"packet_size=9": sampleFlows, "decimal_mark=comma": sampleMatrix, "time_unit=ms": "src,dst,size,start\n0,1,9,1us\n"} {
		key, _, _ := strings.Cut(setting, "=")
		wantLine(t, must(readFlows(t, nil, content, setting))(t).Warnings, key+" has no effect")
	}
}

func TestMessagesOfOneIDShareAQueuePair(t *testing.T) {
	const content = "Nodes 2\nConnections 3\n0->1 id 5 msg start 0 size 9\n1->0 id 6 start 0 size 9\n0->1 id 5 msg 2 start 0 size 9\n"
	flows := must(readFlows(t, nil, content))(t).Flows
	if flows[0].Connection == 0 || flows[2].Connection != flows[0].Connection || flows[1].Connection != 0 {
		t.Errorf("got %+v", flows)
	}
}

func TestMatrixFailures(t *testing.T) {
	const form = "Nodes 8\nConnections 1\nFailures 1\n0->7 start 0 size 9\nfailure switch_type %s switch_id %d link_id %d\n"
	g := graphOf(t, sampleTree)
	for kind, want := range map[string]string{"TOR": "down s11>s15", "AGG": "down s15>s19", "CORE": "down s19>s15"} {
		if got := must(readFlows(t, g, fmt.Sprintf(form, kind, 3, 1)))(t).Faults; len(got) != 1 || got[0].String() != want {
			t.Errorf("%s: got %v, want %s", kind, got, want)
		}
	}
	_, err := readFlows(t, g, fmt.Sprintf(form, "AGG", 4, 0))
	wantError(t, err, "4 switches of the type AGG")
	_, err = readFlows(t, g, fmt.Sprintf(form, "AGG", 0, 2))
	wantError(t, err, "s12 has 2 links")
	bundled := edit(t, sampleTree, "Radix_Down 2\nDownlink_Latency_ns 250", "Radix_Down 4\nBundle 2\nDownlink_Latency_ns 250")
	_, err = readFlows(t, graphOf(t, bundled), fmt.Sprintf(form, "AGG", 0, 0))
	wantError(t, err, "cannot fail alone")
}

func TestBadFlowListsAreRefused(t *testing.T) {
	g := graphOf(t, sampleTopology)
	for _, c := range []struct{ sample, from, to, want string }{
		{sampleFlows, "2\n", "1000000000000\n", "in.txt:1:1: the count of flows: \"1000000000000\" is above the limit of 10000000"},
		{sampleFlows, "2\n", "9999999\n", "declares 9999999 flows, and has 2"},
		{sampleFlows, "0 2 3", "0 4 3", ":2:3: the destination is node 4, which is a switch"},
		{sampleFlows, "0 2 3", "0 7 3", "numbered 0 to 6"},
		{sampleFlows, "0 2 3", "2 2 3", "from a host to itself"},
		{sampleFlows, "0 2 3", "0 2 7", "classes 0 to 5"},
		{sampleFlows, "1000", "-1000", "negative"},
		{sampleFlows, "1000", "1000.5", "whole number"},
		{sampleFlows, "1000", "1e14", "above the limit"},
		{sampleFlows, "2.5", "2,5", "comma"},
		{sampleFlows, "2.5", "NaN", "not a time"},
		{sampleFlows, "2.5", "1e300", "above the limit"},
		{sampleFlows, " 2.5", "", ":3:1: a flow of ConWeave has 5 columns"},
		{sampleFlows, "3 5000000000", "3 100 5000000000", "this line has 6"},
		{sampleFlows, sampleFlows, "1\n0 2 3 100 1 2\n", "set layout to hpcc or ns3-rdma"},
		{sampleFlows, sampleFlows, "1\n0 2 3 100 0 0\n", "the flow's size is zero"},
		{sampleFlows, sampleFlows, sampleSizes, "looks like a CDF"},
		{sampleCSV, "start_us", "start", `:2:12: the start "0.5" has no unit`},
		{sampleCSV, "size", "length", "no column size or bytes"},
		{sampleCSV, "size", "size (Mb)", "bits or bytes"},
		{sampleCSV, "verb", "bytes", "mean the same"},
		{sampleCSV, "h2", "h9", `"h9" is not a host; the hosts are h0 to h3`},
		{sampleCSV, "1500", "1,500", "more cells than the header's 5"},
		{sampleCSV, "1500", "", "the cell for size is empty"},
		{sampleCSV, "1500", "\"1,50\"", "whose decimal mark is"},
		{sampleCSV, "1500", "\"1500", ":2:1: extraneous or missing \""},
		{sampleCSV, "1500,0.5", "1.500,1", "set decimal_mark"},
		{sampleCSV, "read", "raed", `did you mean "read"?`},
		{sampleCSV, ",h3,2000000,1250,read", "", "the destination is missing"},
		{sampleCSV, "h1,", "#N/A,", `"#N/A" is not a host`},
		{sampleCSV, "h1,", "some note\nh1,", "flows follow it"},
		{sampleCSV, "start_us", "begin_us", `:1:14: no column is named start, and "begin_us" may be meant`},
		{sampleCSV, "start_us", "start (\xb5s)", "not saved as UTF-8"},
		{sampleFlows, "2.5", "2.5 \xb5s", "not saved as UTF-8"},
		{sampleFlows, sampleFlows, "0 2 3 9 0\nh1 2 3 9 0\n", `:2:1: a flow starts with its source's number`},
		{sampleCSV, sampleCSV, "job,src,dst,size\njob a,h0,h1,9\njob c,h2,h1,\n", ":3:13: the cell for size is empty"},
		{sampleCSV, "1250", "", "the cell for start_us is empty"},
		{sampleMatrix, "start 3", "start 903771", ":4:17: the last start could be 903.771ns or 903.771ms"},
		{sampleMatrix, "start 3", "start 1000", "set time_unit to ps"},
		{sampleMatrix, "Connections 3", "Connections 4", ":2:13: Connections: 4 declared, 3 found"},
		{sampleMatrix, "Connections 3", "Connections 1000000000000", "above the limit"},
		{sampleMatrix, "Triggers 1\n", "", "Triggers: 0 declared, 1 found"},
		{sampleMatrix, "0->2", "0->4", "numbered 0 to 3"},
		{sampleMatrix, "4\nConnections 3\nTriggers 1\n0->2", "9\nConnections 3\nTriggers 1\n0->8", "uses host 8, and the topology has 4 hosts"},
		{sampleMatrix, "id 2", "id 1", "used twice"},
		{sampleMatrix, "size 500", "sise 500", `did you mean "size"?`},
		{sampleMatrix, "size 500", "size 500 start 0", "either start or trigger"},
		{sampleMatrix, "size 500", "size 500 addon", "not supported"},
		{sampleMatrix, "size 500", "size", "size needs a value"},
		{sampleMatrix, "id 3 trigger 7", "id 3 trigger 8", "trigger 8 is used and not defined"},
		{sampleMatrix, "count 2", "count 3", "needs 3 signals to release its flows, and gets 2"},
		{sampleMatrix, " count 2", "", "a barrier needs a count"},
	} {
		_, err := readFlows(t, g, edit(t, c.sample, c.from, c.to))
		wantError(t, err, c.want)
	}
	_, err := Describe(writeAt(t, filepath.Join(t.TempDir(), "flows.csv"), "h0,h1,1000\n"), nil)
	wantError(t, err, "needs a header row")
}

func BenchmarkReadFlows(b *testing.B) {
	const flows = 100_000
	g, path := graphOf(b, sampleTopology), write(b, fmt.Sprintln(flows)+strings.Repeat("0 2 3 40869 2.001999396\n", flows))
	for b.Loop() {
		must(ReadFlows(path, g, NewFlowOptions()))(b)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*flows), "ns/flow")
}
