package fabric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/traffic"
	"github.com/rocelab/rocelab/units"
)

func (p *port) eachQueued(visit func(*frame)) {
	for i := range p.queues {
		for fr := p.queues[i].head; fr != nil; fr = fr.next {
			visit(fr)
		}
	}
	if p.discipline != nil {
		p.discipline.Each(func(view traffic.Frame) { visit(frameOf(view)) })
	}
}

func (p *port) isStopped() bool {
	return p.blocked != 0 || p.discipline != nil && p.state.Depth > 0 && !p.discipline.Ready(p.blocked)
}

// mostLines bounds each list in the report of a stall.
const mostLines = 12

// Blockages says which link directions flow control has stopped, and what each waits for. If they wait in a
// circle, that comes first. Then come the frames that switch modules hold.
func (f *Fabric) Blockages() []string {
	g := f.config.Graph
	// A stopped port waits for the ports that hold what it sent earlier.
	waitsFor := make([][]*port, len(f.ports))
	for i := range f.ports {
		holder := &f.ports[i]
		holder.eachQueued(func(fr *frame) {
			if fr.in == nil {
				return
			}
			if from := fr.in.id.Peer(); f.ports[from].isStopped() && !slices.Contains(waitsFor[from], holder) {
				waitsFor[from] = append(waitsFor[from], holder)
			}
		})
	}
	names := func(ports []*port) (all []string) {
		for _, p := range ports {
			all = append(all, g.PortName(p.id))
		}
		return all
	}
	var lines []string
	if circle := f.findCircle(waitsFor); circle != nil {
		lines = append(lines, "flow control is in deadlock: "+strings.Join(names(append(circle, circle[0])), " waits for "))
	}
	for i := range f.ports {
		if p := &f.ports[i]; p.isStopped() && len(lines) < mostLines {
			line := fmt.Sprintf("%s is stopped by %s, with %v queued", g.PortName(p.id), g.Nodes[g.Neighbour(p.id)].Name, units.Bytes(p.state.Depth))
			if len(waitsFor[i]) > 0 {
				line += "; it waits for " + strings.Join(names(waitsFor[i]), " and ")
			}
			lines = append(lines, line)
		}
	}
	return append(lines, f.heldFrames()...)
}

func (f *Fabric) heldFrames() (lines []string) {
	g := f.config.Graph
	for i := range f.ports {
		in := &f.ports[i]
		for _, m := range in.eachModule() {
			if own := &m.ports[in.index]; own.heldFrames > 0 && len(lines) < mostLines {
				lines = append(lines, fmt.Sprintf("the switch module of %s holds %v at %s, in %d of the frames that came over %s",
					m.kind, units.Bytes(own.heldBytes), g.Nodes[in.node.index].Name, own.heldFrames, g.PortName(in.id.Peer())))
			}
		}
	}
	return lines
}

func (f *Fabric) findCircle(waitsFor [][]*port) []*port {
	var path []*port
	done := make([]bool, len(f.ports))
	var visit func(p *port) []*port
	visit = func(p *port) []*port {
		if start := slices.Index(path, p); start >= 0 {
			return path[start:]
		}
		if done[p.id] {
			return nil
		}
		done[p.id], path = true, append(path, p)
		for _, next := range waitsFor[p.id] {
			if circle := visit(next); circle != nil {
				return circle
			}
		}
		path = path[:len(path)-1]
		return nil
	}
	for i := range f.ports {
		if circle := visit(&f.ports[i]); circle != nil {
			return circle
		}
	}
	return nil
}
