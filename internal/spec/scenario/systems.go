package scenario

import (
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
)

// System is a preset for the five choices.
type System struct {
	Name string
	// Schemes is in the order of catalog.Kinds.
	Schemes [5]string
}

// Systems lists the presets. The first is the default.
var Systems = []System{
	{"roce-lossy", [5]string{"gbn", "dcqcn", "ecmp", "none", "none"}},
	{"roce-pfc", [5]string{"gbn", "dcqcn", "ecmp", "pfc", "none"}},
	{"irn", [5]string{"irn", "dcqcn", "ecmp", "none", "none"}},
	{"tlt", [5]string{"gbn", "dcqcn", "ecmp", "none", "tlt"}},
	{"nuwa-switch", [5]string{"gbn", "dcqcn", "ecmp", "none", "nuwa-switch"}},
	{"nuwa-nic", [5]string{"gbn", "dcqcn", "ecmp", "none", "nuwa-nic"}},
	{"dcp", [5]string{"dcp", "dcqcn", "adaptive", "none", "trim"}},
	{"dlbf", [5]string{"dlbf", "dcqcn", "dlbf", "none", "none"}},
	{"infiniband", [5]string{"gbn", "ibcc", "ecmp", "credit", "none"}},
	{"flowstar", [5]string{"gbn", "flowstar", "ecmp", "flowstar", "none"}},
}

func (s System) scheme(kind catalog.Kind) string { return s.Schemes[slices.Index(catalog.Kinds, kind)] }

// systemOf returns the default beside an error.
func systemOf(root *document.Node) (System, error) {
	node := root.Get("system")
	if node.IsEmpty() {
		return Systems[0], nil
	}
	var names []string
	for _, system := range Systems {
		if strings.EqualFold(system.Name, node.Text) {
			return system, nil
		}
		names = append(names, system.Name)
	}
	if node.Kind != document.Scalar {
		return Systems[0], node.Errorf("system takes one name; parameters go under recovery, congestion, lb, flow_control and protection")
	}
	return Systems[0], node.Errorf("unknown system %q; %s", node.Text, param.Suggest(node.Text, names))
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

func schemeName(root *document.Node, system System, kind catalog.Kind) string {
	if written := writtenName(root, kind); written != nil {
		return strings.ToLower(written.Text)
	}
	return system.scheme(kind)
}
