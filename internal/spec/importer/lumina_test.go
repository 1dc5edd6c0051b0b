package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestLuminaBecomesAScenario(t *testing.T) {
	read := must(ReadScenario(write(t, sampleLumina)))(t)
	wantKeys(t, read.Root,
		"mtu=1024", "recovery={name: gbn, timeout: 1.048576ms, retries: 3}", "congestion={name: dcqcn, cnp_interval: 4us}",
		"workload.flow={src: h0, dst: h1, verb: write, size: 4097B, queue_pairs: 2, count: 2, depth: 1, barrier: false}",
		"faults=[{from: h0, action: drop, match: {flow: 1, type: data, packet: 4, round: 1}}, "+
			"{from: h0, action: drop, match: {flow: 3, type: data, packet: 4, round: 1}}]")
	if !slices.Contains(read.Keys, KeyUse{"requester.control-ip", false, physical}) {
		t.Errorf("the keys are %v", read.Keys)
	}
	if all := fmt.Sprint(read.Root, read.Keys, read.Report); strings.Contains(all, "198.18.0.9") {
		t.Errorf("the testbed's address was kept: %s", all)
	}
}

func TestLuminaReadsFlowFromTheResponder(t *testing.T) {
	content := edit(t, edit(t, sampleLumina, "verb: write", "verb: READ"), "psn: 4, type: drop", "psn: all, type: ecn")
	wantKeys(t, must(ReadScenario(write(t, content)))(t).Root, "congestion={name: none}",
		"faults=[{from: h1, action: mark, match: {flow: 1, type: data, round: 1}}, {from: h1, action: mark, match: {flow: 3, type: data, round: 1}}]")
}

func TestLuminaSendReadNumbersTheSendsFirst(t *testing.T) {
	_, traffic, _ := strings.Cut(sampleLumina, "traffic:")
	content := strings.NewReplacer("verb: write", "verb: send_read", "num-qps: 2", "num-qps: 1,2", "qpn: 1", "qpn: 2", "drop, iter: 1", "bit-error, iter: 2").
		Replace("traffic:" + traffic)
	read := must(ReadScenario(write(t, content)))(t)
	wantKeys(t, read.Root, "workload.flow.verb=send", "faults=[{from: h1, action: corrupt, match: {flow: 3, type: data, packet: 4, round: 2}}, "+
		"{from: h1, action: corrupt, match: {flow: 5, type: data, packet: 4, round: 2}}]")
}

func TestBadLuminaTestsAreRefused(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"qpn: 1", "qpn: 2", `in.txt:15:13: qpn, which counts the queue pairs from 0: "2" is above the limit of 1`},
		{"psn: 4", "psn: 5", "above the limit of 4"},
		{"iter: 1}", "iter: 1}\n    - {qpn: 1, psn: all, type: ecn, iter: 1}", "the event on line 15 is for the same packet"},
		{"iter: 1", "iter: 0", "iter is zero"},
		{", iter: 1", "", "iter is missing"},
		{"drop", "dorp", `did you mean "drop"?`},
		{"mtu: 1024", "mtu: 0", "at least 1"},
		{"mtu: 1024", "mut: 1024", `did you mean "mtu"?`},
		{"num-qps: 2", "num-qps: 2,2", "one number"},
		{"per-qp: 2", "per-qp: 1000000000000", "above the limit"},
		{"per-qp: 2", "per-qp: 1000000", "pass the limit of 4096 faults"},
		{"min-time-between-cnps: 0", "adaptive-retrans: true", "adaptive-retrans is not supported"},
		{"2\n  rdma-verb: write", "1,1\n  rdma-verb: send_read", "DCQCN settings differ"},
	} {
		_, err := ReadScenario(write(t, edit(t, sampleLumina, c.from, c.to)))
		wantError(t, err, c.want)
	}
}
