package reproduce

import (
	"github.com/rocelab/rocelab/internal/document"
	"github.com/rocelab/rocelab/internal/metric"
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
	// x is the index of the axis that runs along the bottom, or -1 to have it chosen.
	x     int
	scale string
}

func (e *Experiment) readPlot(node *document.Node) error {
	p := plot{kind: plotMetric, x: -1}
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
