package reproduce

import (
	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/report"
	"github.com/rocelab/rocelab/internal/base/document"
)

// The kinds of figure.
const (
	plotMetric   = "metric"
	plotSlowdown = "slowdown"
	plotFCT      = "fct"
	plotRates    = "rates"
	plotQueues   = "queues"
	plotTimeouts = "timeouts"
)

// plot is a figure that a manifest asks for.
type plot struct {
	kind, title string
	where       selection
	metric      metric.Metric
	// x is the index of the axis that runs along the bottom, or report.AnyAxis.
	x     int
	scale string
}

func (e *Experiment) readPlot(node *document.Node) error {
	p := plot{kind: plotMetric, x: report.AnyAxis}
	err := readKeys(node, "a figure",
		optional("kind", oneOf(&p.kind, plotMetric, plotSlowdown, plotFCT, plotRates, plotQueues, plotTimeouts)),
		optional("title", text(&p.title)), optional("where", e.selectionOf(&p.where)),
		optional("metric", oneMetric(&p.metric)), optional("scale", oneOf(&p.scale, "linear", "log")),
		optional("x", func(node *document.Node) (err error) {
			p.x, err = e.findAxis(node.Text, node.Position)
			return err
		}))
	switch {
	case err != nil:
		return err
	case p.kind == plotMetric && p.metric.Name == "":
		return node.Errorf("a figure needs a metric, or another kind")
	case p.kind != plotMetric && (p.metric.Name != "" || p.x >= 0 || p.scale != ""):
		return node.Errorf("a figure of the kind %s takes no metric, x or scale", p.kind)
	}
	e.plots = append(e.plots, p)
	return nil
}

func (p *plot) figures(all *report.Comparison) ([]figure.Figure, error) {
	switch c := all.Where(p.where.admits); p.kind {
	case plotSlowdown:
		slowdown, _, err := c.Completions()
		return slowdown, err
	case plotFCT:
		_, fct, err := c.Completions()
		return fct, err
	case plotTimeouts:
		return c.Timeouts(), nil
	case plotRates:
		return c.Rates()
	case plotQueues:
		return c.Queues()
	default:
		return c.Metric(p.metric, p.x, report.Scale(p.scale))
	}
}
