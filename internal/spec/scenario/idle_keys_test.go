package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const twoLeaves = "leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1, rate: 100G, delay: 1us"

// wantOnly checks that there is one line with the part in it, or no line if the part is empty.
func wantOnly(t *testing.T, name string, lines []string, part string) {
	t.Helper()
	if len(lines) != min(1, len(part)) || part != "" && !strings.Contains(lines[0], part) {
		t.Errorf("%s: got %q, want %q", name, lines, part)
	}
}

func TestRatesTakeEffectOrDrawAWarning(t *testing.T) {
	const links = "links: [{a: h0, b: s, rate: 1G}, {a: h1, b: s, rate: 2G}], delay: 1us"
	for _, c := range []struct{ topology, set, rates, warning string }{
		{twoLeaves + "}", "topology.rate=25G topology.leaf_spine.fabric_rate=10G", "25Gbps 10Gbps", ""},
		{twoLeaves + "}", "topology.leaf_spine.fabric_rate=10G topology.rate=25G", "25Gbps 10Gbps", ""},
		{twoLeaves + "}", "topology.rate=25G", "25Gbps 25Gbps", ""},
		{twoLeaves + "}, rate: 40G", "topology.leaf_spine.rate=25G", "25Gbps 25Gbps", ""},
		{twoLeaves + "}, fabric_rate: 40G", "topology.leaf_spine.fabric_rate=10G", "100Gbps 10Gbps", ""},
		{twoLeaves + ", fabric_rate: 400G}", "topology.leaf_spine.rate=25G", "25Gbps 400Gbps", ""},
		{twoLeaves + ", fabric_rate: 400G}", "topology.rate=25G", "25Gbps 25Gbps", "fabric_rate has no effect, since other keys replace it on every link, such as the rate at --set topology.rate=25G"},
		{twoLeaves + "}", "topology.rate=25G topology.leaf_spine.rate=10G", "25Gbps 25Gbps", "--set topology.leaf_spine.rate=10G: rate has no effect"},
		{twoLeaves + "}, delay: 2us", "", "100Gbps 100Gbps", "delay has no effect"},
		{twoLeaves + `}, overrides: [{a: "leaf*", b: spine0, rate: 1G}]`, "topology.fabric_rate=10G", "100Gbps 1Gbps", "fabric_rate has no effect"},
		{twoLeaves + `}, overrides: [{a: leaf1, b: spine0, rate: 1G}, {a: "leaf*", b: spine0, rate: 2G}]`, "", "100Gbps 2Gbps", "rate has no effect"},
		{twoLeaves + `}, overrides: [{a: "leaf*", b: spine0, rate: 2G}, {a: leaf1, b: spine0, rate: 1G}]`, "", "100Gbps 1Gbps", ""},
		{"star: {hosts: 2, rate: 1G, delay: 1us, fabric_rate: 2G}", "", "1Gbps 1Gbps", "no link joins two switches"},
		{links, "topology.rate=25G", "1Gbps 2Gbps", "--set topology.rate=25G: rate has no effect"},
	} {
		name := c.topology + " " + c.set
		s := mustParse(t, "topology: {"+c.topology+"}", strings.Fields(c.set)...)
		wantOnly(t, name, s.Warnings, c.warning)
		if got := fmt.Sprint(s.Graph.Links[0].Rate, " ", s.Graph.Links[len(s.Graph.Links)-1].Rate); got != c.rates {
			t.Errorf("%s: the first and last link have %s, want %s", name, got, c.rates)
		}
		if saved := mustParse(t, string(s.YAML())); !slices.Equal(saved.Graph.Links, s.Graph.Links) {
			t.Errorf("%s: the saved scenario has the links %v", name, saved.Graph.Links)
		}
	}
}

func TestAWorkloadKeyWithNoEffectDrawsAWarning(t *testing.T) {
	const first, flow = star + "stop: 1ms\nworkload:\n- flow: {name: a, src: h0, dst: h1, size: 1MB}\n- ", "flow: {src: h1, dst: h0, size: 1, "
	for entry, want := range map[string]string{
		flow + "after: a, start: 50us}":                                             "start has no effect",
		flow + "after: a, delay: 50us}":                                             "",
		flow + "start: 2ms}":                                                        "the run stops at 1ms",
		flow + "every: 1us}":                                                        "every has no effect",
		flow + "count: 2, every: 1us, depth: 1}":                                    "",
		flow + "count: 2, depth: 2, barrier: true}":                                 "depth with barrier has no effect",
		flow + "connection: c}":                                                     "connection has no effect",
		flow + "connection: c}\n- " + flow + "connection: c}":                       "",
		"incast: {senders: h1-h2, size: 1, placement: spread}":                      "placement has no effect",
		"incast: {senders: 2, size: 1, placement: spread}":                          "",
		"incast: {senders: 1, size: 1, stagger: 1us}":                               "stagger has no effect",
		"allreduce: {size: 4KB, placement: spread}":                                 "placement has no effect",
		"allreduce: {size: 4KB, message: 1KB}":                                      "message has no effect",
		"allreduce: {size: 4KB, message: 999B}":                                     "",
		"alltoall: {size: 4KB, parallel: 4}":                                        "parallel has no effect",
		"storage: {clients: 1, servers: 1, size: 1, duration: 1us, queue_pairs: 2}": "queue_pairs above depth has no effect",
		"storage: {clients: 1, servers: 1, size: 1, duration: 1us, think: 1us}":     "no request follows",
	} {
		wantOnly(t, entry, mustParse(t, first+entry).Warnings, want)
	}
	wantOnly(t, "a late start", mustParse(t, first+flow+"after: a, start: 85us}").Notes, "has no effect if a holds the entry back beyond 85us")
	for entry, want := range map[string]string{
		flow + "delay: 1us}":                                          "a.yaml:5:44: delay: it counts from the end of what after names",
		"incast: {senders: [3], size: 1}":                             "a.yaml:5:21: senders: a list holds the names of hosts",
		"storage: {clients: 1, servers: [2], size: 1, duration: 1us}": "servers: a list holds the names of hosts",
		"allreduce: {hosts: [2], size: 1KB}":                          "hosts: a list holds the names of hosts",
	} {
		if _, err := Parse("a.yaml", []byte(first+entry), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", entry, err, want)
		}
	}
}
