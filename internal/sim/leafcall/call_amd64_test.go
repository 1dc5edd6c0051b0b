//go:build !race && !asan && !msan

package leafcall

import (
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"unsafe"

	"github.com/rocelab/rocelab/internal/sim/leafcall/probe"
)

const remedy = "This Go breaks what Call assumes. Leave it out of call_amd64.go's build constraint, so that it calls through cgo"

// Call assumes what Go does not promise: that its prologue makes room for the whole frame, that nothing moves or
// writes to that frame while C runs, that signals may find C on a goroutine's stack, and that Go restores its own
// registers afterwards. Each goroutine here starts with a small stack, beside the others'.
func TestTheRuntimeLeavesTheCFunctionAlone(t *testing.T) {
	// A broken assumption may also end in a crash, and -v then shows this.
	t.Log("If this test crashes: " + remedy)
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	results := make([]probe.Results, 64)
	for round := range 8 {
		var callers sync.WaitGroup
		for i := range results {
			callers.Go(func() { callAtDepth(t, i, &results[i], uint64(round<<16|i)<<32) })
		}
		// Both stop every goroutine, by a signal if need be, and the first shrinks stacks.
		runtime.GC()
		runtime.Stack(make([]byte, 1<<10), true)
		callers.Wait()
	}
}

// callAtDepth calls from ever less room above the stack's end, and sees that the frames above keep their contents.
func callAtDepth(t *testing.T, depth int, results *probe.Results, pattern uint64) {
	var frame [64]uint64
	fill(&frame, pattern)
	if depth > 0 {
		callAtDepth(t, depth-1, results, pattern)
	} else {
		callAndCheck(t, results, pattern)
	}
	for _, word := range &frame {
		if word != pattern {
			t.Errorf("a caller's frame has %#x for %#x. %s", word, pattern, remedy)
			return
		}
	}
}

func callAndCheck(t *testing.T, results *probe.Results, pattern uint64) {
	const ownUse, rounds = 256, 30
	for range 4 {
		if got := Call(probe.Address, uintptr(unsafe.Pointer(results)), Stack-ownUse, uintptr(pattern), rounds); got != uintptr(^pattern) {
			t.Errorf("Call returned %#x for %#x. %s", got, ^pattern, remedy)
		}
		got := takeAndClear(results)
		if want := (probe.Results{Pattern: pattern}); got != want {
			t.Errorf("the C function found %+v, want %+v. %s", got, want, remedy)
		}
		if *results != (probe.Results{}) {
			t.Errorf("Go's zero register holds %+v. %s", *results, remedy)
		}
		runtime.Gosched()
	}
}

//go:noinline
func fill(frame *[64]uint64, pattern uint64) {
	for i := range frame {
		frame[i] = pattern
	}
}

//go:noinline
func takeAndClear(results *probe.Results) probe.Results {
	got := *results
	*results = probe.Results{}
	return got
}
