package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

// step is some events of one kind, told in one line. Its Event is the first of them.
type step struct {
	outcome.Event
	until   units.Time
	count   int
	packets []int64
}

// likeness is what the events of a step have in common.
func likeness(event outcome.Event) outcome.Event {
	if event.Kind != outcome.Dropped && event.Kind != outcome.Trimmed {
		event.Attempt = 0
	}
	if event.Kind == outcome.Resent && strings.HasSuffix(event.Detail, "a round") {
		event.Detail = "a round"
	}
	event.At, event.Packet = 0, 0
	return event
}

// fold joins like events within each round. A round begins with a timeout, or when the sender goes back to resend.
func fold(events []outcome.Event) []*step {
	var steps []*step
	var lastSent outcome.Event
	open := map[outcome.Event]*step{}
	for _, event := range events {
		switch {
		case event.Kind == outcome.TimedOut:
			clear(open)
		case event.Kind == outcome.Resent && (lastSent.Kind != outcome.Resent || event.Packet <= lastSent.Packet):
			// The receiver learns of the new round later, and goes on discarding until then.
			maps.DeleteFunc(open, func(key outcome.Event, _ *step) bool { return key.Kind != outcome.Discarded })
		case event.Kind == outcome.Accepted && open[likeness(event)] == nil:
			maps.DeleteFunc(open, func(key outcome.Event, _ *step) bool { return key.Kind == outcome.Discarded })
		}
		if event.Kind == outcome.Sent || event.Kind == outcome.Resent {
			lastSent = event
		}
		key := likeness(event)
		s := open[key]
		if s == nil || event.Kind == outcome.Discarded && event.Packet <= s.packets[len(s.packets)-1] {
			s = &step{Event: event}
			s.Detail, open[key], steps = key.Detail, s, append(steps, s)
		}
		s.until, s.count, s.packets = event.At, s.count+1, append(s.packets, event.Packet)
	}
	return steps
}

// abridge chooses from a long story its beginning, its end, and its first timeouts with the drops that led to them.
func abridge(steps []*step) (kept []bool) {
	const head, tail, mostTimeouts = 25, 10, 10
	kept = make([]bool, len(steps))
	timeouts := 0
	for i, st := range steps {
		kept[i] = len(steps) <= 2*(head+tail) || i < head || i >= len(steps)-tail
		if st.Kind != outcome.TimedOut || timeouts == mostTimeouts {
			continue
		}
		kept[i], timeouts = true, timeouts+1
		for j := i - 1; j >= 0 && steps[j].Kind != outcome.TimedOut; j-- {
			if steps[j].Kind == outcome.Dropped && (IsReply(steps[j].Event) || slices.Contains(steps[j].packets, st.Packet)) {
				kept[j] = true
				break
			}
		}
	}
	return kept
}

// spans writes numbers as "3, 7-9". Unless all is set, it counts what comes after the first few.
func spans(numbers []int64, all bool) string {
	const mostShown = 6
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	var parts []string
	for len(numbers) > 0 && (all || len(parts) < mostShown) {
		length := 1
		for length < len(numbers) && numbers[length] == numbers[0]+int64(length) {
			length++
		}
		part := fmt.Sprint(numbers[0])
		if length > 1 {
			part += fmt.Sprint("-", numbers[length-1])
		}
		parts, numbers = append(parts, part), numbers[length:]
	}
	if len(numbers) > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(numbers))
	}
	return strings.Join(parts, ", ")
}
