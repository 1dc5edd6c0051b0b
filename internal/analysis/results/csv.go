package results

import (
	"io"
	"strconv"
	"strings"
)

// formulaStarts are the first characters that make a spreadsheet compute a cell, and the mark that stops it.
const formulaStarts = "=+-@\t\r'"

// Inert returns text that a spreadsheet shows and does not compute, by an apostrophe in front where one is needed.
func Inert(text string) string {
	if text != "" && strings.IndexByte(formulaStarts, text[0]) >= 0 {
		return "'" + text
	}
	return text
}

// line builds one line of a table without allocating. Each cell is followed by the separator.
type line struct {
	text      []byte
	separator byte
}

func newCSVLine() *line { return &line{separator: ','} }

func (l *line) word(word string) *line {
	l.text = append(append(l.text, word...), l.separator)
	return l
}

func (l *line) whole(value int64) *line {
	l.text = append(strconv.AppendInt(l.text, value, 10), l.separator)
	return l
}

// wholeIf leaves the cell empty unless the value is known.
func (l *line) wholeIf(known bool, value int64) *line {
	if known {
		return l.whole(value)
	}
	return l.word("")
}

// decimal writes the value with at most six decimals, and nothing if it is not finite.
func (l *line) decimal(value Number) *line {
	const million, largest = 1_000_000, 1e12
	switch {
	case !value.Finite():
		return l.word("")
	case value < 0 || value > largest:
		return l.word(value.String())
	}
	scaled := int64(value*million + 0.5)
	l.text = strconv.AppendInt(l.text, scaled/million, 10)
	if fraction := scaled % million; fraction != 0 {
		point := len(l.text)
		l.text = strconv.AppendInt(l.text, million+fraction, 10)
		l.text[point] = '.'
		for l.text[len(l.text)-1] == '0' {
			l.text = l.text[:len(l.text)-1]
		}
	}
	return l.word("")
}

// end writes the line. Errors stay with the buffered writer that Folder.Write provides.
func (l *line) end(out io.Writer) {
	l.text[len(l.text)-1] = '\n'
	_, _ = out.Write(l.text)
	l.text = l.text[:0]
}

// nameCell returns a name from a user's file as a CSV cell.
func nameCell(name string) string {
	if name = Inert(name); strings.ContainsAny(name, ",;\"\r\n\t") {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}
