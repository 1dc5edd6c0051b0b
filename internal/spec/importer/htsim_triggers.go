package importer

import (
	"slices"

	"github.com/rocelab/rocelab/internal/spec/fault"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/internal/spec/workload"
)

var triggerKinds = []string{workload.Oneshot: "oneshot", workload.Multishot: "multishot", workload.Barrier: "barrier"}

// triggerTable numbers a matrix's triggers as they are met, since a definition may follow its uses.
type triggerTable struct {
	list    *workload.List
	byID    map[int]int32
	uses    []triggerUse
	defined int
}

type triggerUse struct {
	// at is the id in the definition, or else in the first use.
	at             text.Field
	defined        bool
	waits, signals int32
}

func (t *triggerTable) find(field text.Field) (int32, error) {
	id, err := positive(field, "the trigger's id", maxID)
	if err != nil {
		return 0, err
	}
	if _, met := t.byID[id]; !met {
		if len(t.uses) == maxTriggers {
			return 0, field.Errorf("the matrix has more triggers than the limit of %d", maxTriggers)
		}
		t.byID[id] = int32(len(t.uses))
		t.uses = append(t.uses, triggerUse{at: field})
		t.list.Triggers = append(t.list.Triggers, workload.Trigger{})
	}
	return t.byID[id], nil
}

// attach records what a connection waits for and signals.
func (t *triggerTable) attach(values map[string]text.Field, flow int32) error {
	for _, word := range []string{"trigger", "send_done_trigger", "recv_done_trigger"} {
		field, given := values[word]
		if !given {
			continue
		}
		index, err := t.find(field)
		switch {
		case err != nil:
			return err
		case word == "trigger":
			t.uses[index].waits++
			t.list.Waits = append(t.list.Waits, workload.Wait{Flow: flow, Trigger: index})
		default:
			t.uses[index].signals++
			t.list.Signals = append(t.list.Signals, workload.Signal{Flow: flow, Trigger: index, OnDelivery: word == "recv_done_trigger"})
		}
	}
	return nil
}

func (t *triggerTable) define(line text.Line) error {
	values, err := keywords(line[1:], append([]string{"id", "count"}, triggerKinds...), triggerKinds...)
	if err != nil {
		return err
	}
	var kinds []workload.TriggerKind
	for kind, word := range triggerKinds {
		if _, given := values[word]; given {
			kinds = append(kinds, workload.TriggerKind(kind))
		}
	}
	id, hasID := values["id"]
	if !hasID || len(kinds) != 1 {
		return line.Errorf("a trigger needs an id, and one of oneshot, multishot and barrier")
	}
	index, err := t.find(id)
	if err != nil {
		return err
	}
	use, trigger := &t.uses[index], &t.list.Triggers[index]
	if use.defined {
		return id.Errorf("trigger %s is defined twice; it is also on line %d", id.Text, use.at.Line)
	}
	use.at, use.defined, trigger.Kind = id, true, kinds[0]
	t.defined++
	if trigger.Kind != workload.Barrier {
		return nil
	}
	field, hasCount := values["count"]
	if !hasCount {
		return line.Errorf("a barrier needs a count")
	}
	count, err := positive(field, "the barrier's count", workload.MaxFlows)
	trigger.Count = int32(count)
	return err
}

// check refuses a trigger that would hold a flow back for good.
func (t *triggerTable) check() error {
	for i, use := range t.uses {
		trigger := t.list.Triggers[i]
		needed := [...]int32{workload.Oneshot: 1, workload.Multishot: use.waits, workload.Barrier: trigger.Count}[trigger.Kind]
		switch {
		case !use.defined:
			return use.at.Errorf("trigger %s is used and not defined", use.at.Text)
		case use.waits > 0 && use.signals < needed:
			return use.at.Errorf("trigger %s needs %s to release its flows, and gets %d", use.at.Text, counted(int(needed), "signal"), use.signals)
		}
	}
	return nil
}

var switchTypes = []string{"TOR", "AGG", "CORE"}

func (m *matrixReader) readFailure(line text.Line) error {
	words := []string{"switch_type", "switch_id", "link_id"}
	values, err := keywords(line[1:], words)
	if err != nil {
		return err
	}
	if len(values) < len(words) {
		return line.Errorf("a failure needs switch_type, switch_id and link_id")
	}
	kind, err := knownWord(values["switch_type"], "switch_type", switchTypes)
	if err != nil {
		return err
	}
	number, err := values["switch_id"].Count("switch_id", maxNodes)
	if err != nil {
		return err
	}
	link, err := values["link_id"].Count("link_id", maxNodes)
	if m.failures++; m.failures > topology.MaxLinks {
		return line.Errorf("the matrix has more failures than the limit of %d", topology.MaxLinks)
	}
	if err != nil || m.graph == nil {
		return err
	}
	if m.tiers == nil {
		m.tiers = tiersOf(m.graph)
	}
	g, level := m.graph, slices.Index(switchTypes, kind)+1
	if number >= len(m.tiers[level]) {
		return values["switch_id"].Errorf("the topology has %s of the type %s, numbered from 0", counted(len(m.tiers[level]), "switch"), kind)
	}
	node, towards := g.Nodes[m.tiers[level][number]], m.tiers[level+1]
	if len(towards) == 0 {
		towards = m.tiers[level-1]
	}
	var neighbours []int
	for _, port := range node.Ports {
		if _, found := slices.BinarySearch(towards, g.Neighbour(port)); found {
			neighbours = append(neighbours, g.Neighbour(port))
		}
	}
	if link >= len(neighbours) {
		return values["link_id"].Errorf("%s has %s that can fail, numbered from 0", node.Name, counted(len(neighbours), "link"))
	}
	other := neighbours[link]
	if slices.Contains(neighbours[:link], other) || slices.Contains(neighbours[link+1:], other) {
		return values["link_id"].Errorf("%s and %s are joined by a bundle, and one link of a bundle cannot fail alone", node.Name, g.Nodes[other].Name)
	}
	spec := fault.New()
	spec.From, spec.To, spec.Action = node.Name, g.Nodes[other].Name, fault.Down
	m.Faults = append(m.Faults, spec)
	return nil
}

// tiersOf lists the hosts, and then the switches at each distance from the nearest host, in rising order.
func tiersOf(g *topology.Graph) [][]int {
	tiers, placed := [][]int{g.Hosts}, make([]bool, len(g.Nodes))
	for level := range len(switchTypes) + 1 {
		var next []int
		for _, node := range tiers[level] {
			for _, port := range g.Nodes[node].Ports {
				if neighbour := g.Neighbour(port); g.Nodes[neighbour].Switch && !placed[neighbour] {
					placed[neighbour] = true
					next = append(next, neighbour)
				}
			}
		}
		slices.Sort(next)
		tiers = append(tiers, next)
	}
	return tiers
}
