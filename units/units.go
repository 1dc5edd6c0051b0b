// Package units holds the quantities that every part of rocelab shares: time, rate, size and probability.
package units

import (
	"math"
	"math/bits"
)

// Time is an instant or a duration, in picoseconds.
type Time int64

// Common durations.
const (
	Picosecond  Time = 1
	Nanosecond       = 1000 * Picosecond
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond

	// LongestRun is 46 days, which ends a run well before picoseconds overflow.
	LongestRun = 4_000_000 * Second
	// Never is later than every deadline.
	Never Time = math.MaxInt64
)

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Nanoseconds returns t in nanoseconds, with its fraction.
func (t Time) Nanoseconds() float64 { return float64(t) / float64(Nanosecond) }

// Rate is a speed in bits a second.
type Rate int64

// Common rates.
const (
	Kbps Rate = 1000
	Mbps      = 1000 * Kbps
	Gbps      = 1000 * Mbps
)

const bitPicosPerByteSecond = 8 * uint64(Second)

// TimeFor returns how long n bytes take at rate r, rounded up. It is Never if that overflows or r is zero.
func (r Rate) TimeFor(n Bytes) Time {
	hi, lo := bits.Mul64(uint64(n), bitPicosPerByteSecond)
	if hi >= uint64(r) {
		return Never
	}
	quotient, remainder := bits.Div64(hi, lo, uint64(r))
	if quotient >= math.MaxInt64 {
		return Never
	}
	if remainder > 0 {
		quotient++
	}
	return Time(quotient)
}

// BytesIn returns how many whole bytes pass in t at rate r.
func (r Rate) BytesIn(t Time) Bytes {
	hi, lo := bits.Mul64(uint64(r), uint64(t))
	if hi >= bitPicosPerByteSecond/2 {
		return math.MaxInt64
	}
	quotient, _ := bits.Div64(hi, lo, bitPicosPerByteSecond)
	return Bytes(quotient)
}

// Bytes is a size.
type Bytes int64

// Common sizes.
const (
	KB  Bytes = 1000
	MB        = 1000 * KB
	GB        = 1000 * MB
	KiB Bytes = 1024
	MiB       = 1024 * KiB
	GiB       = 1024 * MiB
)

// Per returns the rate at which n bytes pass in t. It is zero when t is.
func (n Bytes) Per(t Time) Rate {
	if t <= 0 {
		return 0
	}
	return Rate(math.Round(8 * float64(n) / t.Seconds()))
}

// Fraction is a probability or a share, from 0 to 1.
type Fraction float64
