package live

import (
	"fmt"
	"log"
	"math"
	"math/bits"
	"time"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/units"
)

// timedDatapath measures how late each frame is presented.
type timedDatapath struct {
	pipeline.Live
	clock *clock
	// all covers the lab's life, and recent the present workload.
	all, recent histogram

	// A streak is an unbroken series of late frames. A busy machine makes short ones, and overload long ones.
	streakStart  units.Time
	streakFrames int
	// overloadedAt is when a streak was last long, and behind how late its last frame was.
	overloadedAt time.Time
	behind       time.Duration
}

const (
	lateFrame                    = 2 * time.Millisecond
	longStreak, longStreakFrames = 300 * time.Millisecond, 100
)

func (d *timedDatapath) Hop(port int32, frame []byte) (*pipeline.Verdict, error) {
	now := d.clock.now()
	d.note(now, d.clock.wall(now-units.Time(d.State().Hop.Now)))
	return d.Live.Hop(port, frame)
}

func (d *timedDatapath) note(now units.Time, late time.Duration) {
	d.all.add(late)
	d.recent.add(late)
	if late < lateFrame {
		d.streakFrames = 0
		return
	}
	if d.streakFrames++; d.streakFrames == 1 {
		d.streakStart = now
	}
	if d.streakFrames >= longStreakFrames && d.clock.wall(now-d.streakStart) >= longStreak {
		fresh := time.Since(d.overloadedAt) > time.Minute
		if d.overloadedAt, d.behind = time.Now(), late; fresh {
			log.Print(d.warning())
		}
	}
}

const overloadAdvice = "lower the rates or the load, or bring the lab up with a greater --time-scale"

// warning is empty if the machine has always kept up.
func (d *timedDatapath) warning() string {
	switch ago := time.Since(d.overloadedAt); {
	case d.overloadedAt.IsZero():
		return ""
	case ago < time.Second:
		return fmt.Sprintf("the machine cannot keep up, so frames run %s late; %s", spanText(d.behind), overloadAdvice)
	default:
		return fmt.Sprintf("the machine could not keep up %v ago; %s", ago.Round(time.Second), overloadAdvice)
	}
}

// histogram counts durations in buckets that are a sixteenth as wide as their value.
type histogram struct {
	buckets [64 << mantissaBits]int64
	count   int64
	most    time.Duration
}

const mantissaBits = 4

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	shift := max(bits.Len64(uint64(d))-mantissaBits-1, 0)
	h.buckets[shift<<mantissaBits+int(d>>shift)]++
	h.count++
	h.most = max(h.most, d)
}

// quantile rounds up, so that lateness is never understated.
func (h *histogram) quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(h.count)))
	for i, count := range h.buckets {
		if rank -= count; rank <= 0 {
			shift := max(i>>mantissaBits-1, 0)
			return min(time.Duration(i-shift<<mantissaBits+1)<<shift-1, h.most)
		}
	}
	return h.most
}

func (h *histogram) summary() outcome.Lateness {
	return outcome.Lateness{Frames: h.count, P50: h.quantile(0.5), P99: h.quantile(0.99), Max: h.most}
}
