package fabric

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/fault"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// Config describes a fabric.
type Config struct {
	Graph  *topology.Graph
	Seed   uint64
	Scale  units.Scale
	Switch SwitchConfig
	// Buffers has each switch's shared buffer, by node, and Queues each port's limits. They take the place of those in Switch and NIC.
	Buffers     []units.Bytes
	Queues      []QueueLimits
	Wire        Wire
	FlowControl FlowControl
	// NIC is what the hosts' NICs do.
	NIC nic.Behaviour
	// Towards returns the same with the defaults of the path between two hosts, which are given as nodes. It may be nil.
	Towards    func(node, peer int) *nic.Behaviour
	NICLatency units.Time
	// Classes has a bit for each traffic class that carries data.
	Classes uint8
	Faults  []fault.Spec
	// SpareFaults is the room on each link direction for faults added later.
	SpareFaults int
}

// maxFrame returns the length of the longest frame.
func (c *Config) maxFrame() int {
	return int(c.Scale.MTU) + roce.MaxOverhead + c.NIC.Congestion.Trailer
}

// maxCharge returns the most that a frame takes of a link.
func (c *Config) maxCharge() int { return c.Wire.Charge(c.maxFrame(), int(c.Scale.MTU)) }

// Latency returns the time from a frame's last bit leaving a port to its being dealt with at the far end.
func (c *Config) Latency(p topology.Port) units.Time {
	if c.Graph.Nodes[c.Graph.Neighbour(p)].Switch {
		return c.Graph.Link(p).Delay + c.Switch.Latency
	}
	return c.Graph.Link(p).Delay + c.NICLatency
}

// Check says why the fabric cannot work, or else what is unwise in it.
func (c *Config) Check() (warnings []string, err error) {
	if err := c.checkMarking(); err != nil || c.FlowControl.check == nil {
		return nil, err
	}
	return c.FlowControl.check(c)
}

// New builds a fabric at time 0. open makes its datapath, and may add to the plan first.
func New(config Config, open func(*pipeline.Plan) (pipeline.Datapath, error)) (*Fabric, error) {
	f := &Fabric{config: config, routes: config.Graph.Routes(nil)}
	if trimming := config.NIC.Protection.Trimming; trimming != nil {
		f.headerWeight = trimming.Weight
	}
	plan, err := config.plan(f.routes)
	if err != nil {
		return nil, err
	}
	if f.datapath, err = open(plan); err != nil {
		return nil, err
	}
	f.state, f.calendar = f.datapath.State(), config.calendar()
	f.buildPorts()
	f.buildHosts()
	if config.FlowControl.attach != nil {
		f.flow = config.FlowControl.attach(f)
	}
	for _, spec := range config.Faults {
		if err = f.addFault(spec, true); err != nil {
			break
		}
	}
	if err == nil {
		err = f.installRoutes()
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// calendar gives the wheel room for every link to be full, and a horizon beyond the usual link's delay.
func (c *Config) calendar() calendar {
	var events int
	var total float64
	for p := range topology.Port(c.Graph.PortCount()) {
		onLink := c.Graph.Link(p).NominalRate().TimeFor(units.Bytes(c.maxCharge()))
		events += 2 + 2*int(min(c.Latency(p)/onLink, 1<<20))
		total += float64(c.Latency(p) + onLink)
	}
	return newCalendar(events, units.Time(total/float64(max(1, c.Graph.PortCount()))))
}

// Plan returns what a datapath must know of the fabric.
func (c *Config) Plan() (*pipeline.Plan, error) { return c.plan(c.Graph.Routes(nil)) }

func (c *Config) plan(routes *topology.Routes) (*pipeline.Plan, error) {
	g, paths := c.Graph, &c.NIC.Paths
	plan := &pipeline.Plan{
		FirstAddress: uint32(topology.FirstAddress), Hosts: len(g.Hosts), MaxFrame: c.maxFrame(), Buffer: c.bufferPlan(),
		Policy: pipeline.PolicyPlan{Name: paths.Switch, Params: paths.Params, TableBytes: paths.TableBytes},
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
			Name: node.Name, Switch: node.Switch, Seed: random.Seed(c.Seed, "switch", i), NextHops: len(node.Ports) + groups*toSwitches,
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

func (c *Config) bufferPlan() pipeline.BufferPlan {
	const trimmedLength = 60
	protection := &c.NIC.Protection
	b := pipeline.BufferPlan{
		Control: int64(c.Switch.ControlBuffer), EgressAlpha: c.Switch.Alpha, TrimmedCharge: c.Wire.Charge(trimmedLength, -1),
	}
	switch {
	case protection.Trimming != nil:
		b.Protection = pipeline.ProtectTrim
	case protection.Threshold > 0:
		b.Protection = pipeline.ProtectImportant | when(protection.WholeBuffer, pipeline.ProtectWholeBuffer)
	}
	if r := protection.Recognition; r != nil {
		b.Protection |= pipeline.ProtectRecognise | when(r.AckRequests, pipeline.ProtectAckRequests) | when(r.WatchPSNs, pipeline.ProtectWatchPSNs)
		b.LossEntries, b.LossExpiry = r.Entries, int64(r.Expiry)
	}
	if c.FlowControl.plan != nil {
		c.FlowControl.plan(&b)
	}
	return b
}

func when(condition bool, rule pipeline.Protection) pipeline.Protection {
	if condition {
		return rule
	}
	return 0
}

func (f *Fabric) buildPorts() {
	c, g := &f.config, f.config.Graph
	f.ports = make([]port, g.PortCount())
	jitters := make([]jitter, len(g.Nodes))
	for node := range jitters {
		jitters[node].stream = random.Stream(random.Seed(c.Seed, "jitter", node))
	}
	for id := range topology.Port(len(f.ports)) {
		p, link := &f.ports[id], g.Link(id)
		*p = port{
			id: id, peer: &f.ports[id.Peer()], latency: c.Latency(id), wakeAt: units.Never, flowTimerAt: units.Never,
			state: &f.state.Ports[id], node: &f.state.Nodes[g.Owner(id)], stream: random.Stream(random.Seed(c.Seed, "marking", int(id))),
			ecn: c.Queues[id].ECN, jitter: &jitters[g.Owner(id)],
		}
		p.setRate(link.Rate)
	}
}
