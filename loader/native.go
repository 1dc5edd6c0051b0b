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

#define POLICY_NAME(name) #name " "
static const char *policy_names(void) { return PATH_POLICIES(POLICY_NAME); }
*/
import "C"

import (
	"strings"
	"unsafe"

	_ "github.com/rocelab/rocelab/bpf" // its embedded source makes a changed header rebuild this package
)

// minBuffer is the least capacity of a frame given to Hop, since the pipeline reads a fixed window.
const minBuffer = C.HEADER_WINDOW

// MaxPortFaults is the most faults that can act on one link direction.
const MaxPortFaults = C.MAX_PORT_FAULTS

const (
	arenaSlack     = C.ARENA_SLACK
	routeCountBits = C.ROUTE_COUNT_BITS
	lossWays       = C.LOSS_WAYS
	lossEntrySize  = C.sizeof_struct_loss_entry
)

// Each of these fails to compile if a Go structure and its C original differ in size.
var (
	_ [C.sizeof_struct_lab]byte     = [unsafe.Sizeof(labState{})]byte{}
	_ [C.sizeof_struct_node]byte    = [unsafe.Sizeof(NodeState{})]byte{}
	_ [C.sizeof_struct_port]byte    = [unsafe.Sizeof(PortState{})]byte{}
	_ [C.sizeof_struct_fault]byte   = [unsafe.Sizeof(Fault{})]byte{}
	_ [C.sizeof_struct_verdict]byte = [unsafe.Sizeof(Verdict{})]byte{}

	_ [C.sizeof_struct_crossing]byte = [unsafe.Sizeof(crossing{})]byte{}
	_ [C.sizeof_struct_wire]byte     = [unsafe.Sizeof(Wire{})]byte{}
	_ [C.sizeof_struct_record]byte   = [unsafe.Sizeof(record{})]byte{}
)

func policyNames() []string { return strings.Fields(C.GoString(C.policy_names())) }

// native calls the pipeline in process.
type native struct {
	state *State
	// Holding the frame here keeps it on the heap, where it cannot move while C has its address.
	frame   *byte
	verdict Verdict
}

func openNative(l *layout) (*native, error) {
	words := make([]uint64, l.size()/8)
	return &native{state: l.build(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), l.size()))}, nil
}

func (n *native) State() *State { return n.state }

func (n *native) Hop(port int32, frame []byte) (*Verdict, error) {
	n.frame = &frame[:minBuffer][0]
	C.run_pipeline(address(n.state.lab), C.u32(n.state.mask), C.u32(port), address(n.frame), C.u32(len(frame)), address(&n.verdict))
	return &n.verdict, nil
}

func address[T any](p *T) C.u64 { return C.u64(uintptr(unsafe.Pointer(p))) }

func (n *native) Close() error { return nil }
