package figure

import (
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

// pdfCanvas mends vgpdf's text, which is Windows-1252 but is given UTF-8.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	if encoded, err := charmap.Windows1252.NewEncoder().String(text); err == nil {
		c.Canvas.FillString(face, at, encoded)
		return
	}
	for _, letter := range text {
		c.Fill(outline(face, at, letter))
		at.X += face.Width(string(letter))
	}
}

// outline returns a letter's shape, or the font's empty box if it lacks the letter.
func outline(face font.Face, at vg.Point, letter rune) vg.Path {
	const em = 1024
	index, _ := face.Face.GlyphIndex(nil, letter)
	segments, _ := face.Face.LoadGlyph(nil, index, fixed.I(em), nil)
	scale := face.Font.Size / vg.Length(fixed.I(em))
	var path vg.Path
	var pen vg.Point
	for _, segment := range segments {
		var p [2]vg.Point
		for i := range p {
			p[i] = at.Add(vg.Point{X: vg.Length(segment.Args[i].X), Y: -vg.Length(segment.Args[i].Y)}.Scale(scale))
		}
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			path.Move(p[0])
			pen = p[0]
		case sfnt.SegmentOpQuadTo:
			path.CubeTo(between(pen, p[0], 2.0/3), between(p[1], p[0], 2.0/3), p[1])
			pen = p[1]
		default: // a line, since TrueType has no cubic curves
			path.Line(p[0])
			pen = p[0]
		}
	}
	return path
}

func between(from, to vg.Point, share vg.Length) vg.Point { return from.Add(to.Sub(from).Scale(share)) }
