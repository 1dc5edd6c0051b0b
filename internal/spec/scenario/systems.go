package scenario

import (
	"strings"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
)

// systemOf returns the default beside an error.
func systemOf(root *document.Node) (catalog.System, error) {
	node, systems := root.Get("system"), catalog.Systems()
	if node.IsEmpty() {
		return systems[0], nil
	}
	var names []string
	for _, system := range systems {
		if strings.EqualFold(system.Name, node.Text) {
			return system, nil
		}
		names = append(names, system.Name)
	}
	if node.Kind != document.Scalar {
		return systems[0], node.Errorf("system takes one name; parameters go under recovery, congestion, lb, flow_control and protection")
	}
	return systems[0], node.Errorf("unknown system %q; %s", node.Text, param.Suggest(node.Text, names))
}

// writtenName returns where the scenario itself names a kind's scheme, or nil.
func writtenName(root *document.Node, kind catalog.Kind) *document.Node {
	node := root.Get(string(kind))
	if node != nil && node.Kind == document.Mapping {
		node = node.Get("name")
	}
	if node.IsEmpty() {
		return nil
	}
	return node
}

func schemeName(root *document.Node, system catalog.System, kind catalog.Kind) string {
	if written := writtenName(root, kind); written != nil {
		return strings.ToLower(written.Text)
	}
	return system.Scheme(kind)
}
