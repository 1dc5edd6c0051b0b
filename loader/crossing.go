package loader

import "sync/atomic"

// The structures in this file mirror bpf/crossing.h field for field.

type crossing struct {
	port         int32
	length       uint32
	verdictFlags uint32
	_            uint32
	sleeping     atomic.Int64
	origin       int64
}

const (
	wireUnshaped = 1 << iota
	wireOutside
	wireCaptured
)

// Wire counts what only the kernel sees of a link direction.
type Wire struct {
	flags uint64
	// Frames and Bytes count all that crossed an unshaped link.
	Frames, Bytes int64
	// Marks and Drops count what the loop was not told of.
	Marks         int64
	sent, arrived int64
	Drops         [DropReasons]int64
}

// ReportKind says why the kernel hands over a frame that the loop did not ask for.
type ReportKind uint32

// The kinds.
const (
	verdictReport ReportKind = iota
	// Departed is a frame that a host's kernel sent onto a shaped link, where it has yet to wait its turn.
	Departed
	// The next kind is such a frame at the end of the unshaped links. It has met the faults of the last of them.
	_
	// Captured is a copy of a frame that reached or left a node over an unshaped link.
	Captured
)

type record struct {
	kind     ReportKind
	sequence uint32
	now      int64
	verdict  Verdict
}
