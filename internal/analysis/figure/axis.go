package figure

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

// Axis says what a direction of a chart measures.
type Axis struct {
	// Label leaves out the unit, which is chosen to suit the values. Column heads the values in the CSV.
	Label, Column string
	Unit          metric.Unit
	Log           bool
	// Free lets a linear axis begin above zero.
	Free bool
	// Reach is a value that the axis includes even if the data does not, or 0.
	Reach float64
	// Whole says that only whole numbers occur.
	Whole bool
	// Ticks, if set, are the only places that have a label.
	Ticks []plot.Tick
}

// span is the range of the values that an axis can show.
type span struct{ low, high float64 }

func newSpan() span { return span{math.Inf(1), math.Inf(-1)} }

func (a *Axis) shows(value float64) bool {
	return results.Number(value).Finite() && (value > 0 || !a.Log)
}

func (a *Axis) include(s *span, values ...float64) {
	for _, value := range values {
		if a.shows(value) {
			s.low, s.high = min(s.low, value), max(s.high, value)
		}
	}
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = labelText().Font, smallText().Font
		axis.Label.TextStyle.Color, axis.Tick.Label.Color, axis.Label.Padding = ink, ink, 3
		axis.LineStyle, axis.Tick.LineStyle, axis.Tick.Length, axis.Padding = hairline(ink), hairline(ink), 3, 2
	}
	return p
}

// apply sets up a plot's axis, of about that length, for the values.
func (a *Axis) apply(to *plot.Axis, s span, length vg.Length) {
	if a.Reach > 0 {
		a.include(&s, a.Reach)
	}
	if s.low > s.high {
		s = span{1, 1}
	}
	label, ticks := a.Label, a.Ticks
	switch {
	case ticks != nil:
		s = a.pad(s)
		ticks = a.thin(ticks, s, length)
	case a.Log:
		s, ticks = a.logTicks(s)
	default:
		var unit string
		if s, ticks, unit = a.linearTicks(s); unit != "" {
			label += " (" + unit + ")"
		}
	}
	if a.Log {
		to.Scale = plot.LogScale{}
	}
	to.Min, to.Max, to.Tick.Marker, to.Label.Text = s.low, s.high, plot.ConstantTicks(ticks), fit(label, labelText(), length)
}

// addInfinity gives infinite values a level of their own, above the numbers.
func (a *Axis) addInfinity(to *plot.Axis) {
	const share = 0.15
	if a.Log {
		to.Max *= math.Pow(to.Max/to.Min, share)
	} else {
		to.Max += share * (to.Max - to.Min)
	}
	to.Tick.Marker = plot.ConstantTicks(append(to.Tick.Marker.Ticks(to.Min, to.Max), plot.Tick{Value: to.Max, Label: "inf"}))
}

// pad keeps the first and last points off the frame.
func (a *Axis) pad(s span) span {
	const share = 0.06
	if a.Log {
		factor := max(1.05, math.Pow(s.high/s.low, share))
		return span{s.low / factor, s.high * factor}
	}
	room := share * (s.high - s.low)
	if room == 0 {
		room = max(1, math.Abs(s.low))
	}
	return span{s.low - room, s.high + room}
}

// thin drops the labels that would run into the one before. The ticks are in order.
func (a *Axis) thin(ticks []plot.Tick, s span, length vg.Length) []plot.Tick {
	var scale plot.Normalizer = plot.LinearScale{}
	if a.Log {
		scale = plot.LogScale{}
	}
	var thinned []plot.Tick
	free := -length
	for _, tick := range ticks {
		tick.Label = fit(tick.Label, smallText(), length/3)
		middle, half := length*vg.Length(scale.Normalize(s.low, s.high, tick.Value)), smallText().Width(tick.Label)/2+1.5
		if middle-half < free {
			tick.Label = ""
		} else {
			free = middle + half
		}
		thinned = append(thinned, tick)
	}
	return thinned
}

// scaleFor returns the unit in which a value reads best, and its size.
func scaleFor(unit metric.Unit, value float64) (name string, size float64) {
	names, size := []string{"", "thousands", "millions", "billions"}, 1.0
	switch unit {
	case metric.Nanoseconds:
		names = []string{"ns", "µs", "ms", "s"}
	case metric.Bytes:
		names = []string{"B", "KB", "MB", "GB"}
	case metric.Gbps:
		names, size = []string{"Kb/s", "Mb/s", "Gb/s", "Tb/s"}, 1e-6
	case metric.Share:
		return "%", 0.01
	case metric.Plain:
		if value < 1e5 {
			return "", 1
		}
	}
	for ; value/size >= 999.5 && len(names) > 1; names = names[1:] {
		size *= 1000
	}
	return names[0], size
}

// shortest drops the noise that multiples of a decimal step pick up.
func shortest(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 10, 64), 64)
	return strconv.FormatFloat(value+0, 'f', -1, 64)
}

func (a *Axis) linearTicks(s span) (span, []plot.Tick, string) {
	const mostSteps, slack = 6, 1e-9
	if !a.Free || s.high-s.low <= s.high*1e-6 {
		s.low = min(0, s.low)
	}
	if s.high <= s.low {
		s.high = s.low + 1
	}
	rough := (s.high - s.low) / mostSteps
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < rough {
			step *= factor
		}
	}
	if a.Whole {
		step = max(1, step)
	}
	unit, size := scaleFor(a.Unit, s.high)
	first, last := math.Floor(s.low/step+slack), math.Ceil(s.high/step-slack)
	top := last * step
	if top-s.high > step/2 { // one more step would be mostly empty
		top, last = s.high+step/20, last-1
	}
	var ticks []plot.Tick
	for i := first; i <= last; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: shortest(i * step / size)})
	}
	return span{first * step, top}, ticks, unit
}

// logTicks runs between multiples of 1, 2 and 5, and labels them all only on a short axis.
func (a *Axis) logTicks(s span) (span, []plot.Tick) {
	const slack, mostLabels = 1 + 1e-9, 6
	var ticks []plot.Tick
	decades := math.Log10(s.high / s.low)
	every := int(decades/mostLabels) + 1
	for power := int(math.Floor(math.Log10(s.low))); ; power++ {
		for _, multiple := range []float64{1, 2, 5} {
			tick := plot.Tick{Value: multiple * math.Pow10(power)}
			if decades < 1.6 || multiple == 1 && power%every == 0 {
				tick.Label = a.withUnit(tick.Value)
			}
			if tick.Value <= s.low*slack {
				ticks = ticks[:0]
			}
			if ticks = append(ticks, tick); len(ticks) > 1 && tick.Value*slack >= s.high {
				return span{ticks[0].Value, tick.Value}, ticks
			}
		}
	}
}

func (a *Axis) withUnit(value float64) string {
	if a.Unit == metric.Plain && value >= 1000 {
		return results.Rounded(results.Number(value))
	}
	unit, size := scaleFor(a.Unit, value)
	return strings.TrimSpace(shortest(value/size) + " " + unit)
}

// cell writes a value for the CSV, by its label if it has a tick of its own.
func (a *Axis) cell(value float64) string {
	for _, tick := range a.Ticks {
		if tick.Value == value {
			return results.Inert(tick.Label)
		}
	}
	return results.Number(value).String()
}
