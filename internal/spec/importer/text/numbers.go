package text

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/rocelab/rocelab/units"
)

// IsNumber reports whether the field starts like a number. It may have a unit, or be malformed further on.
func (f Field) IsNumber() bool {
	if f.Text != "" && isDigit(f.Text[0]) {
		return true
	}
	digits := strings.TrimPrefix(strings.TrimLeft(f.Text, "+-−"), ".")
	return digits != "" && isDigit(digits[0])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (f Field) isBareNumber() bool {
	return f.IsNumber() && strings.Trim(f.Text, "0123456789+-.,eE_") == "" && !strings.ContainsAny(f.Text[len(f.Text)-1:], "eE")
}

// HasUnit reports whether a number is followed by anything.
func (f Field) HasUnit() bool { return f.IsNumber() && !f.isBareNumber() }

// Number reads a finite number that is not negative. As in the methods below, what names it in an error.
func (f Field) Number(what string) (float64, error) {
	number, err := strconv.ParseFloat(f.Text, 64)
	switch {
	case strings.Contains(f.Text, ","):
		return 0, f.Errorf("%s: %s has a comma, which could be a decimal mark or a separator; write it like 1500 or 2.5", what, f.Quoted())
	case err != nil || !f.isBareNumber():
		return 0, f.Errorf("%s: %s is not a finite number", what, f.Quoted())
	case number < 0:
		return 0, f.Errorf("%s: %s is negative", what, f.Quoted())
	}
	return number, nil
}

// Count reads a whole number from 0 to limit. Scripts and spreadsheets also write one as 3.0 or 1e+06.
func (f Field) Count(what string, limit int) (int, error) {
	if count, err := strconv.Atoi(f.Text); err == nil && 0 <= count && count <= limit {
		return count, nil
	}
	number, err := f.Number(what)
	switch {
	case err != nil:
		return 0, err
	case number != math.Trunc(number):
		return 0, f.Errorf("%s: %s is not a whole number", what, f.Quoted())
	case number > float64(limit):
		return 0, f.Errorf("%s: %s is above the limit of %d", what, f.Quoted(), limit)
	}
	return int(number), nil
}

// Time reads a time exactly. A bare number has the given unit, such as "s"; with none it is refused.
func (f Field) Time(what, unit string) (units.Time, error) {
	if t, plain := plainTime(f.Text, unit); plain {
		return t, nil
	}
	return quantity(f, what, unit, units.ParseTime)
}

// decimalsOf gives the digits after the point that reach a picosecond.
var decimalsOf = map[string]int{"ns": 3, "us": 6, "ms": 9, "s": 12}

// plainTime reads times like 2.000000027 without big numbers, since a list may have millions.
func plainTime(text, unit string) (units.Time, bool) {
	const mostDigits = 17 // below the longest time that can be written
	decimals, known := decimalsOf[unit]
	whole, fraction, _ := strings.Cut(text, ".")
	if !known || whole == "" || len(fraction) > decimals || len(whole)+decimals > mostDigits {
		return 0, false
	}
	var t units.Time
	for _, digits := range []string{whole, fraction, "000000000000"[:decimals-len(fraction)]} {
		for i := range len(digits) {
			if !isDigit(digits[i]) {
				return 0, false
			}
			t = 10*t + units.Time(digits[i]-'0')
		}
	}
	return t, true
}

// Bytes reads a size. A bare number has the given unit, or else is bytes.
func (f Field) Bytes(what, unit string) (units.Bytes, error) {
	// Lists of millions of flows are mostly this.
	if size, err := strconv.ParseUint(f.Text, 10, 48); err == nil && unit == "" {
		return units.Bytes(size), nil
	}
	return quantity(f, what, unit, units.ParseBytes)
}

// Rate reads a rate above zero. A bare number has the given unit, or else is bits a second.
func (f Field) Rate(what, unit string) (units.Rate, error) {
	rate, err := quantity(f, what, unit, units.ParseRate)
	if err == nil && rate == 0 {
		return 0, f.Errorf("%s is zero", what)
	}
	return rate, err
}

// Fraction reads a share such as 0.001 or 0.1%.
func (f Field) Fraction(what string) (units.Fraction, error) {
	return quantity(f, what, "", units.ParseFraction)
}

func quantity[T any](f Field, what, unit string, parse func(string) (T, error)) (T, error) {
	const longest = 100
	var value T
	if len(f.Text) > longest {
		return value, f.Errorf("%s: %s is too long for a number", what, f.Quoted())
	}
	if strings.ContainsRune(f.Text, unicode.ReplacementChar) {
		return value, f.Errorf("%s: %s cannot be read", what, f.Quoted())
	}
	if !f.isBareNumber() {
		unit = ""
	}
	value, err := parse(f.Text + unit)
	if err != nil {
		return value, f.Errorf("%s: %w", what, err)
	}
	return value, nil
}
