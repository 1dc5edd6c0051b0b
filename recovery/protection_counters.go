package recovery

import (
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/traffic"
)

// Counters returns those of important packets, if NICs or switches mark any.
func (p *Protection) Counters() []traffic.Counter {
	if p.NewMarker == nil && p.Recognition == nil {
		return nil
	}
	important := func(e traffic.Event) bool { return e.Tag&roce.Important != 0 }
	marked := func(e traffic.Event) bool {
		return important(e) && (e.Kind == traffic.Sent || e.Kind == traffic.Retagged)
	}
	return []traffic.Counter{
		{Name: "protection.protected", Of: marked},
		{Name: "protection.protected_data", Of: func(e traffic.Event) bool { return marked(e) && !e.Reply }},
		{Name: "protection.dropped_by_buffer", Of: func(e traffic.Event) bool { return important(e) && e.Kind == traffic.Refused }},
		{Name: "protection.dropped_by_fault", Of: func(e traffic.Event) bool { return important(e) && e.Kind == traffic.Lost }},
	}
}
