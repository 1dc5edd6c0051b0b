package importer

import (
	"strings"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// readInputs reads the topology and the flows, and puts their paths in the scenario.
func (c *config) readInputs(payload units.Bytes) (*Topology, *FlowList, error) {
	if c.dialect == simAI && c.settings["TOPOLOGY_FILE"] == nil {
		return nil, nil, c.file.Errorf("SimAI takes its topology and workload from the command line, so this config names neither; " +
			"give --set TOPOLOGY_FILE=PATH and --set FLOW_FILE=PATH")
	}
	c.require("TOPOLOGY_FILE", "FLOW_FILE")
	paths := c.locate("TOPOLOGY_FILE", "FLOW_FILE")
	topologyPath, flowPath := paths["TOPOLOGY_FILE"], paths["FLOW_FILE"]
	if c.err != nil {
		return nil, nil, c.err
	}
	fabric, err := ReadTopology(topologyPath)
	if err != nil {
		return nil, nil, err
	}
	if err := fabric.Graph.Check(); err != nil {
		return nil, nil, document.Position{File: topologyPath}.Errorf("%w", err)
	}
	// Without its keys for monitoring, a config of SimAI's looks like one of HPCC's. Only SimAI reads its topologies.
	if c.dialect == hpcc && strings.Contains(fabric.Format, string(simAI)) {
		c.dialect = simAI
	}
	options := NewFlowOptions()
	options.PacketSize, options.sixColumns = payload, "hpcc"
	if c.dialect == ns3RDMA {
		options.sixColumns = "ns3-rdma"
	}
	flows, err := ReadFlows(flowPath, fabric.Graph, options)
	if err != nil {
		return nil, nil, err
	}
	c.set("TOPOLOGY_FILE", "topology.file", topologyPath)
	at := c.at("FLOW_FILE")
	entry := mapping(at, "file.path", flowPath, "file.layout", flows.layout, "file.time_zero", spelled(flows.TimeZero))
	if flows.layout == "ns3-rdma" {
		entry.Get("file").PutText("packet_size", spelled(payload))
	}
	c.Root.Put("workload", document.NewList(at, entry))
	c.applied("FLOW_FILE", "workload.0.file.path: %s", flowPath)
	if flows.TimeZero > 0 {
		c.fact("the simulator's %v is the run's time zero, and fct.txt adds it back", flows.TimeZero)
	}
	return fabric, flows, nil
}

// path sums up a shortest path as the simulators do for their windows.
type path struct {
	// rtt is twice the delay, and one payload's time on each link in whole nanoseconds.
	rtt     units.Time
	slowest units.Rate
}

// roundTrips has the simulators' maxRtt and maxBdp.
type roundTrips struct {
	rtt units.Time
	bdp units.Bytes
	// alike is set if every pair of hosts has these values.
	alike bool
}

func (r *roundTrips) add(p path) {
	bdp := p.slowest.BytesIn(p.rtt)
	r.alike = r.rtt == 0 || r.alike && r.rtt == p.rtt && r.bdp == bdp
	r.rtt, r.bdp = max(r.rtt, p.rtt), max(r.bdp, bdp)
}

func measureTrips(g *topology.Graph, payload units.Bytes) roundTrips {
	var trips roundTrips
	for _, source := range g.Twins().First {
		first := g.Link(g.Nodes[source].Ports[0])
		paths := make([]path, len(g.Nodes))
		paths[source].slowest = first.Rate
		for queue := []int{source}; len(queue) > 0; queue = queue[1:] {
			for _, port := range g.Nodes[queue[0]].Ports {
				next, link, before := g.Neighbour(port), g.Link(port), paths[queue[0]]
				if paths[next].slowest > 0 {
					continue
				}
				onWire := link.Rate.TimeFor(payload) / units.Nanosecond * units.Nanosecond
				paths[next] = path{min(before.rtt+2*link.Delay+onWire, units.Never/4), min(before.slowest, link.Rate)}
				if g.Nodes[next].Switch {
					queue = append(queue, next)
				} else {
					trips.add(paths[next])
				}
			}
		}
	}
	return trips
}
