package importer

import (
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// translation is a config with the files that it names. Where a key is absent, it takes the simulator's default.
type translation struct {
	*config
	payload units.Bytes
	fabric  *Topology
	flows   *FlowList
	trips   roundTrips
}

func parseConfig(file *text.File, settings []catalog.Setting) (*Scenario, error) {
	c := &config{
		Scenario: &Scenario{Root: document.NewMapping(document.Position{File: file.Path})},
		file:     file, settings: map[string]*setting{},
	}
	if err := c.readSettings(); err != nil {
		return nil, err
	}
	if err := c.chooseDialect(); err != nil {
		return nil, err
	}
	c.override(settings)
	c.checkComments()
	t := translation{config: c}
	t.payload = units.Bytes(value(c, "PACKET_PAYLOAD_SIZE", ns3Payload, func(f text.Field) (int, error) {
		return positive(f, "PACKET_PAYLOAD_SIZE", int(units.MB))
	}))
	var err error
	if t.fabric, t.flows, err = c.readInputs(t.payload); err != nil {
		return nil, err
	}
	t.trips = measureTrips(t.fabric.Graph, t.payload)
	for _, step := range []func(){
		t.describe, t.translateRun, t.checkPriorities, t.translateWire, t.translateRecovery, t.translateCongestion, t.translateWindow,
		t.translateACKs, t.translateBalancing, t.translateSwitch, t.translateECN, t.translateLoss, t.translateLinkDown,
	} {
		if step(); c.err != nil {
			return nil, c.err
		}
	}
	for _, s := range c.order {
		c.Keys = append(c.Keys, s.KeyUse)
	}
	c.warnOfOverrides(settings)
	return c.Scenario, nil
}

// warnOfOverrides is for the settings of the command line that do less than they seem to.
func (c *config) warnOfOverrides(settings []catalog.Setting) {
	for _, given := range settings {
		if s := c.settings[strings.ToUpper(given.Key)]; s != nil && !s.Applied {
			c.warn("--set %s has no effect: %s", given.Key, s.Detail)
		}
	}
	for _, given := range c.Rest {
		if section, _, _ := strings.Cut(strings.ToLower(given.Key), "."); section == "topology" || section == "mtu" {
			c.warn("the window, ECN thresholds and headroom do not follow --set %s; for the values that the simulator would have, set TOPOLOGY_FILE or PACKET_PAYLOAD_SIZE", given.Key)
		}
	}
}

func (t *translation) describe() {
	t.Format = "ns-3 config of " + string(t.dialect)
	switch {
	case t.dialect == simAI:
		t.assume("SimAI's NICs and switches follow the conventions of HPCC's simulator, from which it descends; its NVSwitches pause here when full, and there drop")
	case t.dialect == hpcc && strings.Contains(t.fabric.Format, "ns3-datacenter"):
		t.Format = "ns-3 config of ns3-datacenter"
		t.assume("ns3-datacenter's NICs and switches follow the conventions of HPCC's simulator, from which it descends; " +
			"what its programs take from the command line, such as the algorithm, is not in this file")
	}
}

func (t *translation) translateRun() {
	key, stop := "SIMULATOR_STOP_TIME", units.Never
	if t.dialect == conWeave {
		const grace = 10 * units.Second
		t.set("RANDOM_SEED", "seed", spelled(t.count("RANDOM_SEED", 1)))
		if key = "FLOWGEN_STOP_TIME"; t.seconds(key, 0) != units.Never {
			stop = t.seconds(key, 2500*units.Millisecond) + grace
		}
	} else {
		stop = t.seconds(key, 3010*units.Millisecond)
	}
	first, _ := t.flows.starts()
	switch first += t.flows.TimeZero; {
	case stop <= first:
		t.fail(t.at(key).Errorf("the simulator stops at %v, and the first flow starts at %v; raise %s", stop, first, key))
	case t.flows.firstStop < stop:
		t.fail(t.at("FLOW_FILE").Errorf("a flow has the stop time %v, before the run's end, and flows cannot stop by themselves here; give it a size in place of that", t.flows.firstStop))
	case stop == units.Never:
		t.ignore(key, "it is beyond any run")
	default:
		t.set(key, "stop", spelled(stop-t.flows.TimeZero))
	}
	if t.dialect == ns3RDMA {
		t.checkApplications(first, stop)
	}
}

// checkPriorities refuses flows in a queue that the simulator's switches treat unlike the others.
func (t *translation) checkPriorities() {
	priority, use := uint8(0), "control packets, which go first and are never paused or marked"
	if t.dialect == ns3RDMA {
		priority, use = 1, "TCP, with a buffer pool of its own and no DCQCN"
	}
	if flow := t.firstWithPriority(priority); flow >= 0 {
		t.fail(t.at("FLOW_FILE").Errorf("flow %d has priority %d, which %s keeps for %s; no data class here is like that, so give it another, such as 3",
			flow, priority, t.dialect, use))
	}
}

func (t *translation) firstWithPriority(priority uint8) int {
	return slices.IndexFunc(t.flows.Flows, func(flow workload.Flow) bool { return flow.Priority == priority })
}

// checkApplications refuses what ns3-rdma's applications can do beyond sending a flow.
func (t *translation) checkApplications(first, stop units.Time) {
	for _, key := range []string{"SEND_IN_CHUNKS", "L2_WAIT_FOR_ACK", "L2_TEST_READ"} {
		if t.flag(key, key == "SEND_IN_CHUNKS") {
			t.refuse(key, "a flow is one message here, sent without waiting; set it to 0")
		}
		t.ignore(key, "it is off")
	}
	if t.seconds("APP_START_TIME", units.Second) > first {
		t.refuse("APP_START_TIME", "receivers would start after the first flow")
	}
	if t.seconds("APP_STOP_TIME", 9*units.Second) < stop {
		t.refuse("APP_STOP_TIME", "receivers would stop before the run does")
	}
	// The simulator goes on without TCP flows if it cannot open their file.
	const key = "TCP_FLOW_FILE"
	if !t.isFound(key) {
		t.ignore(key, "the file was not found, so there are no TCP flows")
		return
	}
	path := t.locate(key)[key]
	if t.err != nil {
		return
	}
	file, err := text.Open(path, maxFlowFile)
	if t.fail(err); err != nil {
		return
	}
	lines := file.Reader()
	if count := lines.Next(); count != nil && count[0].Text != "0" {
		t.refuse(key, "it has TCP flows, and this fabric carries only RoCE")
	}
	t.ignore(key, "it has no flow")
}

// translateLoss covers the links whose own loss is 0. The topology brings the others' with it.
func (t *translation) translateLoss() {
	const key = "ERROR_RATE_PER_LINK"
	chance, loss := t.fraction(key, 0), make([]units.Fraction, len(t.fabric.Graph.Links))
	for i := range loss {
		if t.fabric.loss == nil || t.fabric.loss[i] == 0 {
			loss[i] = chance
		}
	}
	faults := lossFaults(t.fabric.Graph, loss)
	for _, spec := range faults {
		t.addFault(mapping(t.at(key), "from", spec.From, "to", spec.To, "action", string(spec.Action), "probability", spelled(chance)))
	}
	switch {
	case len(faults) > 0:
		t.applied(key, "faults: drop %v on every link that has no loss of its own", chance)
	case chance == 0:
		t.applied(key, "no loss beyond the topology's")
	default:
		t.ignore(key, "every link has a loss of its own")
	}
}

func (t *translation) translateLinkDown() {
	const key = "LINK_DOWN"
	fields := t.values(key, 3)
	if fields == nil {
		return
	}
	after, err := fields[0].Time(key, "us")
	if t.fail(err); after == 0 {
		t.applied(key, "no link fails")
		return
	}
	g := t.fabric.Graph
	var ends [2]int
	for i := range ends {
		ends[i], err = nodeID(fields[i+1], key+"'s node", len(g.Nodes))
		t.fail(err)
	}
	base := leadIn
	if t.dialect == conWeave {
		base = min(t.seconds("FLOWGEN_START_TIME", leadIn), units.Never/2)
		t.applied("FLOWGEN_START_TIME", "LINK_DOWN counts from %v", base)
	}
	from, to := g.Nodes[ends[0]], g.Nodes[ends[1]]
	if !slices.ContainsFunc(from.Ports, func(port topology.Port) bool { return g.Neighbour(port) == ends[1] }) {
		t.fail(fields[1].Errorf("no link joins nodes %d and %d", ends[0], ends[1]))
	}
	start := max(0, base+after-t.flows.TimeZero)
	t.addFault(mapping(t.at(key), "from", from.Name, "to", to.Name, "action", "down", "start", spelled(start)))
	t.applied(key, "faults: %s to %s down at %v", from.Name, to.Name, start)
	t.set(key, "switch.reroute_after", "0ns")
}
