package units

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, %v; want an error with %q", text, got, err, cause)
		}
	}
}

func TestParseTime(t *testing.T) {
	checkParser(t, ParseTime, map[string]Time{
		"1us": 1_000_000, "1000ns": 1_000_000, "0.001ms": 1_000_000, "1 µs": 1_000_000, "1μs": 1_000_000, "1US": 1_000_000,
		"1e-6s": 1_000_000, " 1\u00a0us ": 1_000_000, "0": 0, "83.84ns": 83_840, "2.000000001s": 2_000_000_001_000, "1min": 60 * Second,
	}, map[string]string{
		"5": "needs a unit", "-1us": "negative", "NaN": "not a time", "Inf": "not a time", "": "not a time", "1,5ms": "comma",
		"1e999s": "above the limit", "0.1ps": "too small", "1 parsec": "needs a unit", "1ms2us": "not a time",
	})
}

func TestParseRate(t *testing.T) {
	checkParser(t, ParseRate, map[string]Rate{
		"100Gbps": 100e9, "100G": 100e9, "100 Gb/s": 100e9, "100gbps": 100e9, "100GBPS": 100e9, "100GbE": 100e9, "100 Gbit/s": 100e9,
		"25000000000": 25e9, "25000000000.0": 25e9, "50Mb/s": 50e6, "2.5Gbps": 2.5e9,
	}, map[string]string{
		"100GB/s": "bytes or bits", "100GBps": "bytes or bits", "-1G": "negative", "1e30": "above the limit", "fast": "not a rate", "1Gib": "needs a unit",
	})
}

func TestParseBytes(t *testing.T) {
	checkParser(t, ParseBytes, map[string]Bytes{
		"1500": 1500, "64KB": 64_000, "64kb": 64_000, "8KiB": 8192, "9 MiB": 9_437_184, "1.5MB": 1_500_000, "1e6": 1_000_000,
		"5_000_000_000": 5_000_000_000, "1TB": 1e12, "12 bytes": 12,
	}, map[string]string{
		"1.5": "whole number", "1Mb": "bits or bytes", "1,000": "comma", "-1": "negative", "99999999999999999999": "above the limit", "1XB": "needs a unit",
	})
}

func TestParseFraction(t *testing.T) {
	checkParser(t, ParseFraction,
		map[string]Fraction{"0.1%": 0.001, "0.001": 0.001, "1e-3": 0.001, "100 %": 1, "0": 0},
		map[string]string{"30": "write 30%", "101%": "above 100%", "-1%": "negative", "nan": "not a share", "1ms": "not a share"})
}

func TestText(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"8.32us": 8320 * Nanosecond, "0ns": Time(0), "never": Never, "100Gbps": 100 * Gbps, "2.5Mbps": 2500 * Kbps,
		"9MiB": 9 * MiB, "104KB": 104 * KB, "1001B": Bytes(1001), "0.1%": Fraction(0.001), "7%": Fraction(0.07),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

type quantity interface {
	comparable
	fmt.Stringer
}

func readsBack[T quantity](t interface{ Fatalf(string, ...any) }, parse func(string) (T, error), value T) {
	if back, err := parse(value.String()); back != value || err != nil {
		t.Fatalf("%s read back as %v, %v", value, back, err)
	}
}

func TestTextReadsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		readsBack(t, ParseTime, Time(rapid.Int64Range(0, int64(maxTime)).Draw(t, "time")))
		readsBack(t, ParseRate, Rate(rapid.Int64Range(0, int64(maxRate)).Draw(t, "rate")))
		readsBack(t, ParseBytes, Bytes(rapid.Int64Range(0, int64(maxBytes)).Draw(t, "size")))
		readsBack(t, ParseFraction, Fraction(rapid.Float64Range(0, 1).Draw(t, "share")))
	})
}

func fuzzParser[T quantity](t *testing.T, parse func(string) (T, error), text string) {
	t.Helper()
	if value, err := parse(text); err == nil {
		readsBack(t, parse, value)
	}
}

// Whatever is accepted is in range, since its own text must be accepted too.
func FuzzParse(f *testing.F) {
	for _, text := range []string{"1us", "100 Gb/s", "9MiB", "0.1%", "1e-300", ".5e3µs", "-0", "1e-400%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzParser(t, ParseTime, text)
		fuzzParser(t, ParseRate, text)
		fuzzParser(t, ParseBytes, text)
		fuzzParser(t, ParseFraction, text)
	})
}
