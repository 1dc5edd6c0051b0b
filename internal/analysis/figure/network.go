package figure

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
)

// Network is a fabric in tiers, with the hosts at the bottom.
type Network struct {
	Nodes []Node
	// Links has each direction by itself.
	Links []Link
}

// Node is a host or a switch.
type Node struct {
	Name string
	Host bool
}

// Link is one direction between two nodes, given by their indexes.
type Link struct {
	From, To int
	// Load is the share of the run for which it was busy, or NaN if it has no rate.
	Load  float64
	Drops int64
}

// Tiers groups the nodes by their distance from a host. Each is ordered to lie above its neighbours in the one below.
func (n *Network) Tiers() [][]int {
	above, placed := make([][]int, len(n.Nodes)), make([]bool, len(n.Nodes))
	for _, link := range n.Links {
		above[link.From] = append(above[link.From], link.To)
	}
	var tier []int
	for i, node := range n.Nodes {
		if placed[i] = node.Host; node.Host {
			tier = append(tier, i)
		}
	}
	slices.SortStableFunc(tier, func(a, b int) int { return slices.Compare(above[a], above[b]) })
	var tiers [][]int
	for len(tier) > 0 {
		tiers, tier = append(tiers, tier), nil
		for _, node := range tiers[len(tiers)-1] {
			for _, next := range above[node] {
				if !placed[next] {
					placed[next], tier = true, append(tier, next)
				}
			}
		}
	}
	for i := range n.Nodes {
		if !placed[i] {
			tier = append(tier, i)
		}
	}
	if len(tier) > 0 {
		tiers = append(tiers, tier)
	}
	return tiers
}

const keyHeight vg.Length = 22

func (n *Network) size() vg.Point {
	const tierHeight, mostTiers, mostInColumn = 48, 8, 10
	tiers := n.Tiers()
	size := vg.Point{X: columnWidth, Y: keyHeight + 40 + tierHeight*vg.Length(min(mostTiers, max(2, len(tiers)))-1)}
	if slices.ContainsFunc(tiers, func(tier []int) bool { return len(tier) > mostInColumn }) {
		size.X = pageWidth
	}
	return size
}

func (n *Network) draw(c draw.Canvas) {
	area, tiers := draw.Crop(c, 0, 0, keyHeight+14, -12), n.Tiers()
	places := make([]vg.Point, len(n.Nodes))
	for level, tier := range tiers {
		for i, node := range tier {
			places[node] = vg.Point{X: area.X((float64(i) + 0.5) / float64(len(tier))), Y: area.Y(float64(level) / float64(max(1, len(tiers)-1)))}
		}
	}
	links := slices.Clone(n.Links)
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(a.Load, b.Load) })
	top := fullLoad(links)
	for _, link := range links {
		style := hairline(grey)
		if link.Load >= 0 {
			style = draw.LineStyle{Color: loadColour(link.Load / top), Width: 0.5 + 1.3*vg.Length(min(1, link.Load/top))}
		}
		c.StrokeLines(style, []vg.Point{places[link.From], middle(places[link.From], places[link.To])})
	}
	for _, tier := range tiers {
		n.drawTier(&c, tier, places, area.Size().X/vg.Length(len(tier)))
	}
	drawKey(&c, top, drawDrops(&c, links, places))
}

// middle is where a link's two directions meet. A link within a tier bends, to pass the nodes between its ends.
func middle(a, b vg.Point) vg.Point {
	at := between(a, b, 0.5)
	if a.Y == b.Y {
		at.Y += 10
	}
	return at
}

// fullLoad is the top of the scale of colours, which is lower for a lightly loaded fabric.
func fullLoad(ascending []Link) float64 {
	for _, top := range []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.5} {
		if len(ascending) > 0 && ascending[len(ascending)-1].Load <= top {
			return top
		}
	}
	return 1
}

func loadColour(share float64) color.Color {
	pale, mid, dark := color.RGBA{0xd9, 0xdd, 0xe1, 0xff}, color.RGBA{0x41, 0xa6, 0xd9, 0xff}, color.RGBA{0x08, 0x1d, 0x58, 0xff}
	if share < 0.5 {
		return blend(pale, mid, 2*share)
	}
	return blend(mid, dark, min(1, 2*share-1))
}

// drawTier names as many of the nodes as have room.
func (n *Network) drawTier(c *draw.Canvas, tier []int, places []vg.Point, room vg.Length) {
	style := centred(textOf(6.5))
	names, widest := make([]string, len(tier)), vg.Length(0)
	for i, node := range tier {
		names[i] = fit(n.Nodes[node].Name, style, max(40, min(room-5, 90)))
		widest = max(widest, style.Width(names[i])+4)
	}
	every := 1
	for vg.Length(every)*room < widest {
		every *= 2
	}
	for i, node := range tier {
		at := places[node]
		switch {
		case n.Nodes[node].Host:
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: min(2, room/3), Shape: draw.CircleGlyph{}}, at)
			at.Y -= 7
		case every == 1:
			fillBox(c, ink, at.X-widest/2, at.Y-5, at.X+widest/2, at.Y+5)
			fillBox(c, white, at.X-widest/2+0.5, at.Y-4.5, at.X+widest/2-0.5, at.Y+4.5)
		default:
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: min(2.5, room/3), Shape: draw.BoxGlyph{}}, at)
			if at.Y += 7; i%every == 0 {
				fillBox(c, white, at.X-widest/2, at.Y-3.5, at.X+widest/2, at.Y+3.5)
			}
		}
		if i%every == 0 {
			at.X = min(max(at.X, c.Min.X+widest/2), c.Max.X-widest/2)
			c.FillText(style, at, names[i])
		}
	}
}

// drawDrops crosses each direction that lost frames, gives the largest counts, and reports whether there were any.
func drawDrops(c *draw.Canvas, links []Link, places []vg.Point) bool {
	const mostCounts = 5
	links = slices.DeleteFunc(slices.Clone(links), func(link Link) bool { return link.Drops == 0 })
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(b.Drops, a.Drops) })
	spot := func(link Link) vg.Point {
		return between(places[link.From], middle(places[link.From], places[link.To]), 0.7)
	}
	for _, link := range links {
		c.DrawGlyphNoClip(Red.glyph(1.3+1.7*vg.Length(math.Sqrt(float64(link.Drops)/float64(links[0].Drops)))), spot(link))
	}
	style := textOf(6.5)
	style.Color = Red.colour()
	var taken []vg.Point
	for _, link := range links[:min(len(links), mostCounts)] {
		count := metric.Plain.Text(results.Number(link.Drops))
		at, width := spot(link).Add(vg.Point{X: 5}), style.Width(count)
		if at.X+width > c.Max.X {
			at.X -= width + 10
		}
		if slices.ContainsFunc(taken, func(p vg.Point) bool { return max(p.X-at.X, at.X-p.X) < 25 && max(p.Y-at.Y, at.Y-p.Y) < 7 }) {
			continue
		}
		taken = append(taken, at)
		fillBox(c, white, at.X-0.5, at.Y-3.3, at.X+width+0.5, at.Y+3.3)
		c.FillText(style, at, count)
	}
	return len(links) > 0
}

func drawKey(c *draw.Canvas, top float64, drops bool) {
	const steps, stepWidth = 20, 4
	y, left := c.Min.Y+12, c.Min.X+35
	c.FillText(smallText(), vg.Point{X: c.Min.X, Y: y}, "link busy")
	for i := range steps {
		x := left + vg.Length(i)*stepWidth
		fillBox(c, loadColour((float64(i)+0.5)/steps), x, y-2.5, x+stepWidth+0.2, y+2.5)
	}
	for _, share := range []float64{0, 0.5, 1} {
		c.FillText(centred(textOf(6.5)), vg.Point{X: left + vg.Length(share)*steps*stepWidth, Y: y - 8}, shortest(100*share*top)+"%")
	}
	at, words := vg.Point{X: left + steps*stepWidth + 18, Y: y}, "no frames dropped"
	if drops {
		c.DrawGlyphNoClip(Red.glyph(2.2), at)
		at.X, words = at.X+6, "frames dropped"
	}
	c.FillText(smallText(), at, words)
}

func (n *Network) rows() [][]string {
	rows := [][]string{{"from", "to", "utilisation", "drops"}}
	for _, link := range n.Links {
		rows = append(rows, []string{
			results.Inert(n.Nodes[link.From].Name), results.Inert(n.Nodes[link.To].Name),
			results.Number(link.Load).String(), strconv.FormatInt(link.Drops, 10),
		})
	}
	return rows
}
