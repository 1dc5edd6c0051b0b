package pipeline

// Action is what becomes of a frame.
type Action uint8

// The actions, as in bpf/state.h.
const (
	Forward Action = iota // join the queue of Class at Port
	Deliver               // the frame is at its host
	Drop
	Hold    // present it again after Delay, and with Copy a second time
	Link    // a flow control frame, for the port that it reached
	consume // the switch took it on purpose
)

// DropReason says why a frame was lost.
type DropReason uint8

// The reasons, as in bpf/state.h.
const (
	DropFault DropReason = iota + 1
	DropBuffer
	DropICRC
	DropLinkDown
	DropHost
	DropNoRoute
	DropHeaderQueue
	// DropReasons is one more than the greatest reason.
	DropReasons
)

func (r DropReason) String() string {
	return [...]string{"none", "fault", "buffer", "icrc", "link_down", "host", "no_route", "header_queue"}[r]
}

// VerdictFlags says what else the pipeline did or asks for.
type VerdictFlags uint8

// The flags, as in bpf/state.h.
const (
	Rewritten VerdictFlags = 1 << iota
	Copy
	Headroom // the frame is charged to its ingress port's headroom
	Marked
	Trimmed
	Protected  // this switch made the frame important
	SendNAK    // the switch also sends a NAK for NAKPSN to the queue pair NAKQPN of the frame's sender
	redirected // the kernel forwarded the frame over unshaped links
)

// NoPort is the Port of a verdict that chose none.
const NoPort = -1

// Verdict is the pipeline's decision on one frame.
type Verdict struct {
	Action         Action
	Reason         DropReason
	Class          uint8
	Flags          VerdictFlags
	Port           int32
	Delay          int64
	Length         uint32
	NAKQPN, NAKPSN uint32
	// Arrived is the port where this was decided. It is another than the frame was presented at only
	// if the kernel forwarded the frame over unshaped links.
	Arrived int32
}
