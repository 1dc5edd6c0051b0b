package importer

import (
	"strings"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

const (
	// leadIn is when the traffic generators of HPCC and ConWeave begin.
	leadIn = 2 * units.Second
	// ns3Payload is the packet size of every config that the simulators ship, but SimAI's.
	ns3Payload = 1000
	maxPort    = 65535
)

// flowLayout gives the place of each column after source, destination and priority. 0 means that there is none.
type flowLayout struct {
	title, columns                 string
	width, port, size, start, stop int
}

var flowLayouts = map[string]flowLayout{
	"conweave": {title: "ConWeave", columns: "src, dst, priority, bytes, start", width: 5, size: 3, start: 4},
	"hpcc":     {title: "HPCC", columns: "src, dst, priority, port, bytes, start", width: 6, port: 3, size: 4, start: 5},
	"ns3-rdma": {title: "ns3-rdma", columns: "src, dst, priority, packets, start, stop", width: 6, size: 3, start: 4, stop: 5},
}

func (r *flowReader) readNS3() error {
	lines := r.file.Reader()
	header, err := firstRecord(r.file, &lines, &r.Report)
	if err != nil {
		return err
	}
	declared, hasCount := workload.MaxFlows+1, header.Numbers() < flowLayouts["conweave"].width
	switch {
	case !hasCount:
		r.assume("the file has no count on its first line, so every line is read")
		lines.Unread(header)
	case header.Numbers() > 1:
		return header.Errorf("a flow file starts with the count of flows alone, and this line has %d numbers", header.Numbers())
	default:
		if declared, err = positive(header[0], "the count of flows", workload.MaxFlows); err != nil {
			return err
		}
		// Scripts and people put the columns' titles below the count.
		if titles := lines.Next(); titles.Numbers() > 0 {
			lines.Unread(titles)
		}
	}
	if r.layout == auto {
		if r.layout, err = r.chooseLayout(lines, declared); err != nil {
			return err
		}
	}
	layout := flowLayouts[r.layout]
	r.Format = "ns-3 flow list, in " + layout.title + "'s columns: " + layout.columns
	r.HexAddresses = r.layout == "hpcc"
	// The shortest record has ten bytes, so a false count cannot claim much memory.
	r.Flows = make([]workload.Flow, 0, min(declared, len(r.file.Content)/10))
	emptied := 0
	for len(r.Flows) < declared {
		line := lines.Next()
		if line.Numbers() == 0 && !hasCount {
			lines.Unread(line)
			break
		}
		switch {
		case line == nil:
			return header.Errorf("the file declares %s, and has %d", counted(declared, "flow"), len(r.Flows))
		case line.Numbers() == 0:
			return line.Errorf("the file declares %s, and after %d comes %s", counted(declared, "flow"), len(r.Flows), line[0].Quoted())
		case len(line) < layout.width || line.Numbers() > layout.width:
			return line.Errorf("a flow of %s has %d columns (%s), and this line has %d", layout.title, layout.width, layout.columns, len(line))
		}
		flow, err := r.parseFlow(line, layout)
		if err != nil {
			return err
		}
		if flow.Bytes == 0 && r.layout == "conweave" {
			flow.Bytes = 1
			emptied++
		}
		if err := r.add(line[0], flow); err != nil {
			return err
		}
	}
	if !hasCount {
		if err := refuseFlowsInNotes(&lines, layout); err != nil {
			return err
		}
	}
	warnOfSurplus(&lines, &r.Report, declared, "flow")
	r.noteConventions(emptied)
	return nil
}

// refuseFlowsInNotes reads the text that ends a list with no count.
func refuseFlowsInNotes(lines *text.Reader, layout flowLayout) error {
	for line := range lines.Lines() {
		switch {
		case line.Numbers() >= layout.width:
			return line.Errorf("this flow comes after text that seemed to end the list; start notes with #")
		case line[1:].Numbers() >= layout.width-1:
			return line.Errorf("a flow starts with its source's number, and this is %s; start notes with #", line[0].Quoted())
		}
	}
	return nil
}

// chooseLayout tells the two layouts of six columns apart by the values that only one of them allows.
func (r *flowReader) chooseLayout(lines text.Reader, declared int) (string, error) {
	first := lines.Next()
	if first.Numbers() < flowLayouts["hpcc"].width {
		return "conweave", nil
	}
	if r.options.sixColumns != "" {
		return r.options.sixColumns, nil
	}
	lines.Unread(first)
	couldBeHPCC := true
	for line := range lines.Lines() {
		if declared--; declared < 0 || line.Numbers() < flowLayouts["hpcc"].width {
			break
		}
		fourth, _ := line[3].Number("")
		fifth, _ := line[4].Number("")
		sixth, _ := line[5].Number("")
		if _, notSize := line[4].Bytes("", ""); fifth >= sixth && !line[4].HasUnit() && !line[5].HasUnit() || line[4].HasUnit() && notSize == nil {
			r.assume("the six columns are HPCC's and not ns3-rdma's, since column 5 on line %d cannot be a start before a stop; layout chooses", line[0].Line)
			return "hpcc", nil
		}
		couldBeHPCC = couldBeHPCC && fourth <= maxPort && fifth > 0 && !strings.Contains(line[4].Text, ".")
	}
	if couldBeHPCC {
		return "", first.Errorf("the six columns could be HPCC's (%s) or ns3-rdma's (%s); set layout to hpcc or ns3-rdma",
			flowLayouts["hpcc"].columns, flowLayouts["ns3-rdma"].columns)
	}
	r.assume("the six columns are ns3-rdma's and not HPCC's, since columns 4 and 5 are not a port and a size; layout chooses")
	return "ns3-rdma", nil
}

func (r *flowReader) packetSize() units.Bytes {
	if r.options.PacketSize == param.None {
		return ns3Payload
	}
	return r.options.PacketSize
}

func (r *flowReader) parseFlow(line text.Line, layout flowLayout) (flow workload.Flow, err error) {
	unit := r.options.TimeUnit
	if unit == auto {
		unit = "s"
	}
	if flow.Src, err = r.host(line[0], "the source"); err != nil {
		return flow, err
	}
	if flow.Dst, err = r.host(line[1], "the destination"); err != nil {
		return flow, err
	}
	if flow.Priority, err = r.priority(line[2]); err != nil {
		return flow, err
	}
	if flow.Start, err = r.start(line[layout.start], unit); err != nil {
		return flow, err
	}
	if layout.port > 0 {
		port, err := line[layout.port].Count("the port", maxPort)
		if flow.Port = uint16(port); err != nil {
			return flow, err
		}
	}
	if layout.stop == 0 {
		flow.Bytes, err = line[layout.size].Bytes("the size", "")
		return flow, err
	}
	packets, err := line[layout.size].Count("the count of packets", int(workload.MaxFlowBytes/r.packetSize()))
	if err != nil {
		return flow, err
	}
	stop, err := line[layout.stop].Time("the stop", unit)
	if err == nil && stop <= flow.Start+r.TimeZero {
		return flow, line[layout.stop].Errorf("the flow stops at %v, which is not after its start", stop)
	}
	flow.Bytes, r.Stops = units.Bytes(packets)*r.packetSize(), append(r.Stops, stop-r.TimeZero)
	if stop < r.firstStop && r.cannotSend(flow, stop-r.TimeZero) {
		r.firstStop, r.stopAt = stop, line[layout.stop].Position()
	}
	return flow, err
}

// cannotSend reports whether the sender's links are too slow to send the flow by then.
func (r *flowReader) cannotSend(flow workload.Flow, by units.Time) bool {
	if r.graph == nil {
		return false
	}
	rate := r.graph.Capacity(int(flow.Src))
	return rate > 0 && 8*float64(flow.Bytes) > float64(rate)*(by-flow.Start).Seconds()
}

func (r *flowReader) noteConventions(emptied int) {
	if first, _ := r.starts(); r.options.TimeZero == param.None && len(r.Flows) > 0 && first >= leadIn {
		r.TimeZero = leadIn
		for i := range r.Flows {
			r.Flows[i].Start -= leadIn
		}
		for i := range r.Stops {
			r.Stops[i] -= leadIn
		}
		r.assume("the file's %v is the run's time zero, as for ns-3's traffic generators, and fct.txt adds it back; time_zero chooses", leadIn)
	}
	if emptied > 0 {
		r.assume("a size of 0 is 1 byte, as in ConWeave (%s)", counted(emptied, "flow"))
	}
	if r.layout != "ns3-rdma" {
		return
	}
	if r.options.PacketSize == param.None {
		r.assume("a packet carries %d bytes; packet_size chooses", ns3Payload)
	}
	r.fact("each flow has a stop time, and a run in which one would be cut off there is refused")
}
