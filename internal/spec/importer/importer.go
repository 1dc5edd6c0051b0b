// Package importer reads the files of other tools as they are: the topologies, flow lists and configs of the
// ns-3 RDMA simulators, flow-size CDFs, htsim's topologies and matrices, Lumina's tests, and CSV flow lists.
package importer

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// The limits on files, and on what they may declare.
const (
	maxFlowFile   = 400 * units.MB
	maxTableFile  = 32 * units.MB
	maxConfigFile = units.MB
	maxNodes      = topology.MaxHosts + topology.MaxSwitches
	maxTriggers   = 2_000_000
	maxWarnings   = 20
	maxSizeRows   = 1_000_000
	// maxTitleLines bounds the prose that may come before a file's first record.
	maxTitleLines = 20
)

// Report says what was read from a file.
type Report struct {
	// Format names the kind of file and its dialect.
	Format string   `json:"format"`
	Facts  []string `json:"facts"`
	// Assumptions are choices that the file left open, each with the way to choose otherwise.
	Assumptions []string `json:"assumptions"`
	// Warnings name the parts of the file that have no effect.
	Warnings []string `json:"warnings"`
}

func (r *Report) fact(format string, args ...any) {
	r.Facts = append(r.Facts, fmt.Sprintf(format, args...))
}

func (r *Report) assume(format string, args ...any) {
	r.Assumptions = append(r.Assumptions, fmt.Sprintf(format, args...))
}

func (r *Report) warn(format string, args ...any) {
	switch {
	case len(r.Warnings) < maxWarnings:
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
	case len(r.Warnings) == maxWarnings:
		r.Warnings = append(r.Warnings, "further warnings are left out")
	}
}

// counted writes a number with its noun, as "1 host" or "2 switches".
func counted(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case noun == "switch":
		return fmt.Sprintf("%d switches", n)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// span writes the least and the greatest of some values, or their one value.
func span[T ~int64](least, most T) string {
	if least == most {
		return fmt.Sprint(least)
	}
	return fmt.Sprintf("%v to %v", least, most)
}

// firstRecord returns the first line that starts with a number, passing over a title.
func firstRecord(file *text.File, lines *text.Reader, report *Report) (text.Line, error) {
	for skipped := range maxTitleLines {
		line := lines.Next()
		switch {
		case line == nil && skipped == 0:
			return nil, file.Errorf("the file is empty")
		case line != nil && line[0].IsNumber():
			if skipped > 0 {
				report.warn("the text above line %d is ignored", line[0].Line)
			}
			return line, nil
		}
	}
	return nil, file.Errorf("no line near the top starts with a number")
}

// warnOfSurplus reads to the end. ns-3 stops at the declared count, and shipped files rely on that.
func warnOfSurplus(lines *text.Reader, report *Report, declared int, noun string) {
	const shortestRecord = 5
	surplus, first := 0, 0
	for line := range lines.Lines() {
		if line.Numbers() >= shortestRecord {
			if surplus++; surplus == 1 {
				first = line[0].Line
			}
		}
	}
	if surplus > 0 {
		report.warn("the file declares %s; the %d more from line %d on are ignored, as in ns-3", counted(declared, noun), surplus, first)
	}
}
