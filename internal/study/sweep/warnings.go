package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/metric"
)

// Warnings lists what makes the comparison less than it seems: axes without effect, empty columns, and the runs' own warnings.
func (r *Result) Warnings() []string {
	var warnings []string
	for axis, name := range r.Axes {
		if r.changesNothing(axis) {
			warnings = append(warnings, name+" changed no frame: runs that differ only in it have the same digest")
		}
	}
	for i, m := range r.metrics {
		if r.table != nil && !slices.ContainsFunc(r.table, func(row []metric.Estimate) bool { return row[i].Runs > 0 }) {
			warnings = append(warnings, "no run has anything to measure for "+m.Name)
		}
	}
	return append(warnings, r.runWarnings()...)
}

// changesNothing reports whether some runs differ only on the axis, and all that do have the same digest.
func (r *Result) changesNothing(axis int) bool {
	digests, compared := map[string]string{}, false
	for _, cell := range r.Cells {
		if cell.Run == nil {
			continue
		}
		others := slices.Clone(cell.Variant.Labels)
		others[axis] = strconv.FormatUint(cell.Seed, 10)
		key := strings.Join(others, "\x00")
		digest, seen := digests[key]
		if seen && digest != cell.Run.Summary.Digest {
			return false
		}
		digests[key], compared = cell.Run.Summary.Digest, compared || seen
	}
	return compared
}

// runWarnings gives each different warning once, with the first run that has it.
func (r *Result) runWarnings() []string {
	const mostShown = 5
	var distinct []string
	cells := map[string][]Cell{}
	for _, cell := range r.Cells {
		if cell.Run == nil {
			continue
		}
		summary := *cell.Run.Summary
		summary.Stopped = false // the table counts the flows that the stop cut off
		for _, warning := range summary.Warnings() {
			if cells[warning] = append(cells[warning], cell); len(cells[warning]) == 1 {
				distinct = append(distinct, warning)
			}
		}
	}
	var lines []string
	for _, warning := range distinct[:min(len(distinct), mostShown)] {
		first := cells[warning][0]
		lines = append(lines, fmt.Sprintf("%s (%d of %d runs; the first is %s, seed %d)", warning, len(cells[warning]), len(r.Cells), first.Variant.Name(), first.Seed))
	}
	if len(distinct) > mostShown {
		lines = append(lines, fmt.Sprintf("the runs have %d other warnings", len(distinct)-mostShown))
	}
	return lines
}
