package figure

import (
	"fmt"
	"io"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// svgCanvas remembers the width that the layout gave each text.
type svgCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// InlineSVG returns the figure as an element for a page.
func (f *Figure) InlineSVG() string {
	canvas := render(f, func(width, height vg.Length) *svgCanvas { return &svgCanvas{Canvas: vgsvg.New(width, height)} })
	var drawn, svg strings.Builder
	_, _ = canvas.WriteTo(&drawn) // a buffer takes everything
	// A name cannot hold these patterns, since its brackets and quotes are escaped.
	_, element, _ := strings.Cut(drawn.String(), "<svg")
	parts := strings.Split("<svg"+element, "<text ")
	svg.WriteString(parts[0])
	for i, part := range parts[1:] {
		// The three fonts have the same widths. A machine with none of them must fit its own into the same room.
		fmt.Fprintf(&svg, `<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" %s`, canvas.widths[i].Points(),
			strings.Replace(part, `"font-family:Liberation Sans`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif`, 1))
	}
	return svg.String()
}

// WriteSVG writes the figure as a file of its own.
func (f *Figure) WriteSVG(out io.Writer) error {
	_, err := io.WriteString(out, `<?xml version="1.0" encoding="UTF-8"?>`+"\n"+f.InlineSVG())
	return err
}
