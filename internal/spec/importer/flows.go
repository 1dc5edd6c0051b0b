package importer

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/memory"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

const auto = "auto"

// FlowOptions settle what a flow list leaves open.
type FlowOptions struct {
	Layout      string      `key:"layout" of:"auto,conweave,hpcc,ns3-rdma,csv,htsim" doc:"The file's columns."`
	TimeUnit    string      `key:"time_unit" of:"auto,ps,ns,us,ms,s" doc:"The unit of start times that have none."`
	TimeZero    units.Time  `key:"time_zero" none:"auto" doc:"The file's time that becomes the run's zero. For ns-3, auto is 2s if no flow starts earlier."`
	PacketSize  units.Bytes `key:"packet_size" none:"auto" min:"1" max:"1MB" doc:"For ns3-rdma, which counts packets: the bytes in one."`
	DecimalMark string      `key:"decimal_mark" of:"auto,point,comma" doc:"For CSV: how to read 1,500 and 1.500."`
	// sixColumns is the layout of six columns that a config's simulator reads.
	sixColumns string
}

// NewFlowOptions returns options that leave everything to the file.
func NewFlowOptions() FlowOptions {
	return FlowOptions{Layout: auto, TimeUnit: auto, TimeZero: param.None, PacketSize: param.None, DecimalMark: auto}
}

// FlowList is the flows of a file, in its order.
type FlowList struct {
	Report
	workload.List
	// Faults are the links that an htsim matrix fails.
	Faults []fault.Spec
	// TimeZero was taken off every start. An fct.txt adds it back.
	TimeZero units.Time
	// HexAddresses is set if the flows' simulator writes addresses to fct.txt, and not node numbers.
	HexAddresses bool

	layout string
	// firstStop is the earliest of ns3-rdma's stop times that is sure to cut a flow short, and stopAt is its place.
	firstStop units.Time
	stopAt    document.Position
	// endlessAt is the place of the first flow that never ends.
	endlessAt document.Position
}

// CheckEnd refuses flows that cannot be run for so long. The length is units.Never for a run with no stop.
func (l *FlowList) CheckEnd(length units.Time) error {
	switch {
	case l.endlessAt.Line > 0 && length == units.Never:
		return l.endlessAt.Errorf("a flow of size 0 never ends, as in htsim, and the scenario has no stop; give it one, such as stop: 1ms")
	case l.firstStop != units.Never && l.firstStop-l.TimeZero < length:
		return l.stopAt.Errorf("ns3-rdma cuts this flow off at its stop time, and one flow cannot be cut off here; " +
			"give it the packets that it should send, or set stop to end the whole run by then")
	}
	return nil
}

// flowReader is what the readers of all layouts share.
type flowReader struct {
	*FlowList
	file    *text.File
	options FlowOptions
	// graph is nil for a file that is checked alone, whose hosts then get numbers as they appear.
	graph *topology.Graph
	reach *topology.Reach
	named map[string]int32
	// bareStarts is set once a start with no unit has been read.
	bareStarts bool
}

// ReadFlows reads an ns-3 flow file, a CSV list or an htsim matrix. With a nil graph, any host is taken.
func ReadFlows(path string, graph *topology.Graph, options FlowOptions) (*FlowList, error) {
	file, err := text.Open(path, maxFlowFile)
	if err != nil {
		return nil, err
	}
	if options.Layout == auto {
		if err := expectKind(file, KindFlows); err != nil {
			return nil, err
		}
	}
	return parseFlows(file, graph, options)
}

func parseFlows(file *text.File, graph *topology.Graph, options FlowOptions) (*FlowList, error) {
	r := flowReader{
		FlowList: &FlowList{layout: options.Layout, firstStop: units.Never},
		file:     file, options: options, graph: graph, named: map[string]int32{},
	}
	if graph != nil {
		r.reach = graph.Reach()
	}
	read := r.readNS3
	switch open := options.Layout == auto; {
	case options.Layout == "htsim" || open && isHtsim(file):
		read = r.readMatrix
	case options.Layout == "csv" || open && isTable(file):
		read = r.readCSV
	}
	if err := read(); err != nil {
		return nil, err
	}
	if len(r.Flows) == 0 {
		return nil, file.Errorf("the file has no flow")
	}
	r.summarise()
	r.warnOfIdleOptions()
	return r.FlowList, nil
}

func (r *flowReader) warnOfIdleOptions() {
	if r.options.PacketSize != param.None && r.layout != "ns3-rdma" {
		r.warn("packet_size has no effect, since the file's sizes are not counts of packets")
	}
	if r.options.DecimalMark != auto && r.layout != "csv" {
		r.warn("decimal_mark has no effect, since the file is not CSV")
	}
	if r.options.TimeUnit != auto && !r.bareStarts {
		r.warn("time_unit has no effect, since the file has no start without a unit")
	}
}

// host reads a host's name, or its number among all nodes.
func (r *flowReader) host(field text.Field, what string) (int32, error) {
	if !field.IsNumber() {
		return r.hostNamed(field, what)
	}
	nodes := maxNodes
	if r.graph != nil {
		nodes = len(r.graph.Nodes)
	}
	id, err := nodeID(field, what, nodes)
	if err == nil && r.graph != nil && r.graph.Nodes[id].Switch {
		return 0, field.Errorf("%s is node %d, which is a switch", what, id)
	}
	return int32(id), err
}

func (r *flowReader) hostNamed(field text.Field, what string) (int32, error) {
	name := strings.ToLower(field.Text)
	if name == "" {
		return 0, field.Errorf("%s is missing", what)
	}
	if r.graph == nil {
		if id, err := strconv.ParseUint(strings.TrimPrefix(name, "h"), 10, 15); err == nil {
			return int32(id), nil
		}
		if _, known := r.named[name]; !known {
			if len(r.named) == topology.MaxHosts {
				return 0, field.Errorf("the file names more hosts than the limit of %d", topology.MaxHosts)
			}
			r.named[name] = int32(maxNodes + len(r.named))
		}
		return r.named[name], nil
	}
	if len(r.named) == 0 {
		for _, node := range r.graph.Hosts {
			r.named[strings.ToLower(r.graph.Nodes[node].Name)] = int32(node)
		}
	}
	if node, found := r.graph.Find(field.Text); found && !r.graph.Nodes[node].Switch {
		return int32(node), nil
	}
	if node, found := r.named[name]; found {
		return node, nil
	}
	first, last := r.graph.Nodes[r.graph.Hosts[0]], r.graph.Nodes[r.graph.Hosts[len(r.graph.Hosts)-1]]
	return 0, field.Errorf("%s %s is not a host; the hosts are %s to %s", what, field.Quoted(), first.Name, last.Name)
}

// add checks what every layout demands of a flow.
func (r *flowReader) add(at text.Field, flow workload.Flow) error {
	switch {
	case flow.Src == flow.Dst:
		return at.Errorf("the flow goes from a host to itself")
	case flow.Bytes == 0:
		return at.Errorf("the flow's size is zero")
	case flow.Bytes > workload.MaxFlowBytes:
		return at.Errorf("the flow's size, %v, is above the limit of %v", flow.Bytes, workload.MaxFlowBytes)
	case len(r.Flows) == workload.MaxFlows:
		return at.Errorf("the file has more flows than the limit of %d", workload.MaxFlows)
	}
	if r.reach != nil {
		if err := r.reach.Check(int(flow.Src), int(flow.Dst)); err != nil {
			return at.Errorf("the flow cannot run: %w", err)
		}
	}
	if count := len(r.Flows); count == cap(r.Flows) {
		if err := memory.Require(fmt.Sprintf("a list of over %d flows", count), 2*int64(count)*int64(unsafe.Sizeof(flow))); err != nil {
			return err
		}
	}
	r.Flows = append(r.Flows, flow)
	return nil
}

// start reads a start time, and takes off a time zero that the options give.
func (r *flowReader) start(field text.Field, unit string) (units.Time, error) {
	start, err := field.Time("the start", unit)
	r.bareStarts = r.bareStarts || !field.HasUnit()
	if r.options.TimeZero == param.None {
		return start, err
	}
	if r.TimeZero = r.options.TimeZero; err == nil && start < r.TimeZero {
		return 0, field.Errorf("the flow starts at %v, which is before the time zero of %v", start, r.TimeZero)
	}
	return start - r.TimeZero, err
}

func (r *flowReader) priority(field text.Field) (uint8, error) {
	const lastClass = 5
	class, err := field.Count("the priority", 1<<31)
	if err == nil && class > lastClass {
		return 0, field.Errorf("the priority is %d, and flows have the classes 0 to %d", class, lastClass)
	}
	return uint8(class), err
}

func (l *FlowList) starts() (first, last units.Time) {
	first = units.Never
	for _, flow := range l.Flows {
		first, last = min(first, flow.Start), max(last, flow.Start)
	}
	return first, last
}

func (r *flowReader) summarise() {
	// ns3-datacenter's way to write a flow that never ends.
	const endless = 1000 * units.GB
	least, most, total, unending := r.Flows[0].Bytes, units.Bytes(0), 0.0, 0
	hosts := map[int32]bool{}
	for _, flow := range r.Flows {
		least, most, total = min(least, flow.Bytes), max(most, flow.Bytes), total+float64(flow.Bytes)
		hosts[flow.Src], hosts[flow.Dst] = true, true
		if flow.Bytes >= endless {
			unending++
		}
	}
	details := r.Facts
	r.Facts = nil
	r.fact("%s among %s, %.0f bytes in all", counted(len(r.Flows), "flow"), counted(len(hosts), "host"), total)
	r.fact("sizes %s, starts %s", span(least, most), span(r.starts()))
	r.Facts = append(r.Facts, details...)
	if unending > 0 {
		r.fact("%s of %v or more, which only a stop time will end", counted(unending, "flow"), endless)
	}
}
