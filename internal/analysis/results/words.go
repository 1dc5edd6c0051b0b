package results

import (
	"math"
	"strconv"
	"strings"
)

// Rounded gives a number to three figures, or to its last whole digit, with commas between thousands.
func Rounded(n Number) string {
	switch magnitude := math.Abs(float64(n)); {
	case !n.Known():
		return "-"
	case !n.Finite():
		return "inf"
	case magnitude >= 99.95 || magnitude == 0:
		return grouped(int64(math.Round(float64(n))))
	default:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(magnitude, 'e', 2, 64), 64)
		return strconv.FormatFloat(float64(n), 'f', 2-int(math.Floor(math.Log10(rounded))), 64)
	}
}

// Duration gives a time in nanoseconds to three figures, in the unit that suits it.
func Duration(ns Number) string { return scaled(ns, "ns", "us", "ms", "s") }

// Size gives a number of bytes to three figures, in the decimal unit that suits it.
func Size(bytes int64) string { return scaled(Number(bytes), "B", "KB", "MB", "GB", "TB") }

// Bandwidth gives a rate in Gb/s to three figures, in the unit that suits it.
func Bandwidth(gbps Number) string { return scaled(gbps*1e9, "b/s", "Kb/s", "Mb/s", "Gb/s", "Tb/s") }

func scaled(n Number, units ...string) string {
	if !n.Finite() {
		return Rounded(n)
	}
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	return strings.TrimSuffix(strings.TrimSuffix(Rounded(n), ".00"), ".0") + " " + units[0]
}

func percent(share Number) string { return Rounded(100*share) + "%" }

func grouped[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a number of things, as "1 flow" or "1,200 flows".
func Count[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return grouped(n) + " " + noun
}
