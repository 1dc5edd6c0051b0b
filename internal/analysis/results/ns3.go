package results

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// ns-3 numbers its ports from these, and charges a data packet this much beyond its payload.
const (
	firstSourcePort      = 10000
	firstDestinationPort = 100
	simulatorHeaderBytes = 48
)

type portPair struct{ source, destination uint16 }

// simulatorPorts numbers the flows' ports as ns-3 does, which is in the order of the flow file.
func (t *tables) simulatorPorts() []portPair {
	ports, perPair := make([]portPair, len(t.Flows)), map[[2]int32]uint16{}
	perSource, perDestination := make([]uint16, len(t.names)), make([]uint16, len(t.names))
	for id := range t.Flows {
		flow := &t.Flows[id]
		ports[id] = portPair{firstSourcePort + perSource[flow.Src], cmp.Or(flow.Port, firstDestinationPort+perDestination[flow.Dst])}
		perSource[flow.Src]++
		perDestination[flow.Dst]++
		if pair := [2]int32{flow.Src, flow.Dst}; t.Dialect.HexAddresses {
			ports[id].source = firstSourcePort + perPair[pair]
			perPair[pair]++
		}
	}
	return ports
}

type completion struct {
	at units.Time
	id int
}

func (t *tables) completions() []completion {
	order := make([]completion, 0, len(t.Flows))
	for id := range t.Results {
		if t.Results[id].Status == outcome.Finished {
			order = append(order, completion{t.Flows[id].Start + t.Results[id].FCT, id})
		}
	}
	slices.SortFunc(order, func(a, b completion) int {
		if a.at != b.at {
			return int(a.at - b.at)
		}
		return a.id - b.id
	})
	return order
}

func (t *tables) writeFCT(out io.Writer) { t.writeFlowTimes(out, t.completions()) }

// writeFCTLeftOut lists the flows that fct.txt lacks, since scripts would not read a note in that file.
func (t *tables) writeFCTLeftOut(out io.Writer) {
	var others []completion
	for id := range t.Results {
		if t.Results[id].Status != outcome.Finished {
			others = append(others, completion{units.Never, id})
		}
	}
	t.writeFlowTimes(out, others)
}

func (t *tables) writeFlowTimes(out io.Writer, flows []completion) {
	hosts := make([]string, len(t.names))
	for node := range hosts {
		if hosts[node] = strconv.Itoa(node); t.Dialect.HexAddresses {
			hosts[node] = fmt.Sprintf("0b%04x01", node)
		}
	}
	ideals := simulatorIdeals{graph: t.Graph, payload: t.Scale.MTU}
	row, ports := &line{separator: ' '}, t.simulatorPorts()
	for _, done := range flows {
		flow, result := &t.Flows[done.id], &t.Results[done.id]
		ideal := nanoseconds(result.Ideal)
		if t.Dialect.SimulatorIdeal {
			ideal = ideals.nanoseconds(flow)
		}
		row.word(hosts[flow.Src]).word(hosts[flow.Dst]).whole(int64(ports[done.id].source)).whole(int64(ports[done.id].destination))
		row.whole(int64(flow.Bytes)).whole(nanoseconds(t.Dialect.TimeZero + flow.Start))
		if result.Status == outcome.Finished {
			row.whole(nanoseconds(result.FCT))
		} else {
			row.word("inf")
		}
		row.whole(ideal).end(out)
	}
}

// simulatorIdeals computes ns-3's ideal FCT, which takes the first shortest path and cuts each term to nanoseconds.
type simulatorIdeals struct {
	graph   *topology.Graph
	payload units.Bytes
	routes  *topology.Routes
	next    []topology.Port
}

func (s *simulatorIdeals) nanoseconds(flow *workload.Flow) int64 {
	if s.routes == nil {
		s.routes = s.graph.Routes(nil)
	}
	var roundTrip int64
	var slowest units.Rate
	for node := int(flow.Src); ; node = s.graph.Neighbour(s.next[0]) {
		if s.next = s.routes.AppendNext(s.next[:0], node, int(flow.Dst)); len(s.next) == 0 {
			break
		}
		link := s.graph.Link(s.next[0])
		roundTrip += 2*int64(link.Delay/units.Nanosecond) + wholeNanoseconds(link.Rate, s.payload)
		if slowest == 0 || link.Rate < slowest {
			slowest = link.Rate
		}
	}
	packets := (flow.Bytes + s.payload - 1) / s.payload
	return roundTrip + wholeNanoseconds(slowest, flow.Bytes+packets*simulatorHeaderBytes)
}

func wholeNanoseconds(rate units.Rate, size units.Bytes) int64 {
	if rate == 0 {
		return 0
	}
	return int64(rate.TimeFor(size) / units.Nanosecond)
}

// writePFC gives the time, the node, 1 for a switch, the interface counted from 1, and 1 for a pause or 0 for a resume.
func (t *tables) writePFC(out io.Writer) {
	interfaces := make([]int64, t.Graph.PortCount())
	for _, node := range t.Graph.Nodes {
		for i, port := range node.Ports {
			interfaces[port] = int64(i + 1)
		}
	}
	row := &line{separator: ' '}
	for _, pause := range t.PauseLog {
		node := t.Graph.Owner(topology.Port(pause.Port))
		row.whole(nanoseconds(t.Dialect.TimeZero + pause.At)).whole(int64(node)).word(digit(t.Graph.Nodes[node].Switch))
		row.whole(interfaces[pause.Port]).word(digit(!pause.Resume)).end(out)
	}
}

func digit(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
