package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

// Comparison is some variants, each of which has a choice on every axis.
type Comparison struct {
	axes     []string
	variants []Variant
	// choices has each axis's labels before any were left out, so that a label keeps its colour in all figures.
	choices [][]string
}

// Variant is one combination of choices.
type Variant struct {
	Name   string
	Labels []string
	// Runs has one for each seed, which is nil if it left no results.
	Runs []*results.Run
}

// Compare sets the variants side by side.
func Compare(axes []string, variants []Variant) *Comparison {
	c := &Comparison{axes: axes, variants: variants}
	for axis := range axes {
		c.choices = append(c.choices, c.labelsOn(axis))
	}
	return c.Where(func([]string) bool { return true })
}

// Where keeps the variants whose labels pass the test, and names them by what still tells them apart.
func (c *Comparison) Where(keep func(labels []string) bool) *Comparison {
	kept := *c
	kept.variants = slices.DeleteFunc(slices.Clone(c.variants), func(v Variant) bool { return !keep(v.Labels) })
	varying := kept.varying()
	for i, v := range kept.variants {
		kept.variants[i].Name = c.nameOn(varying, v.Labels)
	}
	return &kept
}

func (c *Comparison) labelsOn(axis int) []string {
	var labels []string
	for _, v := range c.variants {
		if !slices.Contains(labels, v.Labels[axis]) {
			labels = append(labels, v.Labels[axis])
		}
	}
	return labels
}

// varying lists the axes on which the variants differ.
func (c *Comparison) varying() []int {
	var axes []int
	for axis := range c.axes {
		if slices.ContainsFunc(c.variants, func(v Variant) bool { return v.Labels[axis] != c.variants[0].Labels[axis] }) {
			axes = append(axes, axis)
		}
	}
	return axes
}

func without(axes []int, left ...int) []int {
	return slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return slices.Contains(left, axis) })
}

// ChoiceName puts the axis before a label that says little by itself.
func ChoiceName(axis, label string) string {
	isVague := slices.Contains([]string{"none", "on", "off", "true", "false", "never", "unlimited"}, label)
	if _, isNumber := quantity(label); !isNumber && !isVague || axis == "variant" {
		return label
	}
	return axis[strings.LastIndexByte(axis, '.')+1:] + " " + label
}

func (c *Comparison) nameOn(axes []int, labels []string) string {
	var names []string
	for _, axis := range axes {
		names = append(names, ChoiceName(c.axes[axis], labels[axis]))
	}
	return strings.Join(names, ", ")
}

// styleOn numbers the combinations of some axes.
func (c *Comparison) styleOn(axes []int, labels []string) figure.Style {
	style := 0
	for _, axis := range axes {
		style = style*len(c.choices[axis]) + slices.Index(c.choices[axis], labels[axis])
	}
	return figure.Style(style)
}

// split parts the variants into those that agree on the axes.
func (c *Comparison) split(axes []int) []*Comparison {
	var parts []*Comparison
	seen := map[figure.Style]bool{}
	for _, v := range c.variants {
		if key := c.styleOn(axes, v.Labels); !seen[key] {
			seen[key] = true
			parts = append(parts, c.Where(func(labels []string) bool { return c.styleOn(axes, labels) == key }))
		}
	}
	return parts
}

// titled adds to a figure's title and name the choices that all of these variants share, where others exist.
func (c *Comparison) titled(f figure.Figure) figure.Figure {
	var fixed []int
	for axis := range c.axes {
		if len(c.choices[axis]) > 1 && len(c.labelsOn(axis)) == 1 {
			fixed = append(fixed, axis)
		}
	}
	if len(fixed) > 0 {
		shared := c.nameOn(fixed, c.variants[0].Labels)
		f.Title, f.Name = f.Title+": "+shared, f.Name+"-"+shared
	}
	f.Name = Slug(f.Name)
	return f
}

// Slug makes a name that is safe for a file and in an address.
func Slug(name string) string {
	const longest = 100
	words := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(name, "+", "-")), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	slug := strings.Join(words, "-")
	return slug[:min(len(slug), longest)]
}

// Table has a header, and a row for each variant that ends with the flows that did not finish.
func (c *Comparison) Table(columns []metric.Metric) ([][]string, error) {
	header := slices.Clone(c.axes)
	for _, column := range columns {
		header = append(header, column.Label)
	}
	rows := [][]string{append(header, "flows not finished")}
	for _, v := range c.variants {
		row := slices.Clone(v.Labels)
		for _, column := range columns {
			estimate, err := column.Estimate(v.Runs)
			if err != nil {
				return nil, err
			}
			row = append(row, column.Text(estimate))
		}
		lost := metric.Lost(v.Runs...)
		if missing := len(v.Runs) - len(v.results()); missing > 0 {
			lost = strings.TrimPrefix(fmt.Sprintf("%s; no results from %d of %d runs", lost, missing, len(v.Runs)), "; ")
		} else if lost == "" {
			lost = "0"
		}
		rows = append(rows, append(row, lost))
	}
	return rows, nil
}

func (v *Variant) results() []*results.Run {
	return slices.DeleteFunc(slices.Clone(v.Runs), func(run *results.Run) bool { return run == nil })
}

// Abridged keeps the first lines of a long list, and counts the rest.
func Abridged(lines []string) []string {
	const most = 8
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("%d more, which sweep.csv lists", len(lines)-most))
}
