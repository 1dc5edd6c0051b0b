package importer

import (
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/spec/topology"
)

// GPUs 0 and 1 share the NVSwitches 5 and 3. All three GPUs have a link to the switch 4.
const twoServers = `6 2 2 1 7 H100
5 3 4
0 4 100Gbps 1us 0
0 3 900Gbps 25ns 0
0 5 900Gbps 25ns 0
1 3 900Gbps 25ns 0
1 5 900Gbps 25ns 0
1 4 100Gbps 1us 0
2 4 100Gbps 1us 0
`

func TestRoutesPreferNVSwitches(t *testing.T) {
	g := graphOf(t, twoServers)
	oneLess := must(topology.Override{NamedLink: named("h0", "s3"), Remove: true}.Apply(g))(t)
	nvLinksDown := func(p topology.Port) bool { return g.Link(p).B != 4 }
	for _, c := range []struct {
		g        *topology.Graph
		down     func(topology.Port) bool
		from, to int
		want     string
	}{
		{g, nil, 0, 1, "h0>s3 h0>s5"},
		{g, nil, 1, 0, "h1>s3 h1>s5"},
		{g, nil, 0, 2, "h0>s4"},
		{g, nvLinksDown, 0, 1, "h0>s4"},
		{oneLess, nil, 0, 1, "h0>s5"},
	} {
		var names []string
		for _, port := range c.g.Routes(c.down).AppendNext(nil, c.from, c.to) {
			names = append(names, c.g.PortName(port))
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("h%d reaches h%d by %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func named(a, b string) topology.NamedLink {
	link := topology.NewNamedLink()
	link.A, link.B = a, b
	return link
}
