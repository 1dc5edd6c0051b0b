package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

func TestEveryHeaderGivesTheSameGraph(t *testing.T) {
	want := graphOf(t, sampleTopology)
	if got := (topology.Link{A: 5, B: 6, Rate: 100 * units.Gbps, Delay: units.Microsecond}); want.Links[5] != got {
		t.Fatalf("the last link is %v", want.Links[5])
	}
	for name, content := range map[string]string{
		"ToRs":             edit(t, sampleTopology, "7 3 6", "7 3 2 6"),
		"ToRs and rates":   edit(t, sampleTopology, "7 3 6", "7 3 2 6 100000000000 100000000000"),
		"SimAI":            edit(t, sampleTopology, "7 3 6", "7 2 0 3 6 A100"),
		"an id a line":     edit(t, sampleTopology, "4 5 6\n", "4\n5\n6\n"),
		"one line":         strings.ReplaceAll(sampleTopology, "\n", " "),
		"bare rates":       strings.ReplaceAll(sampleTopology, "100Gbps", "100000000000.0"),
		"spaces in units":  strings.ReplaceAll(sampleTopology, "100Gbps 1us", "100 Gb/s 1 µs"),
		"short units":      strings.ReplaceAll(sampleTopology, "100Gbps 1us", "100G 0.001ms"),
		"titles and notes": "My fabric\n" + edit(t, sampleTopology, "4 5 6\n", "4 5 6 the switches\nsrc dst rate delay loss\n") + "First line: counts\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := graphOf(t, content)
			if diff := cmp.Diff([]any{want.Nodes, want.Links}, []any{got.Nodes, got.Links}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNodesKeepTheirNumbers(t *testing.T) {
	read := must(ReadTopology(write(t, "3 1 2\n0\n0 1 40G 1us 0\n0 2 40G 1us 0\n0 3 40G 1us 0\n")))(t)
	if g := read.Graph; g.Nodes[0].Name != "s0" || g.Nodes[2].Name != "h2" || !slices.Equal(g.Hosts, []int{1, 2}) || len(g.Links) != 2 {
		t.Errorf("got %+v", g)
	}
	wantLine(t, read.Warnings, "declares 2 links; the 1 more from line 5")
}

func TestLossReachesExactlyItsLinks(t *testing.T) {
	for _, loss := range [][]units.Fraction{{0, 0, 0, 0, 0, 0}, {.1, .1, .1, .1, .1, .1}, {.1, 0, 0, 0, .25, .25}} {
		content := sampleTopology
		for _, chance := range loss {
			content = edit(t, content, "1us 0\n", fmt.Sprintf("1000ns %v\n", float64(chance)))
		}
		read := must(ReadTopology(write(t, content)))(t)
		got := make([]units.Fraction, read.Graph.PortCount())
		for _, spec := range read.Faults {
			for _, port := range must(spec.Ports(read.Graph))(t) {
				got[port] += spec.Probability
			}
		}
		for port, chance := range got {
			if chance != loss[port/2] {
				t.Errorf("with %v, port %d loses %v", loss, port, chance)
			}
		}
	}
}

func neighbours(g *topology.Graph, node int) (all []int) {
	for _, port := range g.Nodes[node].Ports {
		all = append(all, g.Neighbour(port))
	}
	return all
}

func TestTreeIsWiredAsInHtsim(t *testing.T) {
	g := graphOf(t, sampleTree)
	// The ToRs are 8 to 11, the aggregation switches 12 to 15, and the cores 16 to 19.
	for node, want := range map[int][]int{5: {10}, 10: {4, 5, 14, 15}, 15: {10, 11, 17, 19}, 18: {12, 14}} {
		if got := neighbours(g, node); !slices.Equal(got, want) {
			t.Errorf("node %d is joined to %v, want %v", node, got, want)
		}
	}
	if first, last := g.Links[0], g.Links[len(g.Links)-1]; first.Delay != units.Microsecond || last.Delay != 250*units.Nanosecond {
		t.Errorf("the delays are %v and %v", first.Delay, last.Delay)
	}
}

func TestUnequalSwitchLatenciesKeepEachPathsTime(t *testing.T) {
	content := sampleTree
	for tier, latency := range []int{100, 300, 700} {
		content = edit(t, content, fmt.Sprintf("Tier %d\n", tier), fmt.Sprintf("Tier %d\nSwitch_Latency_ns %d\n", tier, latency))
	}
	read := must(ReadTopology(write(t, content)))(t)
	links := read.Graph.Links
	const want = (2*(1000+500+250) + 2*(100+300) + 700) * units.Nanosecond
	if got := 2*(links[0].Delay+links[8].Delay+links[16].Delay) + 5*read.SwitchLatency; got != want {
		t.Errorf("a path across the core takes %v, want %v", got, want)
	}
}

func TestBadTopologiesAreRefused(t *testing.T) {
	for _, c := range []struct{ sample, from, to, want string }{
		{sampleTopology, "7 3 6", "7 3 1000000000000", `in.txt:1:5: the count of links: "1000000000000" is above the limit`},
		{sampleTopology, "7 3 6", "1000000000000 3 6", "the count of nodes"},
		{sampleTopology, "7 3 6", "7 3 7", "declares 7 links, and the file has 6"},
		{sampleTopology, "7 3 6", "7 4 6", ":3:1: the header declares 4 switches, and the links begin here after 3"},
		{sampleTopology, "7 3 6", "7 2 6", ":2:5: the header declares 2 switches, and this line names more"},
		{sampleTopology, "7 3 6", "3 3 6", "leave no host"},
		{sampleTopology, "4 5 6", "4 5 5", "switch 5 is named twice"},
		{sampleTopology, "1 4 100Gbps", "1 7 100Gbps", ":4:3: the link's second node is 7, but the nodes are numbered 0 to 6"},
		{sampleTopology, "1 4 100Gbps", "4 4 100Gbps", "joins node 4 to itself"},
		{sampleTopology, "1 4 100Gbps", "1 4 100", "give a unit, as in 100Gbps"},
		{sampleTopology, "100Gbps", "0Gbps", "rate is zero"},
		{sampleTopology, "100Gbps", "100 GB/s", "bytes or bits"},
		{sampleTopology, "1us", "1000", "needs a unit of time"},
		{sampleTopology, "1us", "-1us", "negative"},
		{sampleTopology, "1us", "0,001ms", "comma"},
		{sampleTopology, "1us 0", "1us NaN", "not a share"},
		{sampleTopology, "1us 0", "1us 1.5", "above 1"},
		{sampleTopology, "1us 0", "1us", ":3:1: a link has 5 columns"},
		{sampleTopology, "1us 0", "1us 0 7", "this line has 6"},
		{sampleTopology, "5 6 100Gbps 1us 0", "6 4 100Gbps 1us 0.1", "parallel links must have the same"},
		{sampleTopology, sampleTopology, sampleFlows, "looks like a flow list"},
		{sampleTopology, sampleTopology, "\n", "the file is empty"},
		{sampleTree, "Tiers 3", "Tiers 4", "must be 2 or 3"},
		{sampleTree, "Nodes 8", "Nodes 1000000000000", "above the limit"},
		{sampleTree, "Podsize 4", "Podsize 3", "whole pods"},
		{sampleTree, "Podsize 4\n", "", "the header lacks Podsize"},
		{sampleTree, "Radix_Up 2", "Radix_Upp 2", `:7:1: unknown key "Radix_Upp"; did you mean "Radix_Up"?`},
		{sampleTree, "Radix_Up 2", "Radix_Up 0", "Radix_Up is zero"},
		{sampleTree, "Radix_Up 2", "Radix_Up 240000", "passes the limit"},
		{sampleTree, "Radix_Up 2", "Radix_Up 2\nOversubscribed 2", "the radixes and speeds make it 1"},
		{sampleTree, "Radix_Down 2\nDownlink_Latency_ns 250", "Radix_Down 4\nDownlink_Latency_ns 250", "its Radix_Down must be 2"},
	} {
		_, err := ReadTopology(write(t, edit(t, c.sample, c.from, c.to)))
		wantError(t, err, c.want)
	}
	_, err := Describe(write(t, "4 2 2\n2 3\n0 2 1G 1us 0\n1 3 1G 1us 0\n"), nil)
	wantError(t, err, "no two hosts have a path")
}
