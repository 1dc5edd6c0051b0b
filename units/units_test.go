package units

import (
	"math"
	"testing"
)

func TestArithmetic(t *testing.T) {
	slow := Scale{Rate: 100 * Mbps, RTT: 8320 * Microsecond}
	for _, c := range []struct {
		name      string
		got, want int64
	}{
		{"a frame at 100 Gb/s", int64((100 * Gbps).TimeFor(1048)), 83_840},
		{"time is rounded up", int64((3 * Gbps).TimeFor(1)), 2667},
		{"10 TB does not overflow", int64((100 * Gbps).TimeFor(10_000 * GB)), int64(800 * Second)},
		{"too long a time is never", int64(Kbps.TimeFor(10_000 * GB)), int64(Never)},
		{"no rate is never", int64(Rate(0).TimeFor(1)), int64(Never)},
		{"a BDP", int64((100 * Gbps).BytesIn(8320 * Nanosecond)), 104_000},
		{"bytes saturate", int64(maxRate.BytesIn(Never)), math.MaxInt64},
		{"a rate", int64(MB.Per(80 * Microsecond)), 100e9},
		{"a rate over no time", int64(MB.Per(0)), 0},
		{"a period on a slow fabric", int64(slow.FitTime(4 * Microsecond)), int64(4 * Millisecond)},
		{"a step on a slow fabric", int64(slow.FitRate(40 * Mbps)), 40_000},
		{"a queue at the same BDP", int64(slow.FitBytes(100 * KB)), 100_000},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, c.got, c.want)
		}
	}
}
