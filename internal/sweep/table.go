package sweep

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rocelab/rocelab/internal/results"
)

// mostGroups is how many workload groups a sweep's columns and metrics can name.
const mostGroups = 16

// AddMetric adds a summary key to the table.
func (s *Spec) AddMetric(key string) error {
	value, err := results.FindNumber(results.Keys(mostGroups), key)
	if err != nil {
		return err
	}
	s.Metrics = append(s.Metrics, value.Key)
	return nil
}

// Estimate is the mean of a figure over the seeds.
type Estimate struct {
	// Runs counts the seeds that have the figure. Mean is infinite if it is for any of them.
	Runs int
	Mean results.Number
	// Margin is half the width of the 95% confidence interval by Student's t. It is unknown for one run.
	Margin results.Number
}

// Estimate returns the mean of a summary key for the variant with that index.
func (r *Result) Estimate(variant int, key string) Estimate {
	var sample []float64
	for _, cell := range r.CellsOf(variant) {
		if cell.Run == nil {
			continue
		}
		if value, found := cell.Run.Summary.Lookup(key); found && value.IsNumber && value.Number.Known() {
			sample = append(sample, float64(value.Number))
		}
	}
	return EstimateOf(sample)
}

// EstimateOf takes a figure's value for each seed.
func EstimateOf(sample []float64) Estimate {
	const upperTail = 0.975
	n, unknown := float64(len(sample)), results.Number(math.NaN())
	e := Estimate{Runs: len(sample), Mean: results.Number(stat.Mean(sample, nil)), Margin: unknown}
	if len(sample) > 1 && e.Mean.Finite() {
		t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(upperTail)
		e.Margin = results.Number(t * stat.StdErr(stat.StdDev(sample, nil), n))
	}
	return e
}

// Text writes the estimate of a key for a person.
func (e Estimate) Text(key string) string {
	show := results.Rounded
	if strings.Contains(key, "_ns") && !strings.HasSuffix(key, ".count") {
		show = results.Duration
	}
	if e.Margin.Known() && e.Margin > e.Mean*1e-9 {
		return show(e.Mean) + " ± " + show(e.Margin)
	}
	return show(e.Mean)
}

// TableMetrics returns the keys that the sweep asked for, or else the usual ones for its workload.
func (r *Result) TableMetrics() []string {
	if len(r.Metrics) > 0 {
		return r.Metrics
	}
	metrics := []string{"all_flows.slowdown.mean", "all_flows.slowdown.p99", "all_flows.fct_ns.p99"}
	for _, special := range []struct {
		key string
		has func(*results.Summary) bool
	}{
		{"collective.jct_ns", func(s *results.Summary) bool { return s.Collective.JCTNs.Known() }},
		{"storage.iops", func(s *results.Summary) bool { return s.Storage.IOPS.Known() }},
	} {
		if slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.Run != nil && special.has(c.Run.Summary) }) {
			metrics = append(metrics, special.key)
		}
	}
	return append(metrics, "retransmissions.total", "timeouts.total")
}

// WriteText writes the comparison for a person: a line for each variant, and one for each cell that went wrong.
func (r *Result) WriteText(out io.Writer) error {
	metrics, table := r.TableMetrics(), tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	header := append(slices.Clone(r.Axes), "runs", "flows not finished")
	for _, key := range metrics {
		header = append(header, heading(key))
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for index, variant := range r.Variants {
		row := append(slices.Clone(variant.Labels), r.countsOf(index)...)
		for _, key := range metrics {
			row = append(row, r.Estimate(index, key).Text(key))
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	if len(r.Seeds) > 1 {
		fmt.Fprintf(table, "\nMeans over %d seeds, ± the 95%% confidence interval where the seeds differ.", len(r.Seeds))
	} else {
		fmt.Fprint(table, "\nOne seed, so no confidence intervals (see --seeds).")
	}
	fmt.Fprintln(table, " A flow that did not finish counts as infinitely slow.")
	if err := table.Flush(); err != nil {
		return err
	}
	return r.writeTroubles(out)
}

// heading drops the prefix of the figures that the table's note describes, and marks the ones that it does not.
func heading(key string) string {
	if strings.HasPrefix(key, "slowdown.") || strings.HasPrefix(key, "fct_ns.") {
		return key + " (finished only)"
	}
	return strings.TrimSuffix(strings.TrimPrefix(key, "all_flows."), ".total")
}

func (r *Result) countsOf(variant int) []string {
	var runs, finished, total int
	for _, cell := range r.CellsOf(variant) {
		if cell.Run != nil {
			runs, finished, total = runs+1, finished+cell.Run.Summary.Flows.Finished, total+cell.Run.Summary.Flows.Total
		}
	}
	// This column is a sum among means, which the total shows.
	lost := "0"
	if finished < total {
		lost = fmt.Sprintf("%d of %d", total-finished, total)
	}
	switch {
	case runs == 0:
		return []string{fmt.Sprintf("0 of %d", len(r.Seeds)), "-"}
	case runs < len(r.Seeds):
		return []string{fmt.Sprintf("%d of %d", runs, len(r.Seeds)), lost}
	}
	return []string{strconv.Itoa(runs), lost}
}

// Troubled returns the cells whose status is not OK.
func (r *Result) Troubled() []Cell {
	return slices.DeleteFunc(slices.Clone(r.Cells), func(c Cell) bool { return c.Status == OK })
}

func (r *Result) writeTroubles(out io.Writer) error {
	const mostShown = 10
	var text strings.Builder
	troubled := r.Troubled()
	for _, cell := range troubled[:min(len(troubled), mostShown)] {
		fmt.Fprintf(&text, "%s: %s, seed %d: %s\n", cell.Status, cell.Variant.Name(), cell.Seed, cell.Reason)
	}
	if len(troubled) > mostShown {
		fmt.Fprintf(&text, "%s has %d more\n", csvFile, len(troubled)-mostShown)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
