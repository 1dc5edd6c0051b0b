package document

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// ParseValue reads a value from the command line, and gives all of it one position.
// Only brackets and quotes make it YAML, so that a glob or a path needs no second layer of quotes.
func ParseValue(at Position, text string) (*Node, error) {
	text = strings.TrimSpace(text)
	if text == "" || !strings.ContainsAny(text[:1], `{["'`) {
		return NewScalar(at, text), nil
	}
	value, err := Parse(at.File, []byte(text))
	if placed := (*Error)(nil); errors.As(err, &placed) {
		return nil, &Error{at, placed.Err}
	}
	value.Walk(func(n *Node) {
		n.Position = at
		for i := range n.Entries {
			n.Entries[i].Position = at
		}
	})
	return value, nil
}

// Set is SetNode for a value as it is written after --set.
func (n *Node) Set(dotted, text string) error {
	value, err := ParseValue(Position{File: "--set " + dotted + "=" + text}, text)
	if err != nil {
		return err
	}
	return n.SetNode(dotted, value)
}

// SetNode replaces what a dotted key names, and makes the mappings on the way. An empty value removes it.
//
// In a list, a number chooses an item, and the list's length adds one. "*" chooses every item that has the
// next key. Any other word chooses the only item, or the only one that has that key.
// A bare name on the way becomes {name: ...}.
func (n *Node) SetNode(dotted string, value *Node) error {
	path := strings.Split(dotted, ".")
	if slices.Contains(path, "") || len(path) > MaxDepth {
		return value.Errorf("%q is not a key; write it like recovery.timeout or workload.0.poisson.load", dotted)
	}
	return n.set(path, value)
}

func isIndex(key string) bool { return strings.Trim(key, "0123456789") == "" }

func (n *Node) set(path []string, value *Node) error {
	key := path[0]
	switch {
	case n.IsEmpty() && isIndex(key):
		*n = *NewList(value.Position)
	case n.IsEmpty():
		*n = *NewMapping(value.Position)
	case n.Kind == Scalar:
		*n = *NewMapping(n.Position).PutText("name", n.Text)
	}
	switch {
	case n.Kind == List:
		return n.setInList(path, value)
	case value.IsEmpty() && (len(path) == 1 || n.Get(key) == nil):
		n.Delete(key)
		return nil
	case len(path) == 1:
		n.Put(key, value.Clone())
		return nil
	case n.Get(key) == nil:
		n.Put(key, NewScalar(value.Position, ""))
	}
	return n.Get(key).set(path[1:], value)
}

func (n *Node) setInList(path []string, value *Node) error {
	if !isIndex(path[0]) {
		return n.setByKey(path, value)
	}
	i, err := strconv.Atoi(path[0])
	if err != nil || i > len(n.Items) {
		return value.Errorf("there is no entry %s; the list has %d, numbered from 0", path[0], len(n.Items))
	}
	if i == len(n.Items) {
		n.Append(NewScalar(value.Position, ""))
	}
	switch {
	case len(path) > 1:
		return n.Items[i].set(path[1:], value)
	case value.IsEmpty():
		n.Items = slices.Delete(n.Items, i, i+1)
	default:
		n.Items[i] = value.Clone()
	}
	return nil
}

func (n *Node) setByKey(path []string, value *Node) error {
	every := path[0] == "*" && len(path) > 1
	if every {
		path = path[1:]
	}
	var chosen []*Node
	for _, item := range n.Items {
		if item.Get(path[0]) != nil || len(n.Items) == 1 && !item.isLabelled() {
			chosen = append(chosen, item)
		}
	}
	switch {
	case len(chosen) == 0:
		return value.Errorf("no entry of the list has the key %q; choose an entry by its number, from 0", path[0])
	case len(chosen) > 1 && !every:
		return value.Errorf("%d entries of the list have the key %q; choose one by its number, from 0, or all with *", len(chosen), path[0])
	}
	for _, item := range chosen {
		if err := item.set(path, value); err != nil {
			return err
		}
	}
	n.Items = slices.DeleteFunc(n.Items, func(item *Node) bool { return len(item.Entries) == 0 && slices.Contains(chosen, item) })
	return nil
}
