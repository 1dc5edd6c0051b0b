package results

import "github.com/rocelab/rocelab/internal/base/catalog"

// remark returns the words with which one of the run's schemes explains a zero, or "".
func (s *Summary) remark(topic catalog.Topic) string {
	chosen := catalog.System{Recovery: s.Recovery, Congestion: s.Congestion, LB: s.LB, FlowControl: s.FlowControl, Protection: s.Schemes.Protection}
	return chosen.Remark(topic, figures{s})
}

// figures is a summary as a scheme's remarks see it.
type figures struct{ summary *Summary }

func (f figures) Number(key string) float64 {
	value, _ := f.summary.Lookup(key)
	return float64(value.Number)
}

func (f figures) Size(key string) string        { return Size(int64(f.Number(key))) }
func (f figures) Count(key, noun string) string { return Count(int64(f.Number(key)), noun) }
