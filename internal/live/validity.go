package live

import (
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/units"
)

// A late event keeps its time on the lab's clock, so lateness changes a run only where the machine's clock reaches
// into the lab: at programs, which answer when they really get a frame, and at a host's link with no rate, which is
// busy until the machine has sent its frame.

// toleratedLag is the share of a run's time for which the machine may have held it up in those ways.
const toleratedLag = 0.05

// lag measures the lab's time during which something was overdue. Spans that overlap count once.
type lag struct{ total, until units.Time }

func (g *lag) add(due, done units.Time) {
	if from := max(due, g.until); done > from {
		g.total, g.until = g.total+done-from, done
	}
}

// upTo leaves out what lies after the fabric's present time, which is never before a span's beginning.
func (g *lag) upTo(now units.Time) units.Time { return g.total - max(0, g.until-now) }

// lags are the two ways in which lateness reaches a result.
type lags struct{ programs, hostLinks units.Time }

func (l *Lab) lagsSoFar() lags {
	return lags{l.programLag.upTo(l.fabric.Now()), l.hostLinkLag.upTo(l.fabric.Now())}
}

// meetProgram notes that the lab and a program, or an outside device, exchange something now.
func (l *Lab) meetProgram() { l.programWaited(l.fabric.Now(), l.clock.now()) }

// programWaited passes over a wait that is short beside the round trip, which is what paces a program's traffic.
func (l *Lab) programWaited(due, done units.Time) {
	if done-due > l.config.Scenario.Scale.RTT/4 {
		l.programLag.add(due, done)
	}
}

// freeHostLink returns when a host's link with no rate has sent its frame, which is now.
func (l *Lab) freeHostLink() units.Time {
	now := l.clock.now()
	if l.clock.wall(now-l.fabric.Now()) >= lateFrame {
		l.hostLinkLag.add(l.fabric.Now(), now)
	}
	return now
}

// machineLosses counts the frames that the machine has lost since the lab came up.
func (l *Lab) machineLosses(ports []PortStatus) (lost int64) {
	for _, port := range ports {
		lost += port.Drops[pipeline.DropHost.String()]
	}
	for _, device := range l.outside {
		device.countOverruns()
		lost += device.lost
	}
	return lost
}

// interference says how the machine changed a run's result, given what it lost and held up during the run.
func interference(g *topology.Graph, o *outcome.Outcome, lost int64, held lags) (reasons []string) {
	if lost > 0 {
		reasons = append(reasons, fmt.Sprintf("the machine lost %s that no fault or full buffer explains; "+
			"leave the lab's interfaces as they are, and lower the load of its programs", results.Count(lost, "frame")))
	}
	var rated, rateless units.Time // the busiest of each kind of link
	shaped := false
	for id, port := range o.Ports {
		link := g.Link(topology.Port(id))
		if shaped = shaped || port.Frames > 0 && !isUnshaped(link); link.Rate > 0 {
			rated = max(rated, port.Busy)
		} else {
			rateless = max(rateless, port.Busy)
		}
	}
	// With nothing to emulate, the machine's speed is what the run measures.
	if !shaped {
		return reasons
	}
	tolerated := units.Time(toleratedLag * float64(o.Elapsed))
	if held.programs > tolerated {
		reasons = append(reasons, fmt.Sprintf("the machine was late for the programs in the hosts during %.0f%% of the run, which changed "+
			"their traffic beside the workload; run it without them, %s", 100*float64(held.programs)/float64(o.Elapsed), overloadAdvice))
	}
	if held.hostLinks > tolerated || rated > 0 && rateless > rated {
		reasons = append(reasons, "the machine could not keep up with the shaped links, and a host's link with no rate "+
			"made that part of the flows' times; give every link a rate")
	}
	return reasons
}

// withholdTimes takes from an outcome the figures that would pass for measurements and are none.
func withholdTimes(g *topology.Graph, o *outcome.Outcome) {
	noIdeal := slices.ContainsFunc(g.Links, func(link topology.Link) bool { return link.Rate == 0 })
	for id := range o.Results {
		result := &o.Results[id]
		if noIdeal {
			result.Ideal = 0
		}
		if len(o.Invalid) > 0 && result.Status == outcome.Finished {
			result.Status, result.FCT, o.Failures[id] = outcome.Failed, 0, "invalid run"
		}
	}
}
