// Package memory ends work that does not fit in memory with an error, before Go's runtime or the kernel ends the process.
package memory

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/rocelab/rocelab/internal/base/exit"
)

const (
	megabyte = 1_000_000
	// small is what any command may take. Ending one that has less would free nothing worth having.
	small = 32 * megabyte
)

// heap is the memory of Go's runtime: what it uses, and what it has mapped and can use again.
type heap struct{ used, idle int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	idle := int64(samples[1].Value.Uint64() + samples[2].Value.Uint64())
	return heap{int64(samples[0].Value.Uint64()) - idle, idle}
}

// look returns the limit with the least to spare, and how much the process uses.
func look() (tightest limit, used int64) {
	h, root := readHeap(), os.DirFS("/")
	tightest.free = math.MaxInt64 / 2
	for _, l := range append(processLimits(root, h), sharedLimits(root, h)...) {
		if l.spare() < tightest.spare() {
			tightest = l
		}
	}
	return tightest, h.used
}

func shortage(l limit, need string) error {
	return exit.Lacking(fmt.Errorf("out of memory: %s, and %s; %s, or make the run smaller: "+
		"fewer hosts, fewer flows, or fewer that are open at once (an alltoall has the key parallel)", need, l.name, l.remedy))
}

func exhausted(l limit, used int64) error {
	return shortage(l, fmt.Sprintf("rocelab has taken %s and needs more", size(used)))
}

func size(bytes int64) string {
	if bytes < 1000*megabyte {
		return fmt.Sprintf("%d MB", bytes/megabyte)
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/(1000*megabyte))
}

// Require refuses work that is about to take so many bytes more, if they are not to be had. what names the work.
func Require(what string, bytes int64) error {
	if bytes < megabyte {
		return nil
	}
	if l, used := look(); bytes <= l.spare() || used+bytes < small {
		return nil
	}
	debug.FreeOSMemory()
	if l, _ := look(); bytes > l.spare() {
		return shortage(l, fmt.Sprintf("at least %s is needed for %s, but only %s can be had", size(bytes), what, size(max(0, l.spare()))))
	}
	return nil
}

// pause is how long so many bytes last at the fastest that a process fills fresh pages.
func pause(bytes int64) time.Duration {
	const bytesPerNanosecond = 4
	return min(max(time.Duration(bytes/bytesPerNanosecond), time.Millisecond), 100*time.Millisecond)
}

// Guard returns a function that fails once memory is nearly used up. Work calls it between its steps, from one
// goroutine. Most calls only read the clock.
func Guard() func() error {
	var next time.Time
	return func() error {
		if time.Until(next) > 0 {
			return nil
		}
		l, used := look()
		if l.spare() < 0 && used >= small {
			debug.FreeOSMemory()
			// With less gained than this, the work would do little but collect garbage.
			if l, used = look(); l.spare() < used/16 {
				return exhausted(l, used)
			}
		}
		next = time.Now().Add(pause(l.spare()))
		return nil
	}
}

// Watch is for a whole process, and covers the work that calls no Guard. It has the garbage collector keep within
// the limits, and returns only when they are so near that the process must end at once. A Guard fails earlier.
func Watch() error {
	usersLimit := debug.SetMemoryLimit(-1)
	for {
		l, used := look()
		left := l.free - l.margin/2
		if left < 0 && used >= small {
			return exhausted(l, used)
		}
		debug.SetMemoryLimit(min(usersLimit, max(small, used+l.spare())))
		time.Sleep(pause(left))
	}
}
