package metric

import (
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rocelab/rocelab/internal/analysis/results"
)

// Estimate is the mean of a figure over the seeds.
type Estimate struct {
	// Runs counts the seeds that have the figure. Mean is infinite if it is for any of them.
	Runs int
	Mean results.Number
	// Margin is half the width of the 95% confidence interval by Student's t. It is unknown for one run.
	Margin results.Number
}

// EstimateOf takes a figure's value for each seed.
func EstimateOf(sample []float64) Estimate {
	const upperTail = 0.975
	n := float64(len(sample))
	e := Estimate{Runs: len(sample), Mean: results.Number(stat.Mean(sample, nil)), Margin: unknown()}
	if len(sample) > 1 && e.Mean.Finite() {
		t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(upperTail)
		e.Margin = results.Number(t * stat.StdErr(stat.StdDev(sample, nil), n))
	}
	return e
}

// Varies reports whether the runs differ by more than rounding.
func (e Estimate) Varies() bool { return e.Margin.Known() && e.Margin > e.Mean*1e-9 }

// Text writes the mean, with its margin if the runs differ.
func (e Estimate) Text(show func(results.Number) string) string {
	if e.Varies() {
		return show(e.Mean) + " ± " + show(e.Margin)
	}
	return show(e.Mean)
}

// Estimate returns the metric's mean over the runs that have it, with its confidence interval.
// It is unknown if a run left no results, since the seeds that survive are apt to be the light ones.
func (m Metric) Estimate(runs []*results.Run) (Estimate, error) {
	var sample []float64
	for _, run := range runs {
		value, err := m.Of(run)
		if err != nil {
			return Estimate{}, err
		}
		if value.Known() {
			sample = append(sample, float64(value))
		}
	}
	if slices.Contains(runs, nil) {
		return Estimate{Runs: len(sample), Mean: unknown(), Margin: unknown()}, nil
	}
	return EstimateOf(sample), nil
}

// Text writes an estimate of the metric in its unit.
func (m Metric) Text(e Estimate) string { return e.Text(m.Unit.Text) }
