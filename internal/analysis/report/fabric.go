package report

import (
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

type portFigures struct{ topology, queues, links, signals figure.Figure }

func portFiguresOf(run *results.Run) (portFigures, error) {
	ports, err := run.Ports()
	if err != nil {
		return portFigures{}, err
	}
	samples, err := run.PortSeries()
	s := run.Summary
	return portFigures{topologyFigure(s, ports), queueFigure(s, ports, samples), linkFigure(s, ports, samples), eventFigure(s, samples)}, err
}

func topologyFigure(summary *results.Summary, ports []results.PortRow) figure.Figure {
	network, indexes := &figure.Network{}, map[string]int{}
	var degrees []int
	indexOf := func(name string) int {
		if _, known := indexes[name]; !known {
			indexes[name], network.Nodes, degrees = len(degrees), append(network.Nodes, figure.Node{Name: name}), append(degrees, 0)
		}
		return indexes[name]
	}
	for _, port := range ports {
		link := figure.Link{From: indexOf(port.From), To: indexOf(port.To), Load: float64(port.Utilisation), Drops: port.Drops}
		network.Links = append(network.Links, link)
		degrees[link.From]++
	}
	// A host has one link. So may a switch, as a spine above a lone leaf does, and then the names decide.
	var ends []int
	for _, named := range []bool{true, false} {
		for i, node := range network.Nodes {
			if degrees[i] == 1 && strings.HasPrefix(node.Name, "h") == named {
				ends = append(ends, i)
			}
		}
	}
	for _, i := range ends[:min(len(ends), summary.Fabric.Hosts)] {
		network.Nodes[i].Host = true
	}
	caption := "Each half of a link shows the traffic that leaves the node at its end, over the whole run. " + statementOn(summary, "drops")
	if slices.ContainsFunc(ports, func(p results.PortRow) bool { return !p.Utilisation.Known() }) {
		caption += " Links without a rate are grey."
	}
	return figure.Figure{Name: "topology", Title: "Load and drops", Caption: caption, Drawing: network}
}
