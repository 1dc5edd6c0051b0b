package report

import (
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/internal/analysis/explain"
	"github.com/rocelab/rocelab/internal/analysis/figure"
	"github.com/rocelab/rocelab/internal/analysis/metric"
	"github.com/rocelab/rocelab/internal/analysis/results"
	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

// closeUp shows the round trips around a flow's first trouble, if the whole flow is too long for them to be seen.
func closeUp(story *explain.Story, summary *results.Summary) []figure.Figure {
	const before, after, longer = 1, 4, 4
	rtt, events := units.Time(summary.Fabric.RTTNs)*units.Nanosecond, story.Events
	first := slices.IndexFunc(events, func(e outcome.Event) bool {
		return e.Kind == outcome.Dropped || e.Kind == outcome.Trimmed || e.Kind == outcome.Resent
	})
	if first < 0 || events[len(events)-1].At-events[0].At < longer*(before+after)*rtt {
		return nil
	}
	var near []outcome.Event
	for _, event := range events {
		if event.At >= events[first].At-before*rtt && event.At <= events[first].At+after*rtt {
			near = append(near, event)
		}
	}
	chart := sequenceChart(near, story.Flow.StartNs, true)
	if chart == nil {
		return nil
	}
	return []figure.Figure{{
		Name: "sequence-close", Title: fmt.Sprintf("Flow %d, around its first loss or resend", story.Flow.ID), Drawing: chart,
		Caption: fmt.Sprintf("From one round trip before it to %d after.", after),
	}}
}

// sequenceChart plots each packet's number against the time of each thing that happened to it.
func sequenceChart(events []outcome.Event, startNs results.Number, isClose bool) figure.Drawing {
	// What is rarer comes later, and so lies on top.
	const sent, acknowledged, resent, spurious, nak, lostReply, trimmed, dropped, timeout = 0, 1, 2, 3, 4, 5, 6, 7, 8
	series := []figure.Series{
		sent:         {Name: "sent", Style: figure.Blue, Mark: figure.Dots},
		acknowledged: {Name: "ACK arrived", Style: figure.Grey, Mark: figure.Dots},
		resent:       {Name: "resent, needed", Style: figure.Green, Mark: figure.Dots},
		spurious:     {Name: "resent, spurious", Style: figure.Orange, Mark: figure.Dots},
		nak:          {Name: "NAK arrived", Style: figure.Purple, Mark: figure.Highlights},
		lostReply:    {Name: "reply dropped", Style: figure.Black, Mark: figure.Highlights},
		trimmed:      {Name: "trimmed", Style: figure.Sky, Mark: figure.Highlights},
		dropped:      {Name: "dropped", Style: figure.Red, Mark: figure.Highlights},
		timeout:      {Name: "timeout", Style: figure.Black, Mark: figure.Rules},
	}
	for _, event := range events {
		var kind int
		switch {
		case event.Kind == outcome.TimedOut:
			kind = timeout
		case event.Packet < 0:
			continue
		case event.Kind == outcome.Sent:
			kind = sent
		case event.Kind == outcome.Resent && event.Spurious:
			kind = spurious
		case event.Kind == outcome.Resent:
			kind = resent
		case event.Kind == outcome.Trimmed:
			kind = trimmed
		case event.Kind == outcome.Dropped && explain.IsReply(event):
			kind = lostReply
		case event.Kind == outcome.Dropped:
			kind = dropped
		case event.Kind == outcome.Replied && event.Frame == "ack":
			kind = acknowledged
		case event.Kind == outcome.Replied && (event.Frame == "nak" || event.Frame == "rnr"):
			kind = nak
		default:
			continue
		}
		point := figure.Point{X: max(0, event.At.Nanoseconds()-float64(startNs)), Y: float64(max(0, event.Packet))}
		series[kind].Points = append(series[kind].Points, point)
	}
	if series = slices.DeleteFunc(series, func(s figure.Series) bool { return len(s.Points) == 0 }); len(series) == 0 {
		return nil
	}
	return &figure.Lines{
		X:      figure.Axis{Label: "Time since the flow's start", Column: "since_start_ns", Unit: metric.Nanoseconds, Free: isClose},
		Y:      figure.Axis{Label: "Packet", Column: "packet", Whole: true, Free: isClose},
		Series: series, Wide: true,
	}
}
