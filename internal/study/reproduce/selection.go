package reproduce

import (
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/study/sweep"
)

// selection gives the labels that a variant may have, by the index of the axis. An axis that is left out allows any.
type selection map[int][]string

func (s selection) admits(variant []string) bool {
	for axis, labels := range s {
		if !slices.Contains(labels, variant[axis]) {
			return false
		}
	}
	return true
}

func labelsOf(axis sweep.Axis) []string {
	var labels []string
	for _, choice := range axis.Choices {
		labels = append(labels, choice.Label)
	}
	return labels
}

func (e *Experiment) findAxis(name string, at document.Position) (int, error) {
	var names []string
	for _, axis := range e.Sweep.Axes {
		names = append(names, axis.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	return 0, at.Errorf("the sweep has no axis %q; %s", name, param.Suggest(name, names))
}

// selectionOf reads a label, a list of labels, or a mapping from axes to either.
func (e *Experiment) selectionOf(into *selection) reader {
	return func(node *document.Node) error {
		*into = selection{}
		if node.Kind != document.Mapping {
			return each(func(label *document.Node) error { return e.addLabel(*into, label, -1) })(node)
		}
		return entries(func(entry document.Entry) error {
			axis, err := e.findAxis(entry.Key, entry.Position)
			if err != nil {
				return err
			}
			return each(func(label *document.Node) error { return e.addLabel(*into, label, axis) })(entry.Value)
		})(node)
	}
}

// addLabel looks for the label on one axis, or on all if only is negative.
func (e *Experiment) addLabel(s selection, label *document.Node, only int) error {
	var known, holders []string
	for i, axis := range e.Sweep.Axes {
		if only >= 0 && i != only {
			continue
		}
		if known = append(known, labelsOf(axis)...); slices.Contains(labelsOf(axis), label.Text) {
			s[i], holders = append(s[i], label.Text), append(holders, axis.Name)
		}
	}
	switch len(holders) {
	case 0:
		return label.Errorf("the sweep has no choice %s; %s", label, param.Suggest(label.Text, known))
	case 1:
		return nil
	}
	return label.Errorf("%s is a choice of %s; name the axis, as in {%s: %[1]s}", label, strings.Join(holders, " and of "), holders[0])
}
