package scenario

import (
	"errors"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
)

// nestDottedKeys rewrites "ecn.kmin: 1" as "ecn: {kmin: 1}", so that each setting has one place.
func nestDottedKeys(node *document.Node) error {
	entries := node.Entries
	node.Entries = slices.DeleteFunc(slices.Clone(entries), isDotted)
	for _, entry := range entries {
		if err := nestDottedKeys(entry.Value); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if !isDotted(entry) {
			continue
		}
		if lookup(node, entry.Key) != nil {
			return entry.Errorf("the key %q is given twice", entry.Key)
		}
		if err := node.SetNode(entry.Key, entry.Value); err != nil {
			return err
		}
	}
	for _, item := range node.Items {
		if err := nestDottedKeys(item); err != nil {
			return err
		}
	}
	return nil
}

// isDotted leaves out a key that is a quantity, such as 2.5Gbps.
func isDotted(entry document.Entry) bool {
	return strings.Contains(entry.Key, ".") && !startsWithDigit(entry.Key)
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

func lookup(node *document.Node, dotted string) *document.Node {
	for key := range strings.SplitSeq(dotted, ".") {
		node = node.Get(key)
	}
	return node
}

// flatten lists a mapping's values under dotted keys. A list of words becomes one text, with commas.
func flatten(mapping *document.Node, what string) ([]document.Entry, error) {
	if mapping.IsEmpty() {
		return nil, nil
	}
	if mapping.Kind != document.Mapping {
		return nil, mapping.Errorf("%s takes keys and values, like {key: value}, and this is %v", what, mapping.Kind)
	}
	var flat []document.Entry
	for _, entry := range mapping.Entries {
		if len(entry.Value.Entries) == 0 {
			value, err := joined(entry.Value, entry.Key)
			if err != nil {
				return nil, err
			}
			flat = append(flat, document.Entry{Position: entry.Position, Key: strings.ToLower(entry.Key), Value: value})
			continue
		}
		inner, err := flatten(entry.Value, entry.Key)
		if err != nil {
			return nil, err
		}
		for _, e := range inner {
			e.Key = strings.ToLower(entry.Key) + "." + e.Key
			flat = append(flat, e)
		}
	}
	return flat, nil
}

func joined(value *document.Node, key string) (*document.Node, error) {
	if value.Kind == document.Scalar {
		return value, nil
	}
	var words []string
	for _, item := range value.Items {
		if item.Kind != document.Scalar {
			return nil, item.Errorf("%s takes single values, and this is %v", key, item.Kind)
		}
		words = append(words, item.Text)
	}
	return document.NewScalar(value.Position, strings.Join(words, ", ")), nil
}

// without returns a mapping less some keys, and any other node as it is.
func without(node *document.Node, keys ...string) *document.Node {
	if node == nil {
		return nil
	}
	rest := *node
	rest.Entries = slices.Clone(node.Entries)
	for _, key := range keys {
		rest.Delete(key)
	}
	return &rest
}

func keysOf(fields []param.Field) []string {
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.Key
	}
	return keys
}

// read sets the tagged fields of a struct from a mapping. The caller reads the other keys, which may be there too.
func read[P any](mapping *document.Node, settings *P, what string, otherKeys ...string) error {
	fields, own := param.Fields(settings), without(mapping, otherKeys...)
	if err := checkKeys(own, append(keysOf(fields), otherKeys...), what); err != nil {
		return err
	}
	entries, err := flatten(own, what)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := param.Set(settings, entry.Key, entry.Value.Text); err != nil {
			return entry.Value.Errorf("%w", err)
		}
	}
	for _, field := range fields {
		if field.Required && lookup(mapping, field.Key) == nil {
			return mapping.Errorf("%s needs the key %q. %s", what, field.Key, field.Doc)
		}
	}
	return nil
}

// checkKeys compares a mapping's keys, and those nested in it, with the known dotted keys.
func checkKeys(mapping *document.Node, known []string, what string) error {
	if mapping == nil {
		return nil
	}
	for _, entry := range mapping.Entries {
		if err := checkKey(entry, known, what); err != nil {
			return err
		}
	}
	return nil
}

func checkKey(entry document.Entry, known []string, what string) error {
	key, value := strings.ToLower(entry.Key), entry.Value
	var outer, below []string
	for _, dotted := range known {
		first, rest, nested := strings.Cut(dotted, ".")
		if outer = append(outer, first); nested && first == key {
			below = append(below, rest)
		}
	}
	switch isKnown := slices.Contains(known, key); {
	case isKnown && value.Kind == document.Mapping:
		return value.Errorf("%s takes a single value, not keys", key)
	case isKnown && value.Text == "" && len(value.Items) == 0:
		return entry.Errorf("%s has no value", key)
	case isKnown:
		return nil
	case len(below) > 0 && value.Kind == document.Mapping:
		return checkKeys(value, below, key)
	case len(below) > 0:
		return entry.Errorf("%s takes the keys %s", key, strings.Join(below, ", "))
	case value.IsEmpty() && startsWithDigit(key):
		return entry.Errorf("%q stands alone in %s; a comma ends a value, so write numbers without one", entry.Key, what)
	case value.IsEmpty() && strings.ContainsAny(key, "0123456789*"):
		return entry.Errorf("%q stands alone in %s; a comma ends a value, so put a list in brackets", entry.Key, what)
	}
	return entry.Errorf("unknown key %q in %s; %s", entry.Key, what, param.Suggest(key, slices.Compact(outer)))
}

// blame places an error at the key that it is about, or else at the mapping.
func blame(mapping *document.Node, err error) error {
	if _, placed := errors.AsType[*document.Error](err); placed || err == nil {
		return err
	}
	if blamed, ok := errors.AsType[*param.KeyError](err); ok && lookup(mapping, blamed.Key) != nil {
		return lookup(mapping, blamed.Key).Errorf("%w", err)
	}
	return mapping.Errorf("%w", err)
}

// items returns a list's items. One that stands alone, without its dash, counts as a list of one.
func items(node *document.Node) []*document.Node {
	switch {
	case node.IsEmpty():
		return nil
	case node.Kind == document.List:
		return node.Items
	}
	return []*document.Node{node}
}

func newMapping() *document.Node        { return document.NewMapping(document.Position{}) }
func newList() *document.Node           { return document.NewList(document.Position{}) }
func newScalar(s string) *document.Node { return document.NewScalar(document.Position{}, s) }

// putFields writes fields into a mapping of the resolved scenario, and returns it.
func putFields(mapping *document.Node, fields []param.Field) *document.Node {
	for _, field := range fields {
		if field.Value != "" {
			mapping.PutPath(field.Key, newScalar(field.Value))
		}
	}
	return mapping
}

// changed returns the fields that differ from their defaults.
func changed[P any](settings, defaults P) []param.Field {
	unchanged := param.Fields(&defaults)
	return slices.DeleteFunc(param.Fields(&settings), func(f param.Field) bool { return slices.Contains(unchanged, f) })
}
