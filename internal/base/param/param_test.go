package param

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rocelab/rocelab/units"
)

type Shared struct {
	Fast bool `key:"fast"`
}

type example struct {
	Timeout units.Time `key:"timeout" min:"1us" max:"1s" required:"yes" doc:"Wait."`
	Retries int        `key:"retries" none:"unlimited"`
	Small   uint8      `key:"small"`
	Gain    float64    `key:"gain"`
	Style   string     `key:"style" of:"paper,ns3"`
	ECN     struct {
		Kmin units.Bytes `key:"kmin"`
	} `key:"ecn"`
	Shared
	Untagged int
}

func TestSetThenFields(t *testing.T) {
	var e example
	for key, text := range map[string]string{
		"Timeout": " 4 ms ", "retries": "Unlimited", "small": "0x10", "gain": "1/256", "style": "NS3", "ecn.kmin": "100KB", "fast": "on",
	} {
		if err := Set(&e, key, text); err != nil {
			t.Fatal(err)
		}
	}
	want := []Field{
		{Key: "timeout", Kind: "time", Doc: "Wait.", Value: "4ms", Required: true},
		{Key: "retries", Kind: "count", Value: "unlimited"},
		{Key: "small", Kind: "count", Value: "16"},
		{Key: "gain", Kind: "number", Value: "0.00390625"},
		{Key: "style", Kind: "paper|ns3", Value: "ns3"},
		{Key: "ecn.kmin", Kind: "size", Value: "100KB"},
		{Key: "fast", Kind: "flag", Value: "true"},
	}
	if diff := cmp.Diff(want, Fields(&e)); diff != "" || e.Retries != None {
		t.Error(diff, e.Retries)
	}
}

func TestLeadingZeroIsNotOctal(t *testing.T) {
	var e example
	if err := Set(&e, "retries", "010"); err != nil || e.Retries != 10 {
		t.Error(e.Retries, err)
	}
}

func TestRefusalChangesNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"timeout", "0", "timeout: 0 is below the least allowed, 1us"},
		{"timeout", "2s", "above the most allowed, 1s"},
		{"retries", "-1", `"-1" is negative, or "unlimited"`},
		{"retries", "1.5", "not a whole number"},
		{"retries", "99999999999999999999", "too large"},
		{"small", "256", "too large"},
		{"gain", "NaN", "not a finite number"},
		{"gain", "1/0", "not a finite number"},
		{"style", "papre", `did you mean "paper"?`},
		{"fast", "maybe", "neither true nor false"},
		{"timeuot", "1ms", `unknown key "timeuot"; did you mean "timeout"?`},
		{"untagged", "1", "known: timeout, retries"},
	} {
		var e example
		if err := Set(&e, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) || e != (example{}) {
			t.Errorf("%s=%s gave %v and %+v; want %q", c[0], c[1], err, e, c[2])
		}
	}
	if err := Set(&example{}, "nothing", "1"); !errors.Is(err, ErrUnknownKey) {
		t.Error(err)
	}
}
