package importer

import (
	"math"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/workload"
)

var (
	matrixWords     = []string{"Nodes", "Connections", "Triggers", "Failures", "trigger", "failure"}
	connectionWords = []string{"size", "start", "id", "trigger", "send_done_trigger", "recv_done_trigger", "prio", "msg", "addon"}
	arrows          = strings.NewReplacer("→", "->", "–>", "->")
)

const maxID = 1<<32 - 1

// matrixReader reads an htsim connection matrix.
type matrixReader struct {
	*flowReader
	header   section
	nodes    int
	unit     string
	triggers triggerTable
	failures int
	tiers    [][]int
	// flowOfID holds the first flow of each id.
	flowOfID     map[int]int
	connections  int32
	priorities   map[string]bool
	nonzeroStart bool
}

func (r *flowReader) readMatrix() error {
	r.Format, r.layout = "htsim connection matrix", "htsim"
	m := matrixReader{
		flowReader: r, unit: r.options.TimeUnit, flowOfID: map[int]int{}, priorities: map[string]bool{},
		header:   section{name: "the header", start: text.Field{File: r.file}, values: map[string]text.Field{}},
		triggers: triggerTable{list: &r.List, byID: map[int]int32{}},
	}
	if m.unit == auto {
		var err error
		if m.unit, err = unitOfStarts(r.file); err != nil {
			return err
		}
	}
	lines := r.file.Reader()
	for line := range lines.Lines() {
		if err := m.readLine(line); err != nil {
			return err
		}
	}
	if err := m.checkCounts(); err != nil {
		return err
	}
	if err := m.triggers.check(); err != nil {
		return err
	}
	m.note()
	return nil
}

// unitOfStarts settles the unit where only one is plausible. htsim's loader keeps a start as it is written, and
// some of its programs take it for picoseconds and others for microseconds.
func unitOfStarts(file *text.File) (string, error) {
	// Nobody spreads flows over less than a nanosecond, or simulates a second in htsim.
	const nanosecondInPs, secondInUs = 1e3, 1e6
	var latest text.Field
	most, fractions := 0.0, false
	lines := file.Reader()
	for line := range lines.Lines() {
		if i := slices.IndexFunc(line, func(f text.Field) bool { return f.Is("start") }); line.Numbers() > 0 && i >= 0 && i+1 < len(line) {
			start, _ := line[i+1].Number("")
			if fractions = fractions || start != math.Trunc(start); start > most {
				most, latest = start, line[i+1]
			}
		}
	}
	switch {
	case most >= secondInUs:
		return "ps", nil
	case most < nanosecondInPs || fractions:
		return "us", nil
	}
	inPs, _ := latest.Time("", "ps")
	inUs, _ := latest.Time("", "us")
	return "", latest.Errorf("the last start could be %v or %v, since htsim's programs differ; set time_unit to ps, which its gen_*.py scripts write, or to us", inPs, inUs)
}

func (m *matrixReader) readLine(line text.Line) error {
	if line[0].IsNumber() {
		return m.readConnection(line)
	}
	word, err := knownWord(line[0], "word", matrixWords)
	switch {
	case err != nil && len(line) > 2 && !slices.ContainsFunc(line[:2], text.Field.IsNumber) && !line[1].Is("id") && !strings.Contains(line[0].Text, ">"):
		m.warn("the text on line %d is ignored", line[0].Line)
		return nil
	case err != nil:
		return err
	case word == "trigger":
		return m.triggers.define(line)
	case word == "failure":
		return m.readFailure(line)
	case line[1:].Numbers() != 1:
		return line.Errorf("%s takes one number", word)
	}
	if first, twice := m.header.values[word]; twice {
		return line.Errorf("%s is given twice; it is also on line %d", word, first.Line)
	}
	m.header.values[word] = line[1]
	if word == "Nodes" {
		m.nodes, err = positive(line[1], word, maxNodes)
	} else {
		_, err = line[1].Count(word, workload.MaxFlows)
	}
	return err
}

// keywords reads the rest of a line as words in any order. Each takes a value, unless it is one of the bare.
func keywords(line text.Line, known []string, bare ...string) (map[string]text.Field, error) {
	values := make(map[string]text.Field, 4)
	for ; len(line) > 0; line = line[1:] {
		word, err := knownWord(line[0], "keyword", known)
		_, twice := values[word]
		switch {
		case err != nil:
			return nil, err
		case twice:
			return nil, line.Errorf("%s is given twice", word)
		case slices.Contains(bare, word) && (word != "msg" || line[1:].Numbers() == 0):
		case len(line) == 1:
			return nil, line.Errorf("%s needs a value", word)
		default:
			line = line[1:]
		}
		values[word] = line[0]
	}
	return values, nil
}

// ends reads "3->7", with or without spaces, and returns the rest of the line.
func (m *matrixReader) ends(line text.Line) (src, dst int32, rest text.Line, err error) {
	pair, rest := line[0], line[1:]
	for len(rest) > 0 && (rest[0].IsNumber() || strings.HasPrefix(arrows.Replace(rest[0].Text), "->")) && len(line)-len(rest) < 3 {
		pair.Text, rest = pair.Text+" "+rest[0].Text, rest[1:]
	}
	from, to, found := strings.Cut(arrows.Replace(pair.Text), "->")
	if !found {
		return 0, 0, nil, pair.Errorf("a connection starts like 3->7, and this is %s", pair.Quoted())
	}
	if m.nodes == 0 {
		return 0, 0, nil, pair.Errorf("Nodes must come before the first connection")
	}
	var nodes [2]int32
	for i, number := range []string{from, to} {
		pair.Text = strings.TrimSpace(number)
		host, err := nodeID(pair, [...]string{"the source", "the destination"}[i], m.nodes)
		switch {
		case err != nil:
			return 0, 0, nil, err
		case m.graph == nil:
		case host >= len(m.graph.Hosts):
			return 0, 0, nil, pair.Errorf("the matrix uses host %d, and the topology has %s", host, counted(len(m.graph.Hosts), "host"))
		default:
			host = m.graph.Hosts[host]
		}
		nodes[i] = int32(host)
	}
	return nodes[0], nodes[1], rest, nil
}

func (m *matrixReader) readConnection(line text.Line) error {
	src, dst, rest, err := m.ends(line)
	if err != nil {
		return err
	}
	values, err := keywords(rest, connectionWords, "msg", "addon")
	if err != nil {
		return err
	}
	size, hasSize := values["size"]
	start, hasStart := values["start"]
	_, waits := values["trigger"]
	switch addon, hasAddon := values["addon"]; {
	case hasAddon:
		return addon.Errorf("addon changes when triggers fire, and is not supported")
	case !hasSize:
		return line.Errorf("the connection has no size")
	case hasStart == waits:
		return line.Errorf("a connection needs either start or trigger")
	}
	flow := workload.Flow{Src: src, Dst: dst, Priority: workload.DefaultPriority}
	if flow.Bytes, err = size.Bytes("the size", ""); err != nil {
		return err
	}
	// htsim's senders go on for ever unless they are given a size above 0.
	if flow.Bytes == 0 {
		if flow.Bytes = workload.MaxFlowBytes; m.endlessAt.Line == 0 {
			m.endlessAt = size.Position()
		}
	}
	if hasStart {
		if flow.Start, err = m.start(start, m.unit); err != nil {
			return err
		}
		m.nonzeroStart = m.nonzeroStart || flow.Start+m.TimeZero > 0 && !start.HasUnit()
	}
	if len(m.priorities) < 2 {
		m.priorities[values["prio"].Text] = true
	}
	if err := m.joinConnection(values, &flow); err != nil {
		return err
	}
	if err := m.triggers.attach(values, int32(len(m.Flows))); err != nil {
		return err
	}
	return m.add(line[0], flow)
}

// joinConnection puts the messages of one id on one queue pair.
func (m *matrixReader) joinConnection(values map[string]text.Field, flow *workload.Flow) error {
	field, hasID := values["id"]
	msg, isMessage := values["msg"]
	switch {
	case isMessage && !hasID:
		return msg.Errorf("msg needs the id of its flow")
	case !hasID:
		return nil
	}
	id, err := positive(field, "the id", maxID)
	if err != nil {
		return err
	}
	index, seen := m.flowOfID[id]
	if !seen {
		m.flowOfID[id] = len(m.Flows)
		return nil
	}
	first := &m.Flows[index]
	switch {
	case !isMessage:
		return field.Errorf("the id %d is used twice; a further message of one flow needs msg", id)
	case first.Src != flow.Src || first.Dst != flow.Dst:
		return field.Errorf("the messages of flow %d go between different hosts", id)
	case first.Connection == 0:
		m.connections++
		first.Connection = m.connections
	}
	flow.Connection = first.Connection
	return nil
}

func (m *matrixReader) checkCounts() error {
	if m.header.require("Nodes", "Connections"); m.header.err != nil {
		return m.header.err
	}
	for i, found := range []int{len(m.Flows), m.triggers.defined, m.failures} {
		word := matrixWords[i+1]
		at, given := m.header.values[word]
		if !given {
			at = text.Field{File: m.file, Text: "0"}
		}
		if declared, _ := at.Count(word, workload.MaxFlows); declared != found {
			return at.Errorf("%s: %d declared, %d found", word, declared, found)
		}
	}
	return nil
}

func (m *matrixReader) note() {
	m.fact("for %s, with %s and %s", counted(m.nodes, "host"), counted(len(m.Triggers), "trigger"), counted(m.failures, "failed link"))
	if m.graph != nil && len(m.graph.Hosts) != m.nodes {
		m.warn("the matrix is for %s, and the topology has %d", counted(m.nodes, "host"), len(m.graph.Hosts))
	}
	if m.connections > 0 {
		m.fact("messages of one id are flows on one queue pair")
	}
	if m.nonzeroStart && m.options.TimeUnit == auto {
		m.assume("starts are in %s, which puts the first flow's at %v; htsim's programs differ, and time_unit chooses",
			map[string]string{"us": "microseconds", "ps": "picoseconds"}[m.unit], m.Flows[0].Start)
	}
	if m.endlessAt.Line > 0 {
		m.fact("a size of 0 never ends, as in htsim, and counts as %v", workload.MaxFlowBytes)
	}
	if len(m.priorities) > 1 {
		m.warn("prio is ignored, as in htsim's RoCE program: it orders the pulls of NDP's receivers")
	}
	if m.failures > 0 {
		m.assume("a failure's link_id counts a switch's links upwards from 0, or a core switch's downwards, and the link is down from the start")
	}
}
