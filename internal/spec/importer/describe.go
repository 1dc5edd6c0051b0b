package importer

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
)

// Describe reads a topology, a flow list or a CDF by itself. The settings are keys of FlowOptions or SizeOptions.
func Describe(path string, settings []catalog.Setting) (*Report, error) {
	kind, err := Detect(path)
	if err != nil {
		return nil, err
	}
	switch kind {
	case KindTopology:
		if len(settings) > 0 {
			return nil, fmt.Errorf("--set %s: a topology file has no options", settings[0].Key)
		}
		read, err := ReadTopology(path)
		if err != nil {
			return nil, err
		}
		if err := read.Graph.Check(); err != nil {
			return nil, document.Position{File: path}.Errorf("%w", err)
		}
		return &read.Report, nil
	case KindFlows:
		options := NewFlowOptions()
		if err := setAll(&options, settings); err != nil {
			return nil, err
		}
		read, err := ReadFlows(path, nil, options)
		if err != nil {
			return nil, err
		}
		return &read.Report, nil
	case KindSizes:
		options := NewSizeOptions()
		if err := setAll(&options, settings); err != nil {
			return nil, err
		}
		read, err := ReadSizes(path, options)
		if err != nil {
			return nil, err
		}
		return &read.Report, nil
	default:
		return nil, document.Position{File: path}.Errorf("this is %v, not a topology, a flow list or a CDF", kind)
	}
}

func setAll[P any](options *P, settings []catalog.Setting) error {
	for _, setting := range settings {
		if err := param.Set(options, setting.Key, setting.Value); err != nil {
			return fmt.Errorf("--set %s=%s: %w", setting.Key, setting.Value, err)
		}
	}
	return nil
}
