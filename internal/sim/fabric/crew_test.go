package fabric

import (
	"fmt"
	"runtime"
	"testing"
)

func TestACrewRunsEachShardOnceInEachWindow(t *testing.T) {
	const shards, windows = 13, 2000
	for _, threads := range []int{1, 2, 64} {
		var c crew
		var runs [shards]int
		c.hire(shards, threads, func(shard int) { runs[shard]++ })
		for window := 1; window <= windows; window++ {
			c.run(window%5 != 0)
			for shard, count := range runs {
				if count != window {
					t.Fatalf("%d threads: after %d windows, shard %d has run %d times", threads, window, shard, count)
				}
			}
		}
		if c.dismiss(); len(c.helpers) >= runtime.GOMAXPROCS(0) {
			t.Errorf("%d helpers on %d processors", len(c.helpers), runtime.GOMAXPROCS(0))
		}
	}
}

// BenchmarkBarrier times a window in which the shards have nothing to do but look for mail.
func BenchmarkBarrier(b *testing.B) {
	for _, shards := range []int{2, 8, 32, 128} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			f := &Fabric{}
			for index := range shards {
				f.shards = append(f.shards, &shard{
					calendar: newCalendar(1, 1, 1), index: index, outgoing: make([][]event, shards), mailed: make([][]event, shards),
				})
			}
			f.crew.hire(shards, shards, func(shard int) { f.runShard(f.shards[shard]) })
			defer f.crew.dismiss()
			for b.Loop() {
				f.busy = true
				f.runWindow(f.now+1, 1)
			}
		})
	}
}
