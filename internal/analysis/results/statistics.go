package results

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Number is a figure that may be infinite, or unknown (NaN). JSON has them as "inf" and null.
type Number float64

func unknown() Number  { return Number(math.NaN()) }
func infinite() Number { return Number(math.Inf(1)) }

// Known reports whether there was anything to measure.
func (n Number) Known() bool { return !math.IsNaN(float64(n)) }

// Finite reports whether the number is known and not infinite.
func (n Number) Finite() bool { return n.Known() && !math.IsInf(float64(n), 0) }

// String returns the number in full, as CSV files have it: "inf" if infinite and "" if unknown.
func (n Number) String() string {
	switch {
	case !n.Known():
		return ""
	case !n.Finite():
		return "inf"
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// MarshalJSON writes a number, "inf" or null.
func (n Number) MarshalJSON() ([]byte, error) {
	switch {
	case !n.Known():
		return []byte("null"), nil
	case !n.Finite():
		return []byte(`"inf"`), nil
	}
	return []byte(n.String()), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (n *Number) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "null":
		*n = unknown()
	case `"inf"`:
		*n = infinite()
	default:
		value, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			return fmt.Errorf("%.40s is not a number", text)
		}
		*n = Number(value)
	}
	return nil
}

// ratio is unknown if the divisor is not positive.
func ratio[A, B ~int64 | ~int | ~float64](a A, b B) Number {
	if b > 0 {
		return Number(float64(a) / float64(b))
	}
	return unknown()
}

// Statistics describes a sample. With no values, all but Count are unknown.
type Statistics struct {
	Count int    `json:"count"`
	Mean  Number `json:"mean"`
	P50   Number `json:"p50"`
	P95   Number `json:"p95"`
	P99   Number `json:"p99"`
	P999  Number `json:"p999"`
	Max   Number `json:"max"`
	// LeftOut counts the failed and unfinished flows that the figures do not cover.
	LeftOut int `json:"left_out"`
}

// Describe sorts values in place and describes them, together with so many more that are infinite.
// The percentile p of n values is the one at index floor(n*p), counted from 0, as in HPCC's scripts.
// It is always a measured value, and never below what interpolation would give.
func Describe(values []float64, infinities int) Statistics {
	count := len(values) + infinities
	if count == 0 {
		return Statistics{0, unknown(), unknown(), unknown(), unknown(), unknown(), unknown(), 0}
	}
	slices.Sort(values)
	at := func(perMille int) Number {
		if index := min(count*perMille/1000, count-1); index < len(values) {
			return Number(values[index])
		}
		return infinite()
	}
	mean := infinite()
	if infinities == 0 {
		mean = meanOf(values)
	}
	return Statistics{count, mean, at(500), at(950), at(990), at(999), at(1000), 0}
}

func meanOf(values []float64) Number {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return ratio(sum, len(values))
}
