package fabric

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
)

// Plan returns what a datapath must know of the fabric.
func (c *Config) Plan() (*pipeline.Plan, error) { return c.plan(c.Graph.Routes(nil)) }

func (c *Config) plan(routes *topology.Routes) (*pipeline.Plan, error) {
	g, paths := c.Graph, &c.NIC.Paths
	plan := &pipeline.Plan{
		FirstAddress: uint32(topology.FirstAddress), Hosts: len(g.Hosts), MaxFrame: c.maxFrame(), Buffer: c.bufferPlan(),
		Policy: pipeline.StagePlan{Name: paths.Switch, Params: paths.Params, TableBytes: paths.TableBytes},
Classifier: pipeline.Recogniser(c.NIC.Protection.Recognition),
	}
	// A failure can give each host with several links a set of routes of its own.
	groups := routes.Classes()
	for _, host := range g.Hosts {
		if len(g.Nodes[host].Ports) > 1 && len(c.Faults)+c.SpareFaults > 0 {
			groups++
		}
	}
	for i, node := range g.Nodes {
		toSwitches := 0
		for _, p := range node.Ports {
			if g.Nodes[g.Neighbour(p)].Switch {
				toSwitches++
			}
		}
		plan.Nodes = append(plan.Nodes, pipeline.NodePlan{
			Name: node.Name, Switch: node.Switch, Seed: c.seedOf(i, "hashes"), NextHops: len(node.Ports) + groups*toSwitches,
			Buffer: int64(c.Buffers[i]),
		})
	}
	for p := range topology.Port(g.PortCount()) {
		plan.Ports = append(plan.Ports, pipeline.PortPlan{
			Node: g.Owner(p), Faults: c.SpareFaults, Threshold: int64(c.Queues[p].Threshold), TrimmedBuffer: int64(c.Queues[p].TrimmedBuffer),
		})
	}
	for _, spec := range c.Faults {
		ports, err := spec.Ports(g)
		if err != nil {
			return nil, err
		}
		for _, p := range ports {
			if plan.Ports[p.Peer()].Faults++; plan.Ports[p.Peer()].Faults > pipeline.MaxPortFaults {
				return nil, fmt.Errorf("%s has more than %d faults, which is the limit for a link direction", g.PortName(p), pipeline.MaxPortFaults)
			}
		}
	}
	return plan, nil
}
