package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// startLayers finds each port's layer, and sums the samples so far, which are still those of all ports.
func (s *sampler) startLayers() {
	g := s.job.setup.Graph
	tiers, places := g.Tiers(), map[[2]int]int{}
	endsOf := func(port int) [2]int {
		return [2]int{tiers[g.Owner(topology.Port(port))], tiers[g.Neighbour(topology.Port(port))]}
	}
	for port := range s.totals {
		places[endsOf(port)] = 0
	}
	for i, ends := range slices.SortedFunc(maps.Keys(places), func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }) {
		places[ends], s.series.Layers = i, append(s.series.Layers, outcome.Layer{From: ends[0], To: ends[1]})
	}
	s.layerOf = make([]int32, len(s.totals))
	for port := range s.layerOf {
		s.layerOf[port] = int32(places[endsOf(port)])
		s.series.Layers[s.layerOf[port]].Ports++
	}
	rest := s.series.Ports
	for _, at := range s.times {
		layers := s.idleLayers(at)
		for ; len(rest) > 0 && rest[0].At == at; rest = rest[1:] {
			addToLayer(&layers[s.layerOf[rest[0].Port]], &rest[0])
		}
		s.keepLayers(layers)
	}
}

// idleLayers returns an empty sample of each layer, or nil if the series has no layers.
func (s *sampler) idleLayers(at units.Time) (layers []outcome.LayerSample) {
	for i := range s.series.Layers {
		layers = append(layers, outcome.LayerSample{Layer: int32(i), PortSample: outcome.PortSample{At: at, Port: -1}})
	}
	return layers
}

func (s *sampler) keepLayers(layers []outcome.LayerSample) {
	s.series.LayerSamples = append(s.series.LayerSamples, slices.DeleteFunc(layers, func(l outcome.LayerSample) bool { return l.Port < 0 })...)
}

func addToLayer(layer *outcome.LayerSample, sample *outcome.PortSample) {
	if layer.Port < 0 || sample.Queue > layer.Queue {
		layer.Port = sample.Port
	}
	addSample(&layer.PortSample, sample)
}
