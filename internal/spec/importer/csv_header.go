package importer

import (
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/units"
)

type column int

const (
	columnSrc column = iota
	columnDst
	columnSize
	columnStart
	columnVerb
	columnPriority
	columnPort
	columnStatus
	columnCount
)

// columnTitles are in lower case and without their units, spaces and punctuation.
var columnTitles = [columnCount][]string{
	columnSrc:      {"src", "source", "from", "sender", "srchost", "sourcehost", "srcid", "srcnode"},
	columnDst:      {"dst", "dest", "destination", "to", "receiver", "dsthost", "destinationhost", "dstid", "dstnode"},
	columnSize:     {"size", "bytes", "flowsize", "messagesize", "msgsize"},
	columnStart:    {"start", "starttime", "time", "arrival", "arrivaltime", "timestamp"},
	columnVerb:     {"verb", "op", "operation"},
	columnPriority: {"priority", "prio", "pg", "prioritygroup"},
	columnPort:     {"port", "dport", "dstport"},
	columnStatus:   {"status"},
}

// resultTitles are the other columns of a results folder's flows.csv.
var resultTitles = []string{"id", "fct_ns", "ideal_ns", "slowdown", "delivered_bytes", "retransmissions", "timeouts"}

var unitWords = map[string]string{"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}

// splitTitle separates "Start time (µs)" or "start_us" into "starttime" and the unit.
func splitTitle(title string) (name, unit string) {
	// A micro sign that was not saved as UTF-8 must not leave "s" behind.
	words := strings.FieldsFunc(title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != unicode.ReplacementChar })
	if len(words) > 1 {
		// A change of case turns the micro sign into a Greek capital.
		last := strings.ToLower(words[len(words)-1])
		if short, found := unitWords[last]; found {
			last = short
		}
		_, notTime := units.ParseTime("1" + last)
		if _, notSize := units.ParseBytes("1" + last); notTime == nil || notSize == nil {
			if unit = last; notSize == nil {
				unit = words[len(words)-1] // "Mb" is not "MB"
			}
			words = words[:len(words)-1]
		}
	}
	if len(words) > 1 && strings.EqualFold(words[len(words)-1], "in") {
		words = words[:len(words)-1]
	}
	return strings.ToLower(strings.Join(words, "")), unit
}

func columnOf(title string) (column, string, bool) {
	name, unit := splitTitle(title)
	i := slices.IndexFunc(columnTitles[:], func(titles []string) bool { return slices.Contains(titles, name) })
	return column(i), unit, i >= 0
}

var startLike = regexp.MustCompile(`^(t|ts|at|when)$|^time|start|begin|arriv|release|launch|offset`)

// mayBeStart reports whether an unknown title reads like a start time.
func mayBeStart(title text.Field) bool {
	name, _ := splitTitle(title.Text)
	return startLike.MatchString(name) && !strings.HasPrefix(name, "timeout")
}

// table is where a CSV file's header is.
type table struct {
	separator rune
	line      int
}

// headerCandidates cuts each line near the top at each separator that it has.
func headerCandidates(file *text.File) iter.Seq2[table, []string] {
	const longestHeader = 1 << 14
	return func(yield func(table, []string) bool) {
		number := 0
		for line := range strings.Lines(file.Content) {
			if number++; number > maxTitleLines {
				return
			}
			for _, separator := range text.Separators {
				titles := strings.Split(line[:min(len(line), longestHeader)], string(separator))
				if len(titles) > 1 && !yield(table{separator, number}, titles) {
					return
				}
			}
		}
	}
}

// findHeader looks for a row that names a source and a destination.
func findHeader(file *text.File) *table {
	for found, titles := range headerCandidates(file) {
		var has [columnCount]bool
		for _, title := range titles {
			if c, _, known := columnOf(title); known {
				has[c] = true
			}
		}
		if has[columnSrc] && has[columnDst] && !isNS3Legend(file, found) {
			return &found
		}
	}
	return nil
}

// isNS3Legend reports whether a line only explains the columns of an ns-3 file, whose numbers begin above it.
func isNS3Legend(file *text.File, header table) bool {
	lines := head(file)
	i := slices.IndexFunc(lines, func(l text.Line) bool { return l.Numbers() > 0 })
	if i < 0 || strings.ContainsAny(lines[i][0].Text, text.Separators) {
		return false
	}
	return lines[i][0].Line < header.line && (len(lines[i]) == 1 || header.separator == '\t')
}

func isTable(file *text.File) bool {
	lines := head(file)
	hasCount := len(lines) > 0 && len(lines[0]) == 1 && strings.Trim(lines[0][0].Text, "0123456789") == ""
	return findHeader(file) != nil || strings.EqualFold(filepath.Ext(file.Path), ".csv") && !hasCount
}
