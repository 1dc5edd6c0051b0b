package importer

import (
	"fmt"
	"strings"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
)

// KeyUse says what became of one key of the file.
type KeyUse struct {
	Key     string `json:"key"`
	Applied bool   `json:"applied"`
	// Detail is the scenario's keys that it set, or the reason that it set none.
	Detail string `json:"detail"`
}

// Scenario is another tool's experiment, in the keys of an ordinary scenario.
type Scenario struct {
	Report
	// Root has absolute paths, and positions in the file that was read.
	Root *document.Node
	Keys []KeyUse
	// Rest is the settings that the caller still has to apply to Root.
	Rest []catalog.Setting
}

// ReadScenario reads an ns-3 config or a Lumina test. Of the settings from the command line it takes those
// that name a config's own keys, such as CC_MODE, and those that replace its topology or flow file.
func ReadScenario(path string, settings ...catalog.Setting) (*Scenario, error) {
	file, err := text.Open(path, maxConfigFile)
	if err != nil {
		return nil, err
	}
	switch kind, err := kindOf(file); {
	case err != nil:
		return nil, err
	case kind == KindConfig:
		return parseConfig(file, settings)
	case kind == KindLumina:
		return parseLumina(file, settings)
	default:
		return nil, file.Errorf("this is %v, not an ns-3 config or a Lumina test", kind)
	}
}

// applied adds to what a key has set.
func (u *KeyUse) applied(detail string) {
	if u.Applied {
		detail = u.Detail + ", " + detail
	}
	u.Applied, u.Detail = true, detail
}

// mapping builds a mapping from keys and values in turn. A dotted key makes the mappings on its way.
func mapping(at document.Position, pairs ...string) *document.Node {
	node := document.NewMapping(at)
	for i := 0; i < len(pairs); i += 2 {
		node.PutPath(pairs[i], document.NewScalar(at, pairs[i+1]))
	}
	return node
}

// spelled writes a value as a scenario has it.
func spelled[T any](value T) string { return strings.TrimSpace(fmt.Sprint(value)) }

func (s *Scenario) addFault(fault *document.Node) {
	if s.Root.Get("faults") == nil {
		s.Root.Put("faults", document.NewList(fault.Position))
	}
	s.Root.Get("faults").Append(fault)
}
