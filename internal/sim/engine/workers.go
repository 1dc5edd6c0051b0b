package engine

import (
	"slices"

	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/sim/fabric"
	"github.com/rocelab/rocelab/internal/spec/fault"
)

// Work says how a run was divided. Unlike its results, that depends on the number of workers.
type Work struct {
	Shards int
	fabric.Load
}

// dividedConfig describes the fabric with its nodes divided among the workers.
func (s *Setup) dividedConfig(options *Options) fabric.Config {
	config := s.fabricConfig()
	if options.TraceFlow != nil || s.needsOneShard(&config) {
		return config
	}
	config.Shards, config.Threads, config.Shuffle = options.Workers, options.Workers, options.Shuffle
	if options.Shuffle != nil {
		// A shard is a share of the work, so it takes many more of them than nodes to part all the nodes.
		config.Shards, config.Threads = 64*len(s.Graph.Nodes), 1
	}
	return config
}

// needsOneShard reports whether something crosses the fabric at once, and with no warning a window ahead. A fault that
// matches a flow learns of it on every link as it starts. Over short links, a flow can start and end within a window.
func (s *Setup) needsOneShard(config *fabric.Config) bool {
	return slices.ContainsFunc(s.Faults, func(spec fault.Spec) bool { return spec.Match.Flow != param.None }) ||
		(s.Workload.Crosses() || s.Workload.Grows()) && config.HasShortLinks()
}
