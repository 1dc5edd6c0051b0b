// Package document holds a scenario as an ordered tree of mappings, lists and text, in which every node
// knows where it was written. YAML files, importers and command-line overrides all build such trees.
package document

import (
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Line and Column count from 1, and are 0 where they are not known.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns an error that starts with the position.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// Error is a fault of the input at a known place.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string {
	if e.Position == (Position{}) {
		return e.Err.Error()
	}
	return e.Position.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Kind is the shape of a node.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota
	Mapping
	List
)

func (k Kind) String() string { return [...]string{"a single value", "a mapping", "a list"}[k] }

// Node is a scalar, a mapping or a list. Scalars stay text, since only their reader knows what they mean.
type Node struct {
	Position
	Kind    Kind
	Text    string // of a scalar; empty for YAML's null
	Entries []Entry
	Items   []*Node
}

// Entry is one key of a mapping. Its position is the key's.
type Entry struct {
	Position
	Key   string
	Value *Node
}

// NewScalar returns a scalar.
func NewScalar(at Position, text string) *Node { return &Node{Position: at, Text: text} }

// NewMapping returns an empty mapping.
func NewMapping(at Position) *Node { return &Node{Position: at, Kind: Mapping} }

// NewList returns a list of the items.
func NewList(at Position, items ...*Node) *Node { return &Node{Position: at, Kind: List, Items: items} }

// IsEmpty reports whether the node is absent, or is a key's missing value.
func (n *Node) IsEmpty() bool { return n == nil || n.Kind == Scalar && n.Text == "" }

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Entries, func(e Entry) bool { return strings.EqualFold(e.Key, key) })
}

// Get returns the value of a key in any letter case, or nil. The node may be nil.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Entries[i].Value
	}
	return nil
}

// Put adds a key to a mapping, or replaces its value, and returns the mapping.
func (n *Node) Put(key string, value *Node) *Node {
	if i := n.index(key); i >= 0 {
		n.Entries[i].Value = value
	} else {
		n.Entries = append(n.Entries, Entry{value.Position, key, value})
	}
	return n
}

// PutText is Put for a scalar that has the mapping's position.
func (n *Node) PutText(key, text string) *Node { return n.Put(key, NewScalar(n.Position, text)) }

// PutPath is Put for a dotted key. It makes the mappings on the way, in place of whatever else is there.
func (n *Node) PutPath(dotted string, value *Node) *Node {
	key, rest, nested := strings.Cut(dotted, ".")
	if !nested {
		return n.Put(key, value)
	}
	if inner := n.Get(key); inner == nil || inner.Kind != Mapping {
		n.Put(key, NewMapping(value.Position))
	}
	n.Get(key).PutPath(rest, value)
	return n
}

// Delete removes a key from a mapping, if it is there.
func (n *Node) Delete(key string) {
	if i := n.index(key); i >= 0 {
		n.Entries = slices.Delete(n.Entries, i, i+1)
	}
}

// Append adds items to a list and returns the list.
func (n *Node) Append(items ...*Node) *Node {
	n.Items = append(n.Items, items...)
	return n
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Entries, clone.Items = slices.Clone(n.Entries), slices.Clone(n.Items)
	for i, entry := range n.Entries {
		clone.Entries[i].Value = entry.Value.Clone()
	}
	for i, item := range n.Items {
		clone.Items[i] = item.Clone()
	}
	return &clone
}

// Walk calls visit for the node and everything below it, parents first.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, entry := range n.Entries {
		entry.Value.Walk(visit)
	}
	for _, item := range n.Items {
		item.Walk(visit)
	}
}
