package report

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

const infinitelySlow = "A failed or unfinished flow counts as infinitely slow, except in a column that says \"finished only\"."

// Page has a table of the metrics, a figure of each, and the flows' completion times.
func (c *Comparison) Page(title string, metrics []metric.Metric) (*Page, error) {
	rows, err := c.Table(metrics)
	if err != nil {
		return nil, err
	}
	overview := Section{Title: "Comparison", Tables: []Table{{Rows: rows, Notes: []string{c.seedNote() + " " + infinitelySlow}}}}
	for _, m := range metrics {
		figures, err := c.Metric(m, AnyAxis, anyScale)
		if err != nil {
			return nil, err
		}
		overview.Figures = append(overview.Figures, figures...)
	}
	overview.Figures = append(overview.Figures, c.Timeouts()...)
	slowdown, fct, err := c.Completions()
	return &Page{Title: title, Sections: []Section{overview, {Title: "Flows", Figures: append(slowdown, fct...)}}}, err
}

// OfRuns makes the report that sets several runs side by side.
func OfRuns(runs []*results.Run) (*Page, error) {
	names := namesOf(runs)
	var variants []Variant
	var warnings []string
	for i, run := range runs {
		if slices.Contains(names[:i], names[i]) {
			return nil, fmt.Errorf("%s is named twice", run.Dir)
		}
		variants = append(variants, Variant{Labels: names[i : i+1], Runs: runs[i : i+1]})
		for _, warning := range warningsOf(run.Summary) {
			warnings = append(warnings, names[i]+": "+warning)
		}
	}
	if slices.ContainsFunc(runs, func(run *results.Run) bool { return run.Summary.Flows.Total != runs[0].Summary.Flows.Total }) {
		warnings = append(warnings, "These runs have different numbers of flows.")
	}
	c := Compare([]string{"run"}, variants)
	page, err := c.Page(results.Count(len(runs), "run")+" side by side", metric.Usual(runs))
	if err != nil {
		return nil, err
	}
	page.Sections[0].Warnings = warnings
	topologies, errTopologies := c.topologies()
	queues, errQueues := c.Queues()
	rates, errRates := c.Rates()
	page.Sections = append(page.Sections, Section{Title: "Fabric", Figures: topologies}, Section{Title: "Queues", Figures: queues},
		Section{Title: "Rates", Figures: rates}, Section{Title: "Summaries", Tables: summaries(names, runs)})
	return page, errors.Join(errTopologies, errQueues, errRates)
}

func summaries(names []string, runs []*results.Run) []Table {
	tables := make([]Table, len(runs))
	for i, run := range runs {
		tables[i] = Table{Title: names[i], Rows: [][]string{{"folder", run.Dir}}}
		for _, statement := range run.Summary.Statements() {
			tables[i].Rows = append(tables[i].Rows, []string{statement.Topic, statement.Text})
		}
	}
	return tables
}

// namesOf names the runs by the fewest last parts of their paths that tell them apart.
func namesOf(runs []*results.Run) []string {
	paths, deepest := make([][]string, len(runs)), 0
	for i, run := range runs {
		dir, err := filepath.Abs(run.Dir)
		if err != nil {
			dir = run.Dir
		}
		paths[i] = strings.Split(dir, "/")
		deepest = max(deepest, len(paths[i]))
	}
	for parts := 1; ; parts++ {
		names := make([]string, len(runs))
		for i, path := range paths {
			names[i] = strings.Join(path[max(0, len(path)-parts):], "/")
		}
		if parts == deepest || len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) {
			return names
		}
	}
}
