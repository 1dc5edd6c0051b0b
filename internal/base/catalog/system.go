package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// System is a preset for the five choices. A choice that it leaves empty is the default system's.
type System struct{ Name, Recovery, Congestion, LB, FlowControl, Protection string }

var (
	systems       = map[string]System{}
	defaultSystem System
)

// RegisterSystem adds a preset. It is meant for init functions, and panics if the name is taken.
func RegisterSystem(system System) {
	system.Name = strings.ToLower(system.Name)
	if _, taken := systems[system.Name]; taken || system.Name == defaultSystem.Name {
		panic(fmt.Sprintf("system %q is registered twice", system.Name))
	}
	systems[system.Name] = system
}

// RegisterDefaultSystem sets the preset of a scenario that names none. It makes all five choices.
func RegisterDefaultSystem(system System) { defaultSystem = system }

// Systems lists the presets: the default first, and the others by name.
func Systems() []System {
	all := []System{defaultSystem}
	for _, name := range slices.Sorted(maps.Keys(systems)) {
		all = append(all, systems[name])
	}
	return all
}

// Scheme returns the preset's choice of a kind.
func (s System) Scheme(kind Kind) string {
	return strings.ToLower(cmp.Or(s.own(kind), defaultSystem.own(kind)))
}

func (s System) own(kind Kind) string {
	return []string{s.Recovery, s.Congestion, s.LB, s.FlowControl, s.Protection}[slices.Index(Kinds, kind)]
}
