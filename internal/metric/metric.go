// Package metric names the numbers that can be taken from a run, and writes them for people.
package metric

import (
	"math"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/results"
	"github.com/rocelab/rocelab/internal/sweep"
)

// mostGroups is how many workload groups a metric can name.
const mostGroups = 64

// Metric is a summary key, a statistic of some flows, or the quotient of two of those.
type Metric struct {
	// Name is the metric as it was written, and Label is what a table or an axis calls it.
	Name, Label string
	Unit        Unit
	of          func(*results.Run) (results.Number, error)
}

// Parse reads a metric such as all_flows.fct_ns.p99, flow.0.goodput_gbps or "timeouts.total / flows.total".
func Parse(name string) (Metric, error) {
	above, below, isQuotient := strings.Cut(name, "/")
	dividend, err := parseTerm(strings.TrimSpace(above))
	if err != nil || !isQuotient {
		return dividend, err
	}
	divisor, err := parseTerm(strings.TrimSpace(below))
	return Metric{Name: name, Label: dividend.Label + " / " + divisor.Label, of: func(run *results.Run) (results.Number, error) {
		a, err := dividend.of(run)
		if err != nil {
			return a, err
		}
		b, err := divisor.of(run)
		return a / b, err
	}}, err
}

func parseTerm(name string) (Metric, error) {
	if strings.HasPrefix(name, "flow.") || strings.HasPrefix(name, "size.") {
		return parseFlows(name)
	}
	value, err := results.FindNumber(results.Keys(mostGroups), name)
	return Key(value.Key), err
}

// Key returns the metric of a summary key, which is unknown in a run that lacks the key.
func Key(key string) Metric {
	label := labelOf(key)
	if strings.HasPrefix(key, "slowdown.") || strings.HasPrefix(key, "fct_ns.") {
		label += " (finished only)"
	}
	return Metric{Name: key, Label: label, Unit: unitOf(key), of: func(run *results.Run) (results.Number, error) {
		if value, found := run.Summary.Lookup(key); found && value.IsNumber {
			return value.Number, nil
		}
		return unknown(), nil
	}}
}

// Keys is Key for several.
func Keys(keys []string) []Metric {
	metrics := make([]Metric, len(keys))
	for i, key := range keys {
		metrics[i] = Key(key)
	}
	return metrics
}

func unknown() results.Number { return results.Number(math.NaN()) }

// CountsLost reports whether the metric is a time, or a slowdown, that a flow which did not finish makes infinite.
func (m Metric) CountsLost() bool {
	return slices.ContainsFunc([]string{"all_flows.", ".fct_ns", ".slowdown", "jct_ns", "latency_ns"}, func(part string) bool {
		return strings.Contains(m.Name, part)
	})
}

// Of measures one run. A nil run, as a broken cell of a sweep has, gives an unknown number.
func (m Metric) Of(run *results.Run) (results.Number, error) {
	if run == nil {
		return unknown(), nil
	}
	return m.of(run)
}

// Estimate returns the metric's mean over the runs that have it, with its confidence interval.
func (m Metric) Estimate(runs []*results.Run) (sweep.Estimate, error) {
	var sample []float64
	for _, run := range runs {
		value, err := m.Of(run)
		if err != nil {
			return sweep.Estimate{}, err
		}
		if value.Known() {
			sample = append(sample, float64(value))
		}
	}
	return sweep.EstimateOf(sample), nil
}

// Text writes an estimate of the metric, with its margin if the runs differ.
func (m Metric) Text(e sweep.Estimate) string {
	if e.Margin.Known() && e.Margin > e.Mean*1e-9 {
		return m.Unit.Text(e.Mean) + " ± " + m.Unit.Text(e.Margin)
	}
	return m.Unit.Text(e.Mean)
}
