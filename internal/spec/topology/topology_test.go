package topology

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (g *Graph) names(nodes []int) string {
	var names []string
	for _, node := range nodes {
		names = append(names, g.Nodes[node].Name)
	}
	return strings.Join(names, " ")
}

// paths counts the shortest paths from a node to a host.
func paths(g *Graph, r *Routes, node, host int) int {
	if node == host {
		return 1
	}
	count := 0
	for _, port := range r.AppendNext(nil, node, host) {
		count += paths(g, r, g.Neighbour(port), host)
	}
	return count
}

// links reads "a-b c-d".
func links(text string) []NamedLink {
	var all []NamedLink
	for pair := range strings.FieldsSeq(text) {
		link := NewNamedLink()
		link.A, link.B, _ = strings.Cut(pair, "-")
		all = append(all, link)
	}
	return all
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		graph *Graph
		want  string // the paths are from the first host to the last
	}{
		{must(Star{Hosts: 8}.Graph()), "8 hosts, 1 switches, 8 links, 1 paths of 2"},
		{must(LeafSpine{Leaves: 8, Spines: 8, HostsPerLeaf: 16}.Graph()), "128 hosts, 16 switches, 192 links, 8 paths of 4"},
		{must(FatTree{K: 4, HostsPerEdge: param.None}.Graph()), "16 hosts, 20 switches, 48 links, 4 paths of 6"},
		{must(FatTree{K: 8, HostsPerEdge: 8}.Graph()), "256 hosts, 80 switches, 512 links, 16 paths of 6"},
	} {
		g := c.graph
		routes, last := g.Routes(nil), len(g.Hosts)-1
		got := fmt.Sprintf("%d hosts, %d switches, %d links, %d paths of %d",
			len(g.Hosts), len(g.Nodes)-len(g.Hosts), len(g.Links), paths(g, routes, 0, last), routes.Hops(0, last))
		if err := g.Check(); got != c.want || err != nil || g.Nodes[last].Name != fmt.Sprint("h", last) {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}

func TestEverySwitchOfAFatTreeHasKPorts(t *testing.T) {
	for _, node := range must(FatTree{K: 6, HostsPerEdge: param.None}.Graph()).Nodes {
		if node.Switch && len(node.Ports) != 6 {
			t.Errorf("%s has %d ports", node.Name, len(node.Ports))
		}
	}
}

func TestFabricRateAndOverrides(t *testing.T) {
	g := must(LeafSpine{2, 2, 1, Speeds{25 * units.Gbps, units.Microsecond, 100 * units.Gbps, param.None}}.Graph())
	g = must(Override{NamedLink: NamedLink{"spine1", "leaf*", param.None, 2 * units.Microsecond}}.Apply(g))
	g = must(Override{links("leaf1-spine0")[0], true}.Apply(g))
	var got []string
	for i, link := range g.Links {
		got = append(got, fmt.Sprint(g.PortName(Port(2*i)), " ", link.Rate, " ", link.Delay))
	}
	want := "h0>leaf0 25Gbps 1us, h1>leaf1 25Gbps 1us, leaf0>spine0 100Gbps 1us, leaf0>spine1 100Gbps 2us, leaf1>spine1 100Gbps 2us"
	if strings.Join(got, ", ") != want {
		t.Error(got)
	}
}

func TestLinksPutHostsFirstInOrder(t *testing.T) {
	g := must(FromLinks(links("tor-h10 tor-hub hub-h2 hub-host1"), UsualHosts, NoSpeeds))
	if got := g.names([]int{0, 1, 2, 3, 4}); got != "h2 h10 host1 tor hub" || len(g.Hosts) != 3 || g.Links[0] != (Link{A: 3, B: 1}) {
		t.Error(got, g.Hosts, g.Links)
	}
	g = must(FromLinks(links("client-s server-s"), "server, client", NoSpeeds))
	if got := g.names(g.Hosts); got != "client server" {
		t.Error(got)
	}
}

func TestRoutesAvoidDownLinksAndHosts(t *testing.T) {
	g := must(FromLinks(links("h0-a h1-b h2-a h2-b a-c c-b a-d d-b"), UsualHosts, NoSpeeds))
	if r := g.Routes(nil); r.Hops(0, 1) != 4 || paths(g, r, 0, 1) != 2 {
		t.Errorf("%d paths of %d; want the two that avoid h2", paths(g, r, 0, 1), r.Hops(0, 1))
	}
	if r := g.Routes(func(p Port) bool { return p/2 == 5 }); paths(g, r, 0, 1) != 1 {
		t.Errorf("%d paths with c-b down", paths(g, r, 0, 1))
	}
}

func TestRefusals(t *testing.T) {
	check := func(g *Graph, err error) error {
		if err != nil {
			return err
		}
		return g.Check()
	}
	star := must(Star{Hosts: 2}.Graph())
	for cause, err := range map[string]error{
		"no two hosts have a path": check(FromLinks(links("h0-a h1-b"), UsualHosts, NoSpeeds)),
		"needs two hosts":          check(FromLinks(links("a-b"), UsualHosts, NoSpeeds)),
		"joins a to itself":        check(FromLinks(links("h0-a h1-a a-a"), UsualHosts, NoSpeeds)),
		"leaf0 has 1001 ports":     check(LeafSpine{Leaves: 1, Spines: 1, HostsPerLeaf: 1000}.Graph()),
		"250000000 hosts":          check(FatTree{K: 1000, HostsPerEdge: param.None}.Graph()),
		"3 is odd":                 check(FatTree{K: 3}.Graph()),
		"h0 has no link":           check(Override{links("h0-s0")[0], true}.Apply(star)),
		"no link joins h0 and":     check(Override{links("h0-h1")[0], true}.Apply(star)),
		"takes a rate or":          check(Override{links("h0-s0")[0], false}.Apply(star)),
		`"../x" cannot name a `:    links("h0-../x")[0].Check(),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestSelectHosts(t *testing.T) {
	g := must(Star{Hosts: 12}.Graph())
	for selection, want := range map[string]string{
		"h3":           "h3",
		"h9-h11, h0":   "h9 h10 h11 h0",
		"h1*,h10,h2":   "h1 h10 h11 h2",
		"s0":           "s0 is a switch, and flows run between hosts",
		"h12":          `no node is named "h12"; there are h0 to h11`,
		"h2-h40":       `no node is named "h40"; there are h0 to h11`,
		"h5-h2":        "the range h5-h2 runs backwards",
		"h[0-1], h[7]": "h0 h1 h7",
	} {
		hosts, err := g.SelectHosts(selection)
		got := g.names(hosts)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gave %s; want %s", selection, got, want)
		}
	}
}
