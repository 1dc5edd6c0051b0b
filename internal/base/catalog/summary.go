package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Counter is a number that a scheme adds to the summary, under the key "counters.NAME".
type Counter struct{ Name, Doc string }

var counters = map[string]Counter{}

// RegisterCounter makes a counter known before any run, so that expect lines and sweeps can name it. Schemes may
// share one. It is meant for init functions, and panics if the name could not be part of a key.
func RegisterCounter(name, doc string) {
	if !regexp.MustCompile(`^[a-z][a-z0-9_.]*$`).MatchString(name) {
		panic(fmt.Sprintf("the counter %q needs a name of lower-case letters, digits, _ and .", name))
	}
	counters[name] = Counter{name, doc}
}

// Counters lists the counters by name.
func Counters() []Counter {
	var all []Counter
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		all = append(all, counters[name])
	}
	return all
}

// Figures gives a run's numbers by their keys in summary.json.
type Figures interface {
	Number(key string) float64
	// Size and Count write a number for a person, as "41 KB" and "1,200 frames".
	Size(key string) string
	Count(key, noun string) string
}

// Topic is a count in the summary that a scheme can explain when it is zero.
type Topic uint8

// The topics.
const (
	NoPauses Topic = iota
	NoTrims
	// NoThreshold is the lack of marks on a fabric where no port has a kmin.
	NoThreshold
)

type remarkKey struct {
	kind   Kind
	scheme string
	topic  Topic
}

var remarks = map[remarkKey]func(Figures) string{}

// RegisterRemark gives the words with which a scheme explains a zero. They follow "no pauses", "none" or "no marks"
// directly, so they start with a colon or a comma.
func RegisterRemark(kind Kind, scheme string, topic Topic, words func(Figures) string) {
	remarks[remarkKey{kind, scheme, topic}] = words
}

// Remark returns what the first of a run's schemes that has words on a topic says, or "".
func (s System) Remark(topic Topic, figures Figures) string {
	for _, kind := range Kinds {
		if words := remarks[remarkKey{kind, s.own(kind), topic}]; words != nil {
			return words(figures)
		}
	}
	return ""
}
