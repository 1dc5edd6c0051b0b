package loader

import (
	"sync/atomic"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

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

// wire is what only the kernel sees of a link direction.
type wire struct {
	flags                uint64
	frames, bytes, marks int64
	sent, arrived        int64
	drops                [pipeline.DropReasons]int64
}

// verdictReport is the kind of the record that answers Hop.
const verdictReport pipeline.ReportKind = 0

type record struct {
	kind     pipeline.ReportKind
	sequence uint32
	now      int64
	verdict  pipeline.Verdict
}
