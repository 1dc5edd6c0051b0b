package loader

/*
#cgo CFLAGS: -O2 -Wall -fno-strict-aliasing -fno-stack-protector -Wframe-larger-than=4096 -I${SRCDIR}/../bpf

#include <stdint.h>
#include <string.h>

#include "pipeline.h"

struct lane {
	struct packet packet;
	struct hop hop;
};

// The pointers come as integers, which spares each call cgo's check for nested Go pointers.
static void run_pipeline(uintptr_t lane, uintptr_t port, uintptr_t frame, uintptr_t length)
{
	struct packet *p = &((struct lane *)lane)->packet;
	const struct hop *hop = &((struct lane *)lane)->hop;
	memcpy(p->header, (void *)frame, HEADER_WINDOW);
	p->now = hop->now;
	p->in_port = port;
	p->charge = hop->charge;
	p->faults_done = hop->faults_done;
	p->verdict = (struct verdict){.length = length + hop->omitted};
	pipeline(p);
	if (p->verdict.flags & VERDICT_REWRITTEN)
		memcpy((void *)frame, p->header, HEADER_WINDOW);
}

static uintptr_t pipeline_address(void)
{
	return (uintptr_t)run_pipeline;
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	_ "github.com/rocelab/rocelab/bpf" // its embedded source makes a changed header rebuild this package
	"github.com/rocelab/rocelab/internal/sim/leafcall"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

// minBuffer is the least capacity of a frame given to Hop, since the pipeline reads a fixed window.
const minBuffer = C.HEADER_WINDOW

// native calls the pipeline in process.
type native struct {
	state *pipeline.State
	// mapped is the arena, if this lane must unmap it.
	mapped []byte
	// Holding the frame here keeps it on the heap, where it cannot move while C has its address.
	frame *byte
	lane  C.struct_lane
	_     [64]byte // the next lane is another thread's
}

var pipelineAddress = uintptr(C.pipeline_address())

// Most of a large arena is tables that a run never touches. On Go's heap it would count in full, and let as much
// garbage gather. A small one stays there, where the race detector sees it.
const largeArena = 64 << 20

func openNative(l *pipeline.Layout) (pipeline.Datapath, error) {
	if l.Size() < largeArena {
		words := make([]uint64, l.Size()/8)
		return newNative(*l.Build(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), l.Size()))), nil
	}
	arena, err := unix.Mmap(-1, 0, l.Size(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, cannotRun(Native, fmt.Errorf("map %d MiB for the switches' tables: %w", l.Size()>>20, err))
	}
	n := newNative(*l.Build(arena))
	n.mapped = arena
	return n, nil
}

func newNative(state pipeline.State) *native {
	n := &native{state: &state}
	state.Hop = (*pipeline.Hop)(unsafe.Pointer(&n.lane.hop))
	n.lane.packet.arena, n.lane.packet.arena_mask = (*C.u8)(&state.Arena[0]), C.u32(state.Mask)
	return n
}

func (n *native) Lane(int) (pipeline.Datapath, error) { return newNative(*n.state), nil }

func (n *native) State() *pipeline.State { return n.state }

func (n *native) Hop(port int32, frame []byte) (*pipeline.Verdict, error) {
	n.frame = &frame[:minBuffer][0]
	lane, bytes := uintptr(unsafe.Pointer(&n.lane)), uintptr(unsafe.Pointer(n.frame))
	// BPF's rules keep the pipeline short, and its stack small.
	if leafcall.Available {
		leafcall.Call(pipelineAddress, lane, uintptr(port), bytes, uintptr(len(frame)))
	} else {
		C.run_pipeline(C.uintptr_t(lane), C.uintptr_t(port), C.uintptr_t(bytes), C.uintptr_t(len(frame)))
	}
	return (*pipeline.Verdict)(unsafe.Pointer(&n.lane.packet.verdict)), nil
}

func (n *native) Close() error {
	mapped := n.mapped
	if n.mapped = nil; mapped == nil {
		return nil
	}
	return unix.Munmap(mapped)
}
