package outcome

import "github.com/rocelab/rocelab/units"

// Series holds samples on one clock. A sample at time t covers the Interval that ends at t.
type Series struct {
	// Interval starts as the scenario's and doubles whenever the samples would pass their bound.
	Interval units.Time
	// Ports and Flows are in order of time. An idle port has no sample, nor has a flow that is not open.
	Ports []PortSample
	Flows []FlowSample
}

// PortSample is one link direction in one interval.
type PortSample struct {
	At   units.Time
	Port int32
	// Queue is the greatest depth in the interval, and Sent what left, as charged to the link.
	Queue, Sent          units.Bytes
	Marks, Pauses, Drops int32
}

// FlowSample is one flow in one interval.
type FlowSample struct {
	At   units.Time
	Flow int32
	// Sent is what the flow put on the link, resends and headers included, and Delivered is new payload.
	Sent, Delivered units.Bytes
	// Rate and Window are what congestion control allowed at the end, and RTT is the latest sample.
	// Window and RTT are 0 when there is none.
	Rate   units.Rate
	Window units.Bytes
	RTT    units.Time
}
