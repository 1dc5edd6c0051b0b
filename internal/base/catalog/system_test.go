package catalog

import (
	"slices"
	"testing"
)

func TestASystemNamesOnlyWhatItChanges(t *testing.T) {
	RegisterSystem(System{Name: "Zed", LB: "Spray"})
	RegisterSystem(System{Name: "abc", Recovery: "other"})
	RegisterDefaultSystem(System{Name: "plain", Recovery: "r", Congestion: "c", LB: "l", FlowControl: "f", Protection: "p"})
	defer clear(systems)
	var got []string
	for _, system := range Systems() {
		got = append(got, system.Name+" "+system.Scheme(Recovery)+" "+system.Scheme(LB))
	}
	if want := []string{"plain r l", "abc other l", "zed r spray"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	defer func() {
		if recover() == nil {
			t.Error("the default's name was registered again")
		}
	}()
	RegisterSystem(System{Name: "plain"})
}
