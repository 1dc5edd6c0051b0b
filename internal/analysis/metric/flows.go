package metric

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

type column func(*results.FlowRow, *results.Summary) results.Number

var columns = map[string]column{
	"fct_ns":          func(f *results.FlowRow, _ *results.Summary) results.Number { return f.FCTNs },
	"slowdown":        func(f *results.FlowRow, _ *results.Summary) results.Number { return f.Slowdown },
	"retransmissions": func(f *results.FlowRow, _ *results.Summary) results.Number { return results.Number(f.Retransmissions) },
	"timeouts":        func(f *results.FlowRow, _ *results.Summary) results.Number { return results.Number(f.Timeouts) },
	"goodput_gbps":    goodput,
}

// goodput of a flow that the stop time cut off is what it reached until then. A failed flow has none.
func goodput(flow *results.FlowRow, summary *results.Summary) results.Number {
	bits, open := 8*results.Number(flow.DeliveredBytes), results.Number(summary.ElapsedNs)-flow.StartNs
	switch {
	case flow.Status == outcome.Finished:
		return bits / max(1, flow.FCTNs)
	case flow.Status == outcome.Unfinished && open > 0:
		return bits / open
	}
	return 0
}

// statistics each take a sample that is not empty.
var statistics = map[string]func(sample []float64) results.Number{
	"mean": func(sample []float64) results.Number { return results.Describe(sample, 0).Mean },
	"p50":  func(sample []float64) results.Number { return results.Describe(sample, 0).P50 },
	"p95":  func(sample []float64) results.Number { return results.Describe(sample, 0).P95 },
	"p99":  func(sample []float64) results.Number { return results.Describe(sample, 0).P99 },
	"p999": func(sample []float64) results.Number { return results.Describe(sample, 0).P999 },
	"max":  func(sample []float64) results.Number { return results.Number(slices.Max(sample)) },
	"min":  func(sample []float64) results.Number { return results.Number(slices.Min(sample)) },
	"share": func(sample []float64) results.Number {
		all := len(sample)
		return results.Number(len(slices.DeleteFunc(sample, func(v float64) bool { return v == 0 }))) / results.Number(all)
	},
}

// parseFlows reads flow.IDS.COLUMN or size.SIZES.COLUMN, either with .STATISTIC after it.
func parseFlows(name string) (Metric, error) {
	parts := regexp.MustCompile(`^(flow|size)\.(.+?)\.([a-z_]+)(?:\.(\w+))?$`).FindStringSubmatch(name)
	if parts == nil {
		return Metric{}, fmt.Errorf("write %q like flow.0.fct_ns, flow.0-3.goodput_gbps.min or size.0-100KB.slowdown.p99", name)
	}
	bySize, span, columnName, statisticName := parts[1] == "size", parts[2], parts[3], parts[4]
	if statisticName == "" {
		statisticName = "mean"
	}
	column, statistic := columns[columnName], statistics[statisticName]
	low, high, err := parseSpan(span, bySize)
	switch {
	case err != nil:
		return Metric{}, fmt.Errorf("%s: %w", name, err)
	case column == nil:
		return Metric{}, fmt.Errorf("a flow has no %q; %s", columnName, param.Suggest(columnName, slices.Sorted(maps.Keys(columns))))
	case statistic == nil:
		return Metric{}, fmt.Errorf("unknown statistic %q; %s", statisticName, param.Suggest(statisticName, slices.Sorted(maps.Keys(statistics))))
	}
	label := labelOf(columnName+"."+statisticName) + ", flows " + span
	if !bySize && low == high {
		label = labelOf(columnName) + " of flow " + span
	}
	return Metric{Name: name, Label: label, Unit: unitOf(name), of: func(run *results.Run) (results.Number, error) {
		flows, err := run.Flows()
		var sample []float64
		for i := range flows {
			place := int64(flows[i].ID)
			if bySize {
				place = flows[i].Bytes
			}
			// A flow that is named counts even if it started in the warm-up.
			if low <= place && place <= high && (!bySize || !flows[i].Warmup) {
				sample = append(sample, float64(column(&flows[i], run.Summary)))
			}
		}
		if len(sample) == 0 {
			return unknown(), err
		}
		return statistic(sample), nil
	}}, nil
}

// parseSpan reads A, A-B or A-, where both ends belong to the span.
func parseSpan(text string, sizes bool) (low, high int64, err error) {
	parse := func(end string) (int64, error) {
		if sizes {
			size, err := units.ParseBytes(end)
			return int64(size), err
		}
		id, err := strconv.ParseInt(end, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a flow's number", end)
		}
		return id, nil
	}
	ends := strings.SplitN(text, "-", 2)
	if low, err = parse(ends[0]); err != nil || len(ends) == 1 {
		return low, low, err
	}
	if ends[1] == "" {
		return low, math.MaxInt64, nil
	}
	if high, err = parse(ends[1]); err == nil && high < low {
		err = fmt.Errorf("the span %s ends before it begins", text)
	}
	return low, high, err
}
