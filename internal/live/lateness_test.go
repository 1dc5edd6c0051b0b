package live

import (
	"strings"
	"testing"
	"time"

	"github.com/rocelab/rocelab/units"
)

func TestQuantilesAreWithinASixteenthAndNeverLow(t *testing.T) {
	for _, unit := range []time.Duration{1, time.Microsecond, 7 * time.Second} {
		var h histogram
		for i := range 1000 {
			h.add(time.Duration(i+1) * unit)
		}
		got := h.summary()
		if got.P50 < 500*unit || got.P50 > 532*unit || got.P99 < 990*unit || got.P99 > got.Max || got.Max != 1000*unit || got.Frames != 1000 {
			t.Errorf("1 to 1000 times %v: %+v", unit, got)
		}
	}
}

func TestOnlyLastingLatenessIsOverload(t *testing.T) {
	d := timedDatapath{clock: &clock{scale: 1}}
	// Every 250th frame is on time, as when the process is often pushed aside but catches up.
	for i := range units.Time(2000) {
		d.note(i*units.Millisecond, time.Duration(i%250)*time.Millisecond)
	}
	if warning := d.warning(); warning != "" {
		t.Errorf("after short streaks: %s", warning)
	}
	for i := range units.Time(400) {
		d.note((2000+i)*units.Millisecond, 50*time.Millisecond)
	}
	if warning := d.warning(); !strings.Contains(warning, "keep up") || !strings.Contains(warning, "--time-scale") {
		t.Errorf("after a long streak: %q", warning)
	}
}

func TestADeadlineIsNeverEarly(t *testing.T) {
	for _, scale := range []float64{1, 3, 1e4} {
		c := clock{origin: time.Hour, scale: scale}
		for _, due := range []units.Time{0, 1, 999, units.Millisecond + 1, 1000*units.Second + 7} {
			if at := c.at(c.deadline(due)); at < due || at > due+3*units.Nanosecond {
				t.Errorf("scale %v: the timer for %v fires at %v", scale, due, at)
			}
		}
	}
}
