package engine_test

import (
	"strings"
	"testing"

	"github.com/rocelab/rocelab/internal/sim/engine"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/scenario"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/loader"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// The fabrics of most tests: 100 Gb/s, 1 µs a link.
const (
	star4       = "topology: {star: {hosts: 4, rate: 100Gbps, delay: 1us}}\n"
	star9       = "topology: {star: {hosts: 9, rate: 100Gbps, delay: 1us}}\n"
	leafSpine16 = "topology: {leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, rate: 100Gbps, delay: 1us}}\n"
)

func load(t testing.TB, yaml string, set ...string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(strings.ReplaceAll(yaml, "\t", "")), scenario.Options{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func runWith(t testing.TB, s *scenario.Scenario, options engine.Options) *outcome.Outcome {
	t.Helper()
	if options.Datapath == "" {
		options.Datapath = loader.Native
	}
	o, err := engine.Run(t.Context(), &s.Setup, options)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func run(t testing.TB, yaml string, set ...string) *outcome.Outcome {
	t.Helper()
	return runWith(t, load(t, yaml, set...), engine.Options{})
}

// finish runs a scenario whose flows must all finish.
func finish(t testing.TB, yaml string, set ...string) *outcome.Outcome {
	t.Helper()
	o := run(t, yaml, set...)
	requireFinished(t, o)
	return o
}

func requireFinished(t testing.TB, o *outcome.Outcome) {
	t.Helper()
	for id, result := range o.Results {
		if result.Status != outcome.Finished || result.Delivered != o.Flows[id].Bytes {
			t.Fatalf("flow %d is %v with %d of %d bytes: %s %q", id, result.Status, result.Delivered, o.Flows[id].Bytes, o.Failures[id], o.Stall)
		}
	}
}

// seen is a RoCE frame as it reached the far end of a link.
type seen struct {
	roce.Packet
	at      units.Time
	dropped string
}

// watch runs a scenario and returns the RoCE frames of each link direction, by a name such as "h0>s0".
func watch(t testing.TB, yaml string, set ...string) (*outcome.Outcome, map[string][]seen) {
	t.Helper()
	s, frames := load(t, yaml, set...), map[string][]seen{}
	o := runWith(t, s, engine.Options{Capture: func(at units.Time, port topology.Port, frame []byte, dropped string) {
		one := seen{at: at, dropped: dropped}
		if one.Decode(frame) == nil {
			one.Payload, one.Trailer = nil, nil
			frames[s.Graph.PortName(port)] = append(frames[s.Graph.PortName(port)], one)
		}
	}})
	return o, frames
}

func psnsOf(frames []seen) (psns []roce.PSN) {
	for _, frame := range frames {
		psns = append(psns, frame.PSN)
	}
	return psns
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectNear(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(got >= want*(1-tolerance) && got <= want*(1+tolerance)) {
		t.Errorf("%s: got %.5g, want %.5g within %g%%", what, got, want, 100*tolerance)
	}
}
