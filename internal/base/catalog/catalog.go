// Package catalog keeps every registered scheme with its parameters.
// Scenario checking, "rocelab list" and the reference docs all read it.
package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/units"
)

// Kind is one of a scenario's five choices, spelled as its key.
type Kind string

// The five choices.
const (
	Recovery    Kind = "recovery"
	Congestion  Kind = "congestion"
	LB          Kind = "lb"
	FlowControl Kind = "flow_control"
	Protection  Kind = "protection"
)

// Kinds lists the choices in the order that the docs use.
var Kinds = []Kind{Recovery, Congestion, LB, FlowControl, Protection}

// Setting is one parameter as a user wrote it.
type Setting struct{ Key, Value string }

// SettingError says which of the given settings was wrong, so that the caller can name its line.
type SettingError struct {
	Index int
	Err   error
}

func (e *SettingError) Error() string { return e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// Choice is a scheme ready to run, with the value of each of its parameters.
type Choice[S any] struct {
	Name   string
	Fields []param.Field
	Scheme S

	settings []Setting
	resolve  func(settings []Setting, defaults, build units.Scale) (Choice[S], error)
}

// Refit builds the scheme again with the user's settings, and the defaults of another path. The scheme's own
// function gets the second scale. If the settings do not go with those defaults, it returns Scheme.
func (c *Choice[S]) Refit(defaults, build units.Scale) S {
	fitted, err := c.resolve(c.settings, defaults, build)
	if err != nil {
		return c.Scheme
	}
	return fitted.Scheme
}

// Description is what a list of schemes shows.
type Description struct {
	Name, Summary string
	Defaults      []param.Field
}

// presetter is implemented by parameters that have named sets of defaults. The keys "preset" and "style" are read
// first, then ApplyPreset fills in the rest, and then the user's other settings override those.
type presetter interface{ ApplyPreset(units.Scale) }

type described interface{ describe(units.Scale) Description }

type entry[S any] struct {
	description func(units.Scale) Description
	resolve     func(settings []Setting, defaults, build units.Scale) (Choice[S], error)
}

func (e entry[S]) describe(scale units.Scale) Description { return e.description(scale) }

var entries = map[Kind]map[string]described{}

// Register adds a scheme whose parameters are the tagged fields of P. It is meant for init functions,
// and panics if the name is taken.
func Register[P, S any](kind Kind, name, summary string, defaults func(units.Scale) P, build func(P, units.Scale) (S, error)) {
	name = strings.ToLower(name)
	if entries[kind] == nil {
		entries[kind] = map[string]described{}
	}
	if _, taken := entries[kind][name]; taken {
		panic(fmt.Sprintf("%s %q is registered twice", kind, name))
	}
	entries[kind][name] = entry[S]{
		description: func(scale units.Scale) Description {
			params := defaults(scale)
			applyPreset(&params, scale)
			return Description{name, summary, param.Fields(&params)}
		},
		resolve: func(settings []Setting, scale, buildScale units.Scale) (Choice[S], error) {
			params := defaults(scale)
			if err := apply(&params, settings, scale); err != nil {
				return Choice[S]{}, err
			}
			scheme, err := build(params, buildScale)
			if err != nil {
				return Choice[S]{}, fmt.Errorf("%s %s: %w", kind, name, err)
			}
			return Choice[S]{Name: name, Fields: param.Fields(&params), Scheme: scheme}, nil
		},
	}
}

func applyPreset[P any](params *P, scale units.Scale) {
	if p, ok := any(params).(presetter); ok {
		p.ApplyPreset(scale)
	}
}

func apply[P any](params *P, settings []Setting, scale units.Scale) error {
	for _, presetPass := range []bool{true, false} {
		for i, s := range settings {
			if presetPass && !strings.EqualFold(s.Key, "preset") && !strings.EqualFold(s.Key, "style") {
				continue
			}
			if err := param.Set(params, s.Key, s.Value); err != nil {
				return &SettingError{i, err}
			}
		}
		if presetPass {
			applyPreset(params, scale)
		}
	}
	return nil
}

// Resolve builds the named scheme from its defaults on this fabric and the user's settings.
func Resolve[S any](kind Kind, name string, settings []Setting, scale units.Scale) (Choice[S], error) {
	found, ok := entries[kind][strings.ToLower(name)].(entry[S])
	if !ok {
		return Choice[S]{}, fmt.Errorf("unknown %s %q; %s", kind, name, param.Suggest(name, Names(kind)))
	}
	choice, err := found.resolve(settings, scale, scale)
	choice.settings, choice.resolve = settings, found.resolve
	return choice, err
}

// Names lists the schemes of a kind, sorted.
func Names(kind Kind) []string { return slices.Sorted(maps.Keys(entries[kind])) }

// Describe lists the schemes of a kind with their defaults on the given fabric.
func Describe(kind Kind, scale units.Scale) []Description {
	var all []Description
	for _, name := range Names(kind) {
		all = append(all, entries[kind][name].describe(scale))
	}
	return all
}
