package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/outcome"
)

// Completions returns the figures of slowdown against size and those of the FCT distribution, with a line for each variant.
func (c *Comparison) Completions() (slowdown, fct []figure.Figure, err error) {
	figures, err := c.charts(c.varying(), (*Comparison).completionFigures)
	for _, f := range figures {
		if strings.HasPrefix(f.Name, "fct") {
			fct = append(fct, f)
		} else {
			slowdown = append(slowdown, f)
		}
	}
	return slowdown, fct, err
}

const leftOut = "A variant is left out if one of its runs left no results."

func (v Variant) isIncomplete() bool { return slices.Contains(v.Runs, nil) }

// gather takes a variant's bands from its first run. Variants with the same flows so get the same bands.
// It returns nil if no variant has a flow to measure.
func (c *Comparison) gather() ([]*completion, error) {
	completions, flowCount := make([]*completion, len(c.variants)), 0
	for i, v := range c.variants {
		completions[i] = newCompletion(nil)
		if v.isIncomplete() {
			continue
		}
		for _, run := range v.results() {
			flows, err := run.Flows()
			if err != nil {
				return nil, err
			}
			if flows = measured(flows); completions[i].flows == 0 {
				completions[i] = newCompletion(bandsOf(flows))
			}
			completions[i].add(flows)
		}
		flowCount += completions[i].flows
	}
	if flowCount == 0 {
		return nil, nil
	}
	return completions, nil
}

func (c *Comparison) completionFigures() ([]figure.Figure, error) {
	completions, err := c.gather()
	if completions == nil {
		why := noFlows
		if slices.ContainsFunc(c.variants, Variant.isIncomplete) {
			why = leftOut
		}
		return []figure.Figure{{Name: "slowdown", Title: "Slowdown", Caption: why}, {Name: "fct", Title: "Flow completion times", Caption: why}}, err
	}
	varying, footnote := c.varying(), lostNote(c.variants)
	seriesOf := func(mark figure.Mark, points func(*completion) []figure.Point) []figure.Series {
		var series []figure.Series
		for i, v := range c.variants {
			series = append(series, figure.Series{Name: v.Name, Style: c.styleOn(varying, v.Labels), Mark: mark, Points: points(completions[i])})
		}
		return distinct(series)
	}
	caption := completionCaption(bandCaption(completions)+" "+c.seedNote(), footnote)
	if slices.ContainsFunc(c.variants, Variant.isIncomplete) {
		caption += " " + leftOut
	}
	var figures []figure.Figure
	switch {
	case !slices.ContainsFunc(completions, (*completion).hasSlowdowns):
		figures = []figure.Figure{{Name: "slowdown", Title: "Slowdown", Caption: noIdeal}}
	case oneBand(completions):
		figures = []figure.Figure{{Name: "slowdown", Title: "Slowdown", Caption: caption, Footnote: footnote, Drawing: slowdownBars(c.names(), completions)}}
	default:
		for _, p := range percentiles {
			series := seriesOf(figure.Joined, func(c *completion) []figure.Point { return c.slowdown(p) })
			figures = append(figures, figure.Figure{
				Name: "slowdown-" + p.name, Title: p.name + " slowdown against size", Caption: caption, Footnote: footnote,
				Drawing: slowdownChart(p.name+" slowdown", series),
			})
		}
	}
	return append(figures, fctFigure(seriesOf(figure.Line, (*completion).distribution), footnote)), nil
}

func (c *Comparison) names() []string {
	var names []string
	for _, v := range c.variants {
		names = append(names, v.Name)
	}
	return names
}

// Timeouts plots each variant's timeouts by cause.
func (c *Comparison) Timeouts() []figure.Figure {
	const mostBars = 40
	shown := *c
	shown.variants = c.variants[:min(len(c.variants), mostBars)]
	bars := &figure.Bars{
		Column: "variant", Categories: shown.names(), Stacked: true, Value: figure.Axis{Label: "Timeouts in a run", Column: "timeouts", Whole: true},
	}
	var causes []string
	for _, cause := range outcome.TimeoutCauses {
		series := figure.Series{Name: cause.Name, Style: figure.Style(len(causes))}
		for i, v := range shown.variants {
			var sum int64
			for _, run := range v.results() {
				sum += run.Summary.Timeouts.ByCause[cause.Name]
			}
			series.Points = append(series.Points, figure.Point{X: float64(i), Y: float64(sum) / float64(len(v.results()))})
		}
		if slices.ContainsFunc(series.Points, func(p figure.Point) bool { return p.Y > 0 }) {
			bars.Series, causes = append(bars.Series, series), append(causes, cause.Name)
		}
	}
	f := figure.Figure{Name: "timeouts-by-cause", Title: "Timeouts by cause", Caption: "No run had a timeout. " + c.zeroNote(metric.Key("timeouts.total"))}
	if len(causes) > 0 {
		f.Drawing, f.Caption = bars, "Means over the runs. "+meanings(causes)
	}
	if len(c.variants) > mostBars {
		f.Caption += fmt.Sprintf(" That covers the first %d of %d variants.", mostBars, len(c.variants))
	}
	return []figure.Figure{c.titled(f)}
}

// ofEachVariant takes a figure from each variant's first run.
func (c *Comparison) ofEachVariant(draw func(*results.Run) (figure.Figure, error)) ([]figure.Figure, error) {
	const mostVariants = 16
	return drawEach(c.split(c.varying()), mostVariants, func(part *Comparison) ([]figure.Figure, error) {
		runs := part.variants[0].results()
		if len(runs) == 0 {
			return nil, nil
		}
		f, err := draw(runs[0])
		if len(part.variants[0].Runs) > 1 {
			f.Caption += fmt.Sprintf(" Seed %d.", runs[0].Summary.Seed)
		}
		return []figure.Figure{f}, err
	})
}

// Rates plots the flows' sending rates, in a figure for each variant.
func (c *Comparison) Rates() ([]figure.Figure, error) { return c.ofEachVariant(rateFigure) }

// Queues plots the deepest queues, in a figure for each variant.
func (c *Comparison) Queues() ([]figure.Figure, error) {
	return c.ofEachVariant(func(run *results.Run) (figure.Figure, error) {
		figures, err := portFiguresOf(run)
		return figures.queues, err
	})
}

func (c *Comparison) topologies() ([]figure.Figure, error) {
	return c.ofEachVariant(func(run *results.Run) (figure.Figure, error) {
		ports, err := run.Ports()
		topology, _ := fabricOf(run.Summary, ports)
		return topology, err
	})
}
