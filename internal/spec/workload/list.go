package workload

import "github.com/rocelab/rocelab/units"

// MaxFlows bounds the flows of one run.
const MaxFlows = 10_000_000

// DefaultPriority is the traffic class that RoCE is usually given, and that ns-3's flow files use.
const DefaultPriority = 3

// List is flows and what they wait for. Waits and Signals hold indexes in its Flows and Triggers.
type List struct {
	Flows    []Flow
	Triggers []Trigger
	// Waits names each flow at most once. A flow that it does not name is released at its Start.
	Waits   []Wait
	Signals []Signal
	// Stops has for each flow the time by which it must have been sent. Flows beyond its end have none.
	Stops []units.Time
}

// TriggerKind is how a trigger answers signals.
type TriggerKind uint8

// The kinds of trigger.
const (
	Oneshot   TriggerKind = iota // the first signal releases every waiting flow
	Multishot                    // each signal releases one flow, in the order of Waits
	Barrier                      // signal number Count releases every waiting flow
)

// Trigger holds flows back until others are done.
type Trigger struct {
	Kind  TriggerKind
	Count int32
}

// Wait makes a flow wait for a trigger. Its Start remains the earliest time of its release.
type Wait struct{ Flow, Trigger int32 }

// Signal makes a flow signal a trigger. A flow that fails signals nothing more.
type Signal struct {
	Flow, Trigger int32
	// OnDelivery signals when the receiver has the last byte, and not when the sender sees the completion.
	OnDelivery bool
}
