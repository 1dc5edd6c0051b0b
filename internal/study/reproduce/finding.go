package reproduce

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/report"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/study/sweep"
)

// Finding is what an experiment's sweep measured.
type Finding struct {
	*Experiment
	Result *sweep.Result
	// Table has a header, and a row for each variant.
	Table [][]string
	// Measured has the cases of each claim.
	Measured [][]Measured
}

// Measure takes an experiment's table and claims from the result of its sweep.
func (e *Experiment) Measure(result *sweep.Result) (*Finding, error) {
	f := &Finding{Experiment: e, Result: result}
	for _, c := range e.claims {
		var cases []Measured
		for _, p := range c.pairs(result.Variants) {
			measured, err := c.measure(result, p)
			if err != nil {
				return nil, err
			}
			cases = append(cases, measured)
		}
		f.Measured = append(f.Measured, cases)
	}
	var err error
	f.Table, err = result.Comparison().Table(f.tableMetrics())
	return f, err
}

func (f *Finding) tableMetrics() []metric.Metric {
	if len(f.columns) > 0 {
		return f.columns
	}
	return f.Result.TableMetrics()
}

// Troubles lists the runs that have no results, that stalled, or in which an expect line was false.
// Failed flows are no trouble here: a rival that gives up is a result.
func (f *Finding) Troubles() []string {
	var troubles []string
	for _, cell := range f.Result.Troubled() {
		if cell.Run == nil || cell.Run.Summary.Stalled || slices.ContainsFunc(cell.Run.Summary.Expect, func(c results.Checked) bool { return !c.Holds }) {
			troubles = append(troubles, fmt.Sprintf("%s, seed %d: %s", cell.Variant.Name(), cell.Seed, cell.Reason))
		}
	}
	return troubles
}

// scale says how to read the figures, and how large the experiments were.
func (p *Paper) scale() string {
	scale := "These runs are scaled down; --full has the larger scale."
	if p.Full {
		scale = "These runs have the full scale."
	}
	return scale + " Tables give means over the seeds, ± the 95% confidence interval. A claim compares such means," +
		" with the least and the most of single seeds in brackets. A failed or unfinished flow counts as infinitely slow."
}

// WriteHeading introduces the paper, before its findings.
func (p *Paper) WriteHeading(out io.Writer) error {
	_, err := io.WriteString(out, wrap("", p.Title)+wrap("", p.Citation)+wrap("", p.Note)+wrap("", p.scale()))
	return err
}

// WriteText writes the table, and each claim beside what was measured.
func (f *Finding) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n== %s: %s (%s)\n%s\n", f.Name, f.Title, results.Count(len(f.Result.Seeds), "seed"), wrap("", f.Note))
	for _, row := range f.Table {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	for _, trouble := range report.Abridged(f.Troubles()) {
		fmt.Fprintln(table, "went wrong:", trouble)
	}
	for i, c := range f.claims {
		fmt.Fprint(table, "\n", wrap("", c.text), wrap("  paper     ", c.paperText()))
		for _, m := range f.Measured[i] {
			fmt.Fprintf(table, "  measured  %s\t%s\n", m.withVerdict(), strings.Join(append([]string{m.Case}, m.Remarks...), "; "))
		}
		fmt.Fprint(table, wrap("  note      ", c.note))
	}
	return table.Flush()
}

func (c *claim) paperText() string {
	if c.source != "" {
		return strings.TrimSpace(c.paper + " [" + c.source + "]")
	}
	return c.paper
}

// wrap breaks a paragraph into lines, the first after the lead and the others below its end.
func wrap(lead, paragraph string) string {
	const width = 110
	if paragraph == "" {
		return ""
	}
	lines, line := "", lead
	for i, word := range strings.Fields(paragraph) {
		if i > 0 && len(line)+1+len(word) > width {
			lines, line = lines+line+"\n", strings.Repeat(" ", len(lead))
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return lines + line + "\n"
}
