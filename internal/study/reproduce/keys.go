package reproduce

import (
	"errors"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
)

// reader takes in one value of a manifest.
type reader func(*document.Node) error

type key struct {
	name     string
	required bool
	read     reader
}

func required(name string, read reader) key { return key{name, true, read} }
func optional(name string, read reader) key { return key{name, false, read} }

// readKeys reads a mapping's keys in the order given here, and refuses any other.
func readKeys(node *document.Node, what string, keys ...key) error {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	if node.Kind != document.Mapping {
		return node.Errorf("%s takes the keys %s, and this is %v", what, strings.Join(names, ", "), node.Kind)
	}
	for _, entry := range node.Entries {
		if !slices.Contains(names, strings.ToLower(entry.Key)) {
			return entry.Errorf("unknown key %q in %s; %s", entry.Key, what, param.Suggest(entry.Key, names))
		}
	}
	for _, k := range keys {
		if value := node.Get(k.name); !value.IsEmpty() {
			if err := k.read(value); err != nil {
				return err
			}
		} else if k.required {
			return node.Errorf("%s needs the key %q", what, k.name)
		}
	}
	return nil
}

// placed gives an error the node's position, unless it has one.
func placed(node *document.Node, err error) error {
	if _, has := errors.AsType[*document.Error](err); has || err == nil {
		return err
	}
	return node.Errorf("%w", err)
}

func text(into *string) reader {
	return func(node *document.Node) error {
		if node.Kind != document.Scalar {
			return node.Errorf("expected text, and this is %v; put it in quotes", node.Kind)
		}
		*into = strings.Join(strings.Fields(node.Text), " ")
		return nil
	}
}

func oneOf(into *string, words ...string) reader {
	return func(node *document.Node) error {
		if *into = node.Text; !slices.Contains(words, node.Text) {
			return node.Errorf("%s is none of %s", node, strings.Join(words, ", "))
		}
		return nil
	}
}

// each reads a list's items. One that stands alone counts as a list of one.
func each(read reader) reader {
	return func(node *document.Node) error {
		if node.Kind != document.List {
			return read(node)
		}
		for _, item := range node.Items {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func entries(read func(document.Entry) error) reader {
	return func(node *document.Node) error {
		if node.Kind != document.Mapping {
			return node.Errorf("expected keys and values, and this is %v", node.Kind)
		}
		for _, entry := range node.Entries {
			if err := read(entry); err != nil {
				return err
			}
		}
		return nil
	}
}

// oneMetric reads a metric's name, or {metric: NAME, label: TEXT}.
func oneMetric(into *metric.Metric) reader {
	byName := func(node *document.Node) (err error) {
		*into, err = metric.Parse(node.Text)
		return placed(node, err)
	}
	return func(node *document.Node) error {
		if node.Kind == document.Scalar {
			return byName(node)
		}
		return readKeys(node, "a metric", required("metric", byName), optional("label", text(&into.Label)))
	}
}

func metrics(into *[]metric.Metric) reader {
	return each(func(node *document.Node) error {
		*into = append(*into, metric.Metric{})
		return oneMetric(&(*into)[len(*into)-1])(node)
	})
}
