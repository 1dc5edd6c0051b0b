package scenario

import (
	"slices"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
)

// defaultsKey repeats the values of a resolved scenario that nobody chose. When that scenario is loaded, a key that
// still has such a value counts as not given, so it follows the fabric again. One that was edited holds.
const defaultsKey = "defaults"

// fittedSections are the keys under which a default may follow the fabric.
func fittedSections() (keys []string) {
	for _, kind := range catalog.Kinds {
		keys = append(keys, string(kind))
	}
	return append(keys, "switch", "series")
}

func (l *loader) recordDefaults() {
	defaults := newMapping()
	for _, key := range fittedSections() {
		if unchosen := lacking(without(l.Resolved.Get(key), "name", ecnByRate), l.root.Get(key)); len(unchosen.Entries) > 0 {
			defaults.Put(key, unchosen)
		}
	}
	l.given = l.Resolved.Clone()
	if len(defaults.Entries) > 0 {
		removeEqual(l.given, defaults)
		l.Resolved.Put(defaultsKey, defaults)
	}
}

// lacking returns the values of a mapping whose keys another lacks.
func lacking(all, written *document.Node) *document.Node {
	rest := newMapping()
	for _, entry := range all.Entries {
		if entry.Value.Kind == document.Mapping {
			if inner := lacking(entry.Value, written.Get(entry.Key)); len(inner.Entries) > 0 {
				rest.Put(entry.Key, inner)
			}
		} else if written.Get(entry.Key) == nil {
			rest.Put(entry.Key, entry.Value.Clone())
		}
	}
	return rest
}

func forgetDefaults(root *document.Node) error {
	defaults := root.Get(defaultsKey)
	root.Delete(defaultsKey)
	if defaults.IsEmpty() {
		return nil
	}
	const meaning = "repeats the values of a saved scenario that nobody chose, and sets nothing"
	if defaults.Kind != document.Mapping {
		return defaults.Errorf("%s %s", defaultsKey, meaning)
	}
	for _, entry := range defaults.Entries {
		if !slices.Contains(fittedSections(), entry.Key) || root.Get("seed") == nil {
			return entry.Errorf("%s %s; write %s at the top", defaultsKey, meaning, entry.Key)
		}
	}
	removeEqual(root, defaults)
	return nil
}

// removeEqual removes the values of a mapping that another has too, and the mappings that this empties.
func removeEqual(from, values *document.Node) {
	for _, entry := range values.Entries {
		switch node := from.Get(entry.Key); {
		case node == nil || node.Kind != entry.Value.Kind:
		case node.Kind == document.Mapping:
			if removeEqual(node, entry.Value); len(node.Entries) == 0 {
				from.Delete(entry.Key)
			}
		case node.Text == entry.Value.Text:
			from.Delete(entry.Key)
		}
	}
}
