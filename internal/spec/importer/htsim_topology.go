package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

var (
	treeKeys = []string{"Nodes", "Tiers", "Podsize", "Tier"}
	tierKeys = []string{
		"Downlink_speed_Gbps", "Downlink_Latency_ns", "Switch_Latency_ns", "Radix_Down", "Radix_Up",
		"Oversubscribed", "Bundle", "Queue_Up", "Queue_Down",
	}
)

// section holds the values of a .topo file's header or of one of its tiers. It keeps the first error.
type section struct {
	name   string
	start  text.Field
	values map[string]text.Field
	err    error
}

func sectionValue[T any](s *section, key string, fallback T, read func(text.Field) (T, error)) T {
	field, given := s.values[key]
	if !given || s.err != nil {
		return fallback
	}
	value, err := read(field)
	if s.err = err; err != nil {
		return fallback
	}
	return value
}

func (s *section) require(keys ...string) {
	for _, key := range keys {
		if _, given := s.values[key]; !given && s.err == nil {
			s.err = s.start.Errorf("%s lacks %s", s.name, key)
		}
	}
}

func (s *section) count(key string) int {
	return sectionValue(s, key, 1, func(field text.Field) (int, error) { return positive(field, key, maxNodes) })
}

func (s *section) time(key string) units.Time {
	return sectionValue(s, key, 0, func(field text.Field) (units.Time, error) { return field.Time(key, "ns") })
}

func positive(field text.Field, what string, limit int) (int, error) {
	count, err := field.Count(what, limit)
	if err == nil && count == 0 {
		return 0, field.Errorf("%s is zero", what)
	}
	return count, err
}

// knownWord returns the spelling that the list has for the field.
func knownWord(field text.Field, what string, known []string) (string, error) {
	if i := slices.IndexFunc(known, field.Is); i >= 0 {
		return known[i], nil
	}
	return "", field.Errorf("unknown %s %s; %s", what, field.Quoted(), param.Suggest(field.Text, known))
}

// readSections returns the header, and the tiers by their numbers.
func readSections(file *text.File, report *Report) (*section, map[int]*section, error) {
	header := &section{name: "the header", start: text.Field{File: file}, values: map[string]text.Field{}}
	tiers, current, lines := map[int]*section{}, header, file.Reader()
	for line := range lines.Lines() {
		key, err := knownWord(line[0], "key", slices.Concat(treeKeys, tierKeys))
		switch {
		case err != nil && line[1:].Numbers() == 0 && len(line) > 2:
			report.warn("the text on line %d is ignored", line[0].Line)
			continue
		case err != nil:
			return nil, nil, err
		case len(line) < 2 || line[1:].Numbers() > 1:
			return nil, nil, line.Errorf("%s takes one number", key)
		case key == "Tier":
			number, err := line[1].Count(key, 2)
			if err != nil {
				return nil, nil, err
			}
			if tiers[number] != nil {
				return nil, nil, line.Errorf("Tier %d is given twice", number)
			}
			current = &section{name: fmt.Sprintf("Tier %d", number), start: line[0], values: map[string]text.Field{}}
			tiers[number] = current
			continue
		case slices.Contains(treeKeys, key) != (current == header):
			return nil, nil, line.Errorf("%s does not belong in %s", key, current.name)
		}
		if first, twice := current.values[key]; twice {
			return nil, nil, line.Errorf("%s is given twice; it is also on line %d", key, first.Line)
		}
		current.values[key] = line[1]
	}
	return header, tiers, nil
}

// tier is one level of switches, with the links below it.
type tier struct {
	*section
	rate                units.Rate
	delay, latency      units.Time
	down, up, bundle    int
	firstNode, switches int
}

func readTier(s *section, top bool) (tier, error) {
	s.require("Downlink_speed_Gbps", "Downlink_Latency_ns", "Radix_Down")
	if !top {
		s.require("Radix_Up")
	}
	level := tier{
		section: s, delay: s.time("Downlink_Latency_ns"), latency: s.time("Switch_Latency_ns"),
		down: s.count("Radix_Down"), up: s.count("Radix_Up"), bundle: s.count("Bundle"),
		rate: sectionValue(s, "Downlink_speed_Gbps", 0, func(field text.Field) (units.Rate, error) {
			return field.Rate("Downlink_speed_Gbps", "Gbps")
		}),
	}
	return level, s.err
}

func (t *Topology) readHtsim(file *text.File) error {
	t.Format = "htsim topology"
	header, sections, err := readSections(file, &t.Report)
	if err != nil {
		return err
	}
	header.require("Nodes", "Tiers", "Podsize")
	hosts, height, podSize := header.count("Nodes"), header.count("Tiers"), header.count("Podsize")
	switch {
	case header.err != nil:
		return header.err
	case height != 2 && height != 3:
		return header.values["Tiers"].Errorf("Tiers is %d, and must be 2 or 3", height)
	case height == 2 && sections[2] != nil:
		return sections[2].start.Errorf("the header declares 2 tiers, which are Tier 0 and Tier 1")
	case height == 2 && podSize != hosts:
		return header.values["Podsize"].Errorf("with two tiers, Podsize must equal Nodes, %d", hosts)
	case hosts%podSize != 0:
		return header.values["Podsize"].Errorf("%d hosts do not make whole pods of %d", hosts, podSize)
	}
	tiers := make([]tier, height)
	for i := range tiers {
		if sections[i] == nil {
			return header.values["Tiers"].Errorf("the header declares %d tiers, and Tier %d is missing", height, i)
		}
		if tiers[i], err = readTier(sections[i], i == height-1); err != nil {
			return err
		}
	}
	if err := countSwitches(tiers, hosts, podSize); err != nil {
		return err
	}
	t.noteTiers(tiers)
	t.wire(tiers, hosts, hosts/podSize)
	return nil
}

// countSwitches derives each tier's size from the radixes, and checks that the tiers fit together.
func countSwitches(tiers []tier, hosts, podSize int) error {
	tor, agg, pods := &tiers[0], &tiers[1], hosts/podSize
	switch {
	case tor.bundle != 1:
		return tor.start.Errorf("a host has one link, so the Bundle of Tier 0 must be 1")
	case podSize%tor.down != 0:
		return tor.start.Errorf("a pod of %d hosts does not fill whole switches with a Radix_Down of %d", podSize, tor.down)
	}
	tor.firstNode, tor.switches = hosts, hosts/tor.down
	links := hosts
	for i := 1; i < len(tiers); i++ {
		lower, upper := &tiers[i-1], &tiers[i]
		// An aggregation switch reaches every ToR of its pod, and a core switch one switch of every pod.
		below, groups := podSize/tor.down, pods
		if i == 2 {
			below, groups = pods, agg.switches/pods
		}
		switch {
		case lower.up%upper.bundle != 0:
			return upper.start.Errorf("the Radix_Up of %s, %d, does not make whole bundles of %d", lower.name, lower.up, upper.bundle)
		case upper.down != below*upper.bundle:
			return upper.values["Radix_Down"].Errorf("each switch of %s reaches %s in bundles of %d, so its Radix_Down must be %d",
				upper.name, counted(below, "switch"), upper.bundle, below*upper.bundle)
		}
		upper.firstNode, upper.switches = lower.firstNode+lower.switches, groups*lower.up/upper.bundle
		if links += lower.switches * lower.up; upper.firstNode+upper.switches > maxNodes || links > topology.MaxLinks {
			return upper.start.Errorf("the tree passes the limit of %d nodes or %d links", maxNodes, topology.MaxLinks)
		}
		ratio := float64(lower.down) * float64(lower.rate) / (float64(lower.up) * float64(upper.rate))
		if field, given := lower.values["Oversubscribed"]; given {
			if stated, err := field.Number("Oversubscribed"); err != nil || stated != ratio {
				return field.Errorf("Oversubscribed is %s, but the radixes and speeds make it %.4g", field.Text, ratio)
			}
		}
	}
	return nil
}

func (t *Topology) noteTiers(tiers []tier) {
	var parts []string
	t.SwitchLatency = tiers[0].latency
	for _, level := range tiers {
		parts = append(parts, fmt.Sprintf("%s is s%d to s%d", level.name, level.firstNode, level.firstNode+level.switches-1))
		for _, key := range []string{"Queue_Down", "Queue_Up"} {
			if size, given := level.values[key]; given && t.QueueSizesAt.Line == 0 {
				t.QueueSizesAt = size.Position()
			}
		}
		t.SwitchLatency = min(t.SwitchLatency, level.latency)
	}
	t.fact("%s", strings.Join(parts, ", "))
	if t.QueueSizesAt.Line > 0 {
		t.warn("the scenario's switch.buffer takes the place of Queue_Up and Queue_Down")
	}
	if t.SwitchLatency > 0 {
		t.fact("switch latency %v", t.SwitchLatency)
	}
	if slices.ContainsFunc(tiers, func(level tier) bool { return level.latency > t.SwitchLatency }) {
		t.assume("all switches have the latency %v, and half of what a tier has beyond that is added to each of its links", t.SwitchLatency)
	}
}

// wire joins the tiers in htsim's order, so that a switch's number within its tier is htsim's.
func (t *Topology) wire(tiers []tier, hosts, pods int) {
	top := tiers[len(tiers)-1]
	for node := range top.firstNode + top.switches {
		t.addNode(node >= hosts)
	}
	join := func(lowerNode, level, upperSwitch int) {
		upper := tiers[level]
		extra := upper.latency - t.SwitchLatency
		if level > 0 {
			extra += tiers[level-1].latency - t.SwitchLatency
		}
		for range upper.bundle {
			t.Graph.AddLink(topology.Link{A: lowerNode, B: upper.firstNode + upperSwitch, Rate: upper.rate, Delay: upper.delay + extra/2})
		}
	}
	tor, agg := tiers[0], tiers[1]
	torsPerPod, aggsPerPod := tor.switches/pods, agg.switches/pods
	for host := range hosts {
		join(host, 0, host/tor.down)
	}
	for i := range tor.switches {
		for j := range aggsPerPod {
			join(tor.firstNode+i, 1, i/torsPerPod*aggsPerPod+j)
		}
	}
	if len(tiers) == 3 {
		for i := range agg.switches {
			for j := range agg.up / top.bundle {
				join(agg.firstNode+i, 2, i%aggsPerPod+j*aggsPerPod)
			}
		}
	}
}
