package loader

/*
#cgo CFLAGS: -O2 -Wall -fno-strict-aliasing -fno-stack-protector -I${SRCDIR}/../bpf
#cgo noescape run_pipeline
#cgo nocallback run_pipeline

#include <string.h>

#include "crossing.h"
#include "pipeline.h"

// The pointers come as integers, which spares each call cgo's check for nested Go pointers.
static void run_pipeline(u64 arena, u32 mask, u32 port, u64 frame, u32 length, u64 verdict)
{
	struct packet p;
	const struct hop *hop = (const struct hop *)arena;
	memcpy(p.header, (void *)frame, HEADER_WINDOW);
	p.arena = (u8 *)arena;
	p.arena_mask = mask;
	p.now = hop->now;
	p.entropy = 0;
	p.in_port = port;
	p.charge = hop->charge;
	p.hop_flags = hop->flags;
	p.verdict = (struct verdict){.length = length};
	pipeline(&p);
	if (p.verdict.flags & VERDICT_REWRITTEN)
		memcpy((void *)frame, p.header, HEADER_WINDOW);
	*(struct verdict *)verdict = p.verdict;
}
*/
import "C"

import (
	"unsafe"

	_ "github.com/rocelab/rocelab/bpf" // its embedded source makes a changed header rebuild this package
	"github.com/rocelab/rocelab/internal/pipeline"
)

// minBuffer is the least capacity of a frame given to Hop, since the pipeline reads a fixed window.
const minBuffer = C.HEADER_WINDOW

// Each of these fails to compile if a Go structure and its C original differ in size.
var (
	_ [C.sizeof_struct_crossing]byte = [unsafe.Sizeof(crossing{})]byte{}
	_ [C.sizeof_struct_wire]byte     = [unsafe.Sizeof(wire{})]byte{}
	_ [C.sizeof_struct_record]byte   = [unsafe.Sizeof(record{})]byte{}
)

// native calls the pipeline in process.
type native struct {
	state *pipeline.State
	// Holding the frame here keeps it on the heap, where it cannot move while C has its address.
	frame   *byte
	verdict pipeline.Verdict
}

func openNative(l *pipeline.Layout) (pipeline.Datapath, error) {
	words := make([]uint64, l.Size()/8)
	return &native{state: l.Build(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), l.Size()))}, nil
}

func (n *native) State() *pipeline.State { return n.state }

func (n *native) Hop(port int32, frame []byte) (*pipeline.Verdict, error) {
	n.frame = &frame[:minBuffer][0]
	C.run_pipeline(address(n.state.Hop), C.u32(n.state.Mask), C.u32(port), address(n.frame), C.u32(len(frame)), address(&n.verdict))
	return &n.verdict, nil
}

func address[T any](p *T) C.u64 { return C.u64(uintptr(unsafe.Pointer(p))) }

func (n *native) Close() error { return nil }
