package lab

import "github.com/rocelab/rocelab/internal/base/catalog"

// System names the schemes of a preset. A choice that is left empty is the default one.
type System struct{ Recovery, Congestion, LB, FlowControl, Protection string }

// RegisterSystem adds a preset, which a scenario then chooses with "system: NAME".
// Call it from an init function. It panics if the name is taken.
func RegisterSystem(name string, s System) {
	catalog.RegisterSystem(catalog.System{
		Name: name, Recovery: s.Recovery, Congestion: s.Congestion, LB: s.LB, FlowControl: s.FlowControl, Protection: s.Protection,
	})
}

// RegisterCounter declares a number that appears in the summary as "counters.NAME". Call it from an init function.
// A recovery scheme's sender or receiver, a controller, a notifier or a path chooser counts in a field of its own, and has a method
//
//	AddCounts(counts map[string]int64)
//
// which is called once, as its queue pair closes, to add that field to counts[name].
func RegisterCounter(name, doc string) { catalog.RegisterCounter(name, doc) }
