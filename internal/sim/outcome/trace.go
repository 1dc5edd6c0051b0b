package outcome

import "github.com/rocelab/rocelab/units"

// EventKind is a step in a flow's story.
type EventKind string

// The steps.
const (
	Posted    EventKind = "posted"
	Sent      EventKind = "sent"    // a first transmission
	Resent    EventKind = "resent"  // Detail says what prompted it
	Dropped   EventKind = "dropped" // Detail is the reason
	Trimmed   EventKind = "trimmed"
	Accepted  EventKind = "accepted"  // the receiver took the packet, in order or not
	Discarded EventKind = "discarded" // Detail says why the receiver did not take it
	Replied   EventKind = "replied"   // an ACK, NAK or CNP reached the sender
	TimedOut  EventKind = "timeout"   // Detail is the cause, as in TimeoutCauses
	Ended     EventKind = "ended"     // Detail is "finished" or the reason for failure
)

// Event is one step of the traced flow.
type Event struct {
	At   units.Time
	Kind EventKind
	// Frame is data, request, ack, nak, rnr, cnp or header, where the step concerns a frame.
	Frame string
	// Packet is the index in the flow that the frame carries or names, or -1.
	Packet int64
	// Attempt is 1 for a first transmission.
	Attempt int
	// Port is the link direction on which, or at whose queue, a frame was dropped or trimmed, or -1.
	Port   int32
	Detail string
	// Spurious marks a resend that no loss called for.
	Spurious bool
}

// TimeoutCause names the loss that left only the timer to help.
type TimeoutCause struct{ Name, Meaning string }

// TimeoutCauses lists every cause that the recorder gives.
var TimeoutCauses = []TimeoutCause{
	{"tail", "the last packets before the sender went idle were lost"},
	{"ack", "the ACK of the last packet was lost"},
	{"nak", "the NAK for a gap was lost"},
	{"header", "a packet was trimmed, and its header was lost"},
	{"first_resend", "the sender went back, and the first packet that it resent was lost"},
	{"resend", "a selective resend was lost"},
	{"probe", "the probe after a selective resend was lost"},
	{"window", "the last packets of a full window were lost"},
	{"read_tail", "the last READ or atomic request, or its last response, was lost"},
	{"read_retry", "a repeated READ request, or its first response, was lost"},
	{"rnr_nak", "a receiver-not-ready NAK was lost"},
	{"unreported", "a packet was lost, later ones arrived, and the scheme did not repair it"},
	{"delay", "the packet, its resend or its ACK was only late"},
}
