package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

const noSeries = "The scenario turned time series off (series.interval)."

func timeAxis(summary *results.Summary) figure.Axis {
	return figure.Axis{Label: "Time", Column: "time_ns", Unit: metric.Nanoseconds, Reach: float64(summary.ElapsedNs)}
}

func intervalOf(summary *results.Summary) string {
	return results.Duration(results.Number(summary.SeriesIntervalNs))
}

// addSample adds to a series the value of the interval that ends at a time. Times do not go back.
func addSample(series *figure.Series, at int64, value float64) {
	if last := len(series.Points) - 1; last >= 0 && series.Points[last].X == float64(at) {
		series.Points[last].Y += value
	} else {
		series.Points = append(series.Points, figure.Point{X: float64(at), Y: value})
	}
}

// withZeros fills in the edges of the idle times, which have no samples, and leaves out the series that have none at all.
func withZeros(series []figure.Series, summary *results.Summary) []figure.Series {
	interval := float64(summary.SeriesIntervalNs)
	var filled []figure.Series
	for _, s := range series {
		samples := s.Points
		s.Points, s.Mark = nil, figure.Trace
		for i, sample := range samples {
			if i == 0 || sample.X-samples[i-1].X > 1.5*interval {
				s.Points = append(s.Points, figure.Point{X: max(0, sample.X-interval)})
			}
			s.Points = append(s.Points, sample)
			next := sample.X + interval
			if i == len(samples)-1 && next <= float64(summary.ElapsedNs) || i < len(samples)-1 && samples[i+1].X-next > 1.5*interval {
				s.Points = append(s.Points, figure.Point{X: next})
			}
		}
		if len(samples) > 0 {
			filled = append(filled, s)
		}
	}
	return filled
}

// portSeries follows the few link directions that rank highest, of those that rank above zero.
func portSeries(ports []results.PortRow, samples []results.PortSample, rank func(results.PortRow) results.Number,
	value func(*results.PortSample) results.Number,
) []figure.Series {
	const mostShown = 3
	ports = slices.DeleteFunc(slices.Clone(ports), func(p results.PortRow) bool { return !rank(p).Known() || rank(p) == 0 })
	slices.SortStableFunc(ports, func(a, b results.PortRow) int { return cmp.Compare(rank(b), rank(a)) })
	series := make([]figure.Series, min(len(ports), mostShown))
	for i := range series {
		series[i] = figure.Series{Name: ports[i].From + " to " + ports[i].To, Style: figure.Style(i)}
		for j := range samples {
			if samples[j].Port == ports[i].Port {
				addSample(&series[i], samples[j].TimeNs, float64(value(&samples[j])))
			}
		}
	}
	return series
}

// overTime makes a figure of sampled series. ifEmpty is its caption if they have no samples.
func overTime(f figure.Figure, ifEmpty string, y figure.Axis, series []figure.Series, summary *results.Summary) figure.Figure {
	switch series = withZeros(series, summary); {
	case summary.SeriesIntervalNs == 0:
		f.Caption = noSeries
	case len(series) == 0:
		f.Caption = ifEmpty
	default:
		f.Drawing = &figure.Lines{X: timeAxis(summary), Y: y, Series: series}
	}
	return f
}

func queueFigure(summary *results.Summary, ports []results.PortRow, samples []results.PortSample) figure.Figure {
	series := portSeries(ports, samples,
		func(p results.PortRow) results.Number { return results.Number(p.PeakQueueBytes) },
		func(s *results.PortSample) results.Number { return results.Number(s.QueueBytes) })
	caption := fmt.Sprintf("The greatest depth in each %s.", intervalOf(summary))
	if buffer := summary.PeakQueue.BufferBytes; buffer.Known() {
		caption += fmt.Sprintf(" The buffer of the switch with the deepest queue holds %s.", results.Size(int64(buffer)))
	}
	return overTime(figure.Figure{Name: "queues", Title: "The deepest queues", Caption: caption}, noQueue, queueAxis(), series, summary)
}

const noQueue = "No frame had to wait in a queue."

func queueAxis() figure.Axis {
	return figure.Axis{Label: "Queue", Column: "queue_bytes", Unit: metric.Bytes}
}

func linkFigure(summary *results.Summary, ports []results.PortRow, samples []results.PortSample) figure.Figure {
	series := portSeries(ports, samples,
		func(p results.PortRow) results.Number { return results.Number(p.Bytes) },
		func(s *results.PortSample) results.Number {
			interval := results.Number(summary.SeriesIntervalNs)
			if beyond := results.Number(s.TimeNs - summary.ElapsedNs); beyond > 0 && beyond < interval {
				// The last interval is cut short, and its bytes include what drained after the run.
				return min(results.Number(8*s.SentBytes)/(interval-beyond), rateOf(ports, s.Port))
			}
			return results.Number(8*s.SentBytes) / interval
		})
	caption := fmt.Sprintf("What each link carried, with headers and resends, averaged over %s.", intervalOf(summary))
	return overTime(figure.Figure{Name: "links", Title: "The busiest links", Caption: caption}, "No link carried a frame.", rateAxis(), series, summary)
}

// rateOf is infinite for a link with no rate.
func rateOf(ports []results.PortRow, port int) results.Number {
	if i := slices.IndexFunc(ports, func(p results.PortRow) bool { return p.Port == port }); i >= 0 && ports[i].RateGbps > 0 {
		return ports[i].RateGbps
	}
	return results.Number(math.Inf(1))
}

func rateAxis() figure.Axis { return figure.Axis{Label: "Rate", Column: "gbps", Unit: metric.Gbps} }

// eventFigure counts from the start, which keeps one drop as visible as a burst of marks.
func eventFigure(summary *results.Summary, samples []results.PortSample) figure.Figure {
	f := figure.Figure{Name: "signals", Title: "Marks, pauses and drops", Caption: noSeries}
	if summary.SeriesIntervalNs == 0 {
		return f
	}
	f.Caption = "Counts since the start, over all links."
	var series []figure.Series
	for _, kind := range []struct {
		name, topic string
		style       figure.Style
		count       func(*results.PortSample) int64
	}{
		{"ECN marks", "ECN", figure.Blue, func(s *results.PortSample) int64 { return s.Marks }},
		{"pauses", "PFC", figure.Green, func(s *results.PortSample) int64 { return s.Pauses }},
		{"drops", "drops", figure.Red, func(s *results.PortSample) int64 { return s.Drops }},
	} {
		counts := figure.Series{Name: kind.name, Style: kind.style}
		for i := range samples {
			if count := kind.count(&samples[i]); count > 0 {
				addSample(&counts, samples[i].TimeNs, float64(count))
			}
		}
		if len(counts.Points) == 0 {
			f.Caption += " " + statementOn(summary, kind.topic)
			continue
		}
		counts.Points = accumulated(counts.Points, summary)
		series = append(series, counts)
	}
	if len(series) > 0 {
		f.Drawing = &figure.Lines{X: timeAxis(summary), Y: figure.Axis{Label: "Count so far", Column: "count", Whole: true}, Series: series}
	}
	return f
}

func accumulated(counts []figure.Point, summary *results.Summary) []figure.Point {
	points := []figure.Point{{}}
	for _, count := range counts {
		last := points[len(points)-1]
		if began := count.X - float64(summary.SeriesIntervalNs); began > last.X+1 {
			points = append(points, figure.Point{X: began, Y: last.Y})
		}
		points = append(points, figure.Point{X: count.X, Y: last.Y + count.Y})
	}
	last := points[len(points)-1]
	return append(points, figure.Point{X: max(last.X, float64(summary.ElapsedNs)), Y: last.Y})
}

func rateFigure(run *results.Run) (figure.Figure, error) {
	samples, err := run.FlowSeries()
	series, interval := flowRates(samples), intervalOf(run.Summary)
	caption := fmt.Sprintf("What each flow put on its link, averaged over %s.", interval)
	none := "No flow"
	if oneIn := run.Summary.SeriesFlowsOneIn; oneIn > 1 {
		none = "None of the flows that the series kept"
		caption += fmt.Sprintf(" The series has the largest flows and one in %d of the others. These are the %d of them that sent most.", oneIn, len(series))
	} else if len(series) < run.Summary.Flows.Total {
		caption += fmt.Sprintf(" These are the %d that sent most, of %s.", len(series), results.Count(run.Summary.Flows.Total, "flow"))
	}
	return overTime(figure.Figure{Name: "rates", Title: "Sending rates", Caption: caption},
		none+" outlasted a sample's interval, which is "+interval+" (series.interval).", rateAxis(), series, run.Summary), err
}

// flowRates takes all of a few flows, or else those that sent most.
func flowRates(samples []results.FlowSample) []figure.Series {
	const few, shownOfMany = 8, 3
	sent := map[int]results.Number{}
	for _, sample := range samples {
		sent[sample.Flow] += sample.SentGbps
	}
	ids := slices.Collect(maps.Keys(sent))
	if len(ids) > few {
		slices.SortFunc(ids, func(a, b int) int { return cmp.Or(cmp.Compare(sent[b], sent[a]), a-b) })
		ids = ids[:shownOfMany]
	}
	slices.Sort(ids)
	series := make([]figure.Series, len(ids))
	for i, id := range ids {
		series[i] = figure.Series{Name: fmt.Sprintf("flow %d", id), Style: figure.Style(i)}
		for _, sample := range samples {
			if sample.Flow == id {
				addSample(&series[i], sample.TimeNs, float64(sample.SentGbps))
			}
		}
	}
	return series
}
