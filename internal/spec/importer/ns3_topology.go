package importer

import (
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

const linkColumns = 5

// topologyHeader says where a dialect's first line has its counts. The count of nodes always comes first.
type topologyHeader struct {
	dialect  string
	width    int
	switches []int
	links    int
}

func headerOf(line text.Line) topologyHeader {
	switch line.Numbers() {
	case 4:
		return topologyHeader{"ns3-datacenter's header of nodes, switches, ToRs and links", 4, []int{1}, 3}
	case 5:
		return topologyHeader{"SimAI's header of nodes, GPUs per server, NVSwitches, switches, links and GPU type", 5, []int{2, 3}, 4}
	case 6:
		return topologyHeader{"ns3-datacenter's header of nodes, switches, ToRs, links and two rates", 6, []int{1}, 3}
	}
	return topologyHeader{"a header of nodes, switches and links", 3, []int{1}, 2}
}

func (t *Topology) readNS3(file *text.File) error {
	lines := file.Reader()
	line, err := firstRecord(file, &lines, &t.Report)
	if err != nil {
		return err
	}
	header := headerOf(line)
	if line.Numbers() < header.width {
		return line.Errorf("a topology starts with the counts of nodes, switches and links, and this line has %s", counted(line.Numbers(), "number"))
	}
	t.Format = "ns-3 topology, with " + header.dialect
	nodes, err := line[0].Count("the count of nodes", maxNodes)
	if err != nil {
		return err
	}
	switches, nvSwitches := 0, 0
	for _, i := range header.switches {
		count, err := line[i].Count("the count of switches", maxNodes)
		if err != nil {
			return err
		}
		// Of two counts, the first is SimAI's of NVSwitches.
		switches, nvSwitches = switches+count, switches
	}
	links, err := line[header.links].Count("the count of links", topology.MaxLinks)
	if err != nil {
		return err
	}
	if switches >= nodes {
		return line.Errorf("%s among %s leave no host; the first number counts hosts and switches together", counted(switches, "switch"), counted(nodes, "node"))
	}
	if nvSwitches > 0 {
		t.fact("%s, which routes prefer to other switches; GPUs are hosts, which never forward", counted(nvSwitches, "NVSwitch"))
	}
	carryOn(&lines, line[header.width:])
	if err := t.readSwitches(file, &lines, nodes, switches, nvSwitches); err != nil {
		return err
	}
	if err := t.readLinks(line[header.links], &lines, links); err != nil {
		return err
	}
	warnOfSurplus(&lines, &t.Report, links, "link")
	if t.Faults = lossFaults(t.Graph, t.loss); len(t.Faults) > 0 {
		t.fact("links lose frames at the rates given, in both directions")
	}
	return nil
}

// carryOn keeps the rest of a line unless it is a note, since line breaks mean nothing to ns-3.
func carryOn(lines *text.Reader, rest text.Line) {
	if rest.Numbers() > 0 {
		lines.Unread(rest)
	}
}

func nodeID(field text.Field, what string, nodes int) (int, error) {
	id, err := field.Count(what, 1<<53)
	if err == nil && id >= nodes {
		return 0, field.Errorf("%s is %d, but the nodes are numbered 0 to %d", what, id, nodes-1)
	}
	return id, err
}

// readSwitches reads the switches' ids, among which the NVSwitches come first.
func (t *Topology) readSwitches(file *text.File, lines *text.Reader, nodes, switches, nvSwitches int) error {
	isSwitch, isNVSwitch := make([]bool, nodes), make([]bool, nodes)
	for found := 0; found < switches; {
		line := lines.Next()
		if line == nil {
			return file.Errorf("the header declares %s, and the file ends after naming %d", counted(switches, "switch"), found)
		}
		ids := min(line.Numbers(), switches-found)
		if startsWithLink(line) {
			return line.Errorf("the header declares %s, and the links begin here after %d were named", counted(switches, "switch"), found)
		}
		for i, field := range line[:ids] {
			id, err := nodeID(field, "a switch's id", nodes)
			if err != nil {
				return err
			}
			if isSwitch[id] {
				return field.Errorf("switch %d is named twice", id)
			}
			isSwitch[id], isNVSwitch[id] = true, found+i < nvSwitches
		}
		found += ids
		if rest := line[ids:]; rest.Numbers() > 0 && !startsWithLink(rest) {
			return rest.Errorf("the header declares %s, and this line names more", counted(switches, "switch"))
		}
		carryOn(lines, line[ids:])
	}
	for id, kind := range isSwitch {
		t.addNode(kind)
		t.Graph.Nodes[id].NVSwitch = isNVSwitch[id]
	}
	return nil
}

// startsWithLink knows a link by its rate, which has a unit or is above every node's id.
func startsWithLink(line text.Line) bool {
	if line.Numbers() < 3 {
		return false
	}
	rate, err := line[2].Number("")
	return line[2].HasUnit() || err == nil && rate >= 1e6
}

func (t *Topology) readLinks(declaration text.Field, lines *text.Reader, declared int) error {
	lossBetween := map[[2]int]units.Fraction{}
	for len(t.Graph.Links) < declared {
		line := lines.Next()
		switch {
		case line == nil:
			return declaration.Errorf("the header declares %s, and the file has %d", counted(declared, "link"), len(t.Graph.Links))
		case line.Numbers() == 0 && len(t.Graph.Links) == 0:
			continue // the columns' titles
		case line.Numbers() == 0:
			return line.Errorf("the header declares %s, and after %d comes %s", counted(declared, "link"), len(t.Graph.Links), line[0].Quoted())
		case len(line) < linkColumns, line.Numbers() > linkColumns && !startsWithLink(line[linkColumns:]):
			return line.Errorf("a link has 5 columns (node, node, rate, delay, loss), and this line has %d", len(line))
		}
		link, loss, err := parseLink(line, len(t.Graph.Nodes))
		if err != nil {
			return err
		}
		ends := [2]int{min(link.A, link.B), max(link.A, link.B)}
		if other, parallel := lossBetween[ends]; parallel && other != loss {
			return line[4].Errorf("another link between nodes %d and %d has the loss %v; parallel links must have the same", link.A, link.B, other)
		}
		lossBetween[ends] = loss
		t.Graph.AddLink(link)
		t.loss = append(t.loss, loss)
		carryOn(lines, line[linkColumns:])
	}
	return nil
}

func parseLink(line text.Line, nodes int) (link topology.Link, loss units.Fraction, err error) {
	if link.A, err = nodeID(line[0], "the link's first node", nodes); err != nil {
		return link, 0, err
	}
	if link.B, err = nodeID(line[1], "the link's second node", nodes); err != nil {
		return link, 0, err
	}
	if link.A == link.B {
		return link, 0, line.Errorf("the link joins node %d to itself", link.A)
	}
	if link.Rate, err = line[2].Rate("the link's rate", ""); err != nil {
		return link, 0, err
	}
	if !line[2].HasUnit() && link.Rate < 10*units.Kbps {
		return link, 0, line[2].Errorf("a bare rate is bits a second, which makes this link %v; give a unit, as in %sGbps", link.Rate, line[2].Text)
	}
	if link.Delay, err = line[3].Time("the link's delay", ""); err != nil {
		return link, 0, err
	}
	loss, err = line[4].Fraction("the link's loss")
	return link, loss, err
}
