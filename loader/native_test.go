package loader

import (
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
)

// The pipeline runs on a goroutine's own stack, where the runtime's signals find code that it does not know.
func TestNativeHopsBearSignalsAndMovingStacks(t *testing.T) {
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	rigs := []rig{openRig(t, Native, testPlan()), openRig(t, Native, testPlan())}
	for range 20 {
		var hoppers sync.WaitGroup
		for _, r := range rigs {
			hoppers.Go(func() {
				frame := data()
				for range 100_000 {
					if verdict, err := r.Hop(fromS0, frame); err != nil || verdict.Action != pipeline.Forward || verdict.Port != toH1 {
						t.Errorf("got %+v, %v", verdict, err)
						return
					}
				}
			})
		}
		runtime.GC()
		hoppers.Wait()
	}
}
