package importer

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// Topology is a fabric from a file. Node 7 of the file has the index 7, and is named h7 or s7.
type Topology struct {
	Report
	Graph *topology.Graph
	// Faults are the losses that the file gives its links.
	Faults []fault.Spec
	// SwitchLatency is the file's default for the scenario's switch.latency.
	SwitchLatency units.Time
	// QueueSizesAt is where the file first gives its ports queues of their own, if it does.
	QueueSizesAt document.Position
	// loss has an entry for each link of an ns-3 file.
	loss []units.Fraction
}

// ReadTopology reads an ns-3 topology with any of its four headers, or an htsim .topo file.
func ReadTopology(path string) (*Topology, error) {
	file, err := text.Open(path, maxTableFile)
	if err != nil {
		return nil, err
	}
	if err := expectKind(file, KindTopology); err != nil {
		return nil, err
	}
	return parseTopology(file)
}

func parseTopology(file *text.File) (*Topology, error) {
	t := &Topology{Graph: &topology.Graph{}}
	read := t.readNS3
	if isHtsim(file) {
		read = t.readHtsim
	}
	if err := read(file); err != nil {
		return nil, err
	}
	if len(t.Graph.Links) == 0 {
		return nil, file.Errorf("the topology has no link")
	}
	t.summarise()
	return t, nil
}

func (t *Topology) addNode(isSwitch bool) {
	letter := 'h'
	if isSwitch {
		letter = 's'
	}
	t.Graph.AddNode(fmt.Sprintf("%c%d", letter, len(t.Graph.Nodes)), isSwitch)
}

func (t *Topology) summarise() {
	g, details := t.Graph, t.Facts
	least, most := g.Links[0], g.Links[0]
	for _, link := range g.Links {
		least.Rate, most.Rate = min(least.Rate, link.Rate), max(most.Rate, link.Rate)
		least.Delay, most.Delay = min(least.Delay, link.Delay), max(most.Delay, link.Delay)
	}
	t.Facts = nil
	t.fact("%s, %s, %s", counted(len(g.Hosts), "host"), counted(len(g.Nodes)-len(g.Hosts), "switch"), counted(len(g.Links), "link"))
	t.fact("rates %s, delays %s", span(least.Rate, most.Rate), span(least.Delay, most.Delay))
	multihomed := 0
	for _, host := range g.Hosts {
		if len(g.Nodes[host].Ports) > 1 {
			multihomed++
		}
	}
	if multihomed > 0 {
		t.fact("%s with more than one link", counted(multihomed, "host"))
	}
	t.Facts = append(t.Facts, details...)
}

// lossFaults turns each link's loss into as few faults as it can. Links between the same nodes have one loss.
func lossFaults(g *topology.Graph, loss []units.Fraction) []fault.Spec {
	var faults []fault.Spec
	add := func(from, to string, probability units.Fraction) {
		if probability > 0 {
			spec := fault.New()
			spec.From, spec.To, spec.Action, spec.Probability = from, to, fault.Drop, probability
			faults = append(faults, spec)
		}
	}
	uniform := true
	for _, probability := range loss {
		uniform = uniform && probability == loss[0]
	}
	if uniform && len(loss) > 0 {
		add("*", "*", loss[0])
		return faults
	}
	for _, node := range g.Nodes {
		alike := len(node.Ports) > 0
		for _, port := range node.Ports {
			alike = alike && loss[port/2] == loss[node.Ports[0]/2]
		}
		if alike {
			add(node.Name, "*", loss[node.Ports[0]/2])
			continue
		}
		done := map[int]bool{}
		for _, port := range node.Ports {
			if neighbour := g.Neighbour(port); !done[neighbour] {
				done[neighbour] = true
				add(node.Name, g.Nodes[neighbour].Name, loss[port/2])
			}
		}
	}
	return faults
}
