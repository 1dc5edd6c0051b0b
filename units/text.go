package units

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// The exponent is short so that no input makes a huge number.
var quantityPattern = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([^\d\s.,+-]*)$`)

var spelling = strings.NewReplacer("µ", "u", "μ", "u", "\u00a0", " ", "\u202f", " ", "_", "")

// split separates a non-negative number, read exactly, from its unit.
func split(text, what, example string) (*big.Rat, string, error) {
	parts := quantityPattern.FindStringSubmatch(strings.TrimSpace(spelling.Replace(text)))
	if parts == nil || len(parts[1]) > 64 {
		if strings.Contains(text, ",") {
			return nil, "", fmt.Errorf("%q has a comma, which could be a decimal mark or a separator; write it like %s", text, example)
		}
		return nil, "", fmt.Errorf("%q is not %s; write it like %s", text, what, example)
	}
	number, _ := new(big.Rat).SetString(parts[1])
	if number.Sign() < 0 {
		return nil, "", fmt.Errorf("%q is negative", text)
	}
	return number, parts[2], nil
}

// scaled multiplies and rounds to the nearest whole number, refusing what would vanish or pass the limit.
func scaled(text string, number *big.Rat, factor, limit int64, limitText fmt.Stringer) (int64, error) {
	value := new(big.Rat).Mul(number, big.NewRat(factor, 1))
	value.Add(value, big.NewRat(1, 2))
	whole := new(big.Int).Quo(value.Num(), value.Denom())
	switch {
	case !whole.IsInt64() || whole.Int64() > limit:
		return 0, fmt.Errorf("%q is above the limit of %v", text, limitText)
	case whole.Sign() == 0 && number.Sign() != 0:
		return 0, fmt.Errorf("%q is too small to tell from zero", text)
	}
	return whole.Int64(), nil
}

// The limits leave room to add many such values without overflow.
const (
	maxTime  = 100_000 * Second
	maxRate  = 100_000 * Gbps
	maxBytes = 1_000_000 * GB
)

var timeUnits = map[string]Time{
	"ps": Picosecond, "ns": Nanosecond, "nsec": Nanosecond, "us": Microsecond, "usec": Microsecond,
	"ms": Millisecond, "msec": Millisecond, "s": Second, "sec": Second, "min": 60 * Second, "h": 3600 * Second,
}

// ParseTime reads a duration such as 1us, 0.001 ms or 250µs. Only zero may go without a unit.
func ParseTime(text string) (Time, error) {
	number, unit, err := split(text, "a time", "1us or 2.5ms")
	if err != nil || (unit == "" && number.Sign() == 0) {
		return 0, err
	}
	factor, known := timeUnits[strings.ToLower(unit)]
	if !known {
		return 0, fmt.Errorf("%q needs a unit of time: ps, ns, us, ms or s", text)
	}
	value, err := scaled(text, number, int64(factor), int64(maxTime), maxTime)
	return Time(value), err
}

var decimalPrefixes = map[string]int64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}

// ParseRate reads a rate such as 100Gbps, 100G or 100 Gb/s. A bare number is bits a second.
func ParseRate(text string) (Rate, error) {
	number, unit, err := split(text, "a rate", "100Gbps or 50Mb/s")
	if err != nil {
		return 0, err
	}
	// All capitals is only a change of case, but "GBps" and "GB/s" mean bytes to most readers.
	if strings.HasSuffix(unit, "Bps") || strings.HasSuffix(unit, "B/s") {
		return 0, fmt.Errorf("%q could mean bytes or bits a second; give bits, like 100Gbps", text)
	}
	prefix := strings.ToLower(unit)
	for _, suffix := range []string{"bit/s", "bits/s", "bps", "b/s", "bit", "be"} {
		if rest, found := strings.CutSuffix(prefix, suffix); found {
			prefix = rest
			break
		}
	}
	factor, known := decimalPrefixes[prefix]
	if !known {
		return 0, fmt.Errorf("%q needs a unit of rate: bps, Kbps, Mbps or Gbps", text)
	}
	value, err := scaled(text, number, factor, int64(maxRate), maxRate)
	return Rate(value), err
}

var binaryPrefixes = map[string]int64{"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}

// ParseBytes reads a size such as 1500, 64KB or 9 MiB. KB is 1000 bytes and KiB 1024.
func ParseBytes(text string) (Bytes, error) {
	number, unit, err := split(text, "a size", "1500B, 64KB or 9MiB")
	if err != nil {
		return 0, err
	}
	if len(unit) > 1 && strings.HasSuffix(unit, "b") && unit != strings.ToLower(unit) {
		return 0, fmt.Errorf("%q could mean bits or bytes; give bytes, like 64KB", text)
	}
	prefix := strings.ToLower(unit)
	for _, suffix := range []string{"bytes", "byte", "b"} {
		prefix = strings.TrimSuffix(prefix, suffix)
	}
	factor := decimalPrefixes[prefix] + binaryPrefixes[prefix]
	if factor == 0 {
		return 0, fmt.Errorf("%q needs a unit of size: B, KB, MB, GB, KiB, MiB or GiB", text)
	}
	if factor == 1 && !number.IsInt() {
		return 0, fmt.Errorf("%q is not a whole number of bytes", text)
	}
	value, err := scaled(text, number, factor, int64(maxBytes), maxBytes)
	return Bytes(value), err
}

// ParseFraction reads a share such as 0.1%, or 0.001.
func ParseFraction(text string) (Fraction, error) {
	number, unit, err := split(text, "a share", "0.1% or 0.001")
	if err != nil {
		return 0, err
	}
	switch unit {
	case "%":
		number.Quo(number, big.NewRat(100, 1))
	case "":
	default:
		return 0, fmt.Errorf("%q is not a share; write it like 0.1%% or 0.001", text)
	}
	value, _ := number.Float64()
	if value > 1 {
		if unit == "" {
			return 0, fmt.Errorf("%q is above 1; for per cent write %s%%", text, strings.TrimSpace(text))
		}
		return 0, fmt.Errorf("%q is above 100%%", text)
	}
	return Fraction(value), nil
}

// exactly writes value in the largest of the units, each 1000 times the one before, without losing a digit.
func exactly(value int64, names ...string) string {
	if value < 0 && value != math.MinInt64 {
		return "-" + exactly(-value, names...)
	}
	step, size := 0, int64(1)
	for step+1 < len(names) && value/size >= 1000 {
		step, size = step+1, size*1000
	}
	fraction := strings.TrimRight(fmt.Sprintf("%0*d", 3*step, value%size), "0")
	if fraction != "" {
		fraction = "." + fraction
	}
	return strconv.FormatInt(value/size, 10) + fraction + names[step]
}

// String returns text that ParseTime reads back exactly.
func (t Time) String() string {
	switch t {
	case 0:
		return "0ns"
	case Never:
		return "never"
	}
	return exactly(int64(t), "ps", "ns", "us", "ms", "s")
}

// String returns text that ParseRate reads back exactly.
func (r Rate) String() string { return exactly(int64(r), "bps", "Kbps", "Mbps", "Gbps") }

// String returns text that ParseBytes reads back exactly.
func (n Bytes) String() string {
	switch {
	case n%KB == 0:
		return exactly(int64(n), "B", "KB", "MB", "GB", "TB")
	case n%GiB == 0:
		return fmt.Sprintf("%dGiB", n/GiB)
	case n%MiB == 0:
		return fmt.Sprintf("%dMiB", n/MiB)
	case n%KiB == 0:
		return fmt.Sprintf("%dKiB", n/KiB)
	}
	return fmt.Sprintf("%dB", int64(n))
}

// String returns text that ParseFraction reads back exactly.
func (f Fraction) String() string {
	percent := strconv.FormatFloat(float64(f)*100, 'g', 12, 64) + "%"
	if back, err := ParseFraction(percent); err == nil && back == f {
		return percent
	}
	return strconv.FormatFloat(float64(f), 'g', -1, 64)
}
