package catalog

import (
	"errors"
	"testing"

	"github.com/rocelab/rocelab/units"
)

const testKind Kind = "timer"

type timer struct {
	Preset string     `key:"preset" of:"quick,slow"`
	Period units.Time `key:"period"`
	Tries  int        `key:"tries"`
}

func (t *timer) ApplyPreset(scale units.Scale) {
	t.Period, t.Tries = scale.RTT, 1
	if t.Preset == "slow" {
		t.Period, t.Tries = 10*scale.RTT, 5
	}
}

func registerTimer() {
	Register(testKind, "Plain", "A timer.", func(units.Scale) timer { return timer{Preset: "quick"} },
		func(t timer, _ units.Scale) (timer, error) {
			if t.Tries == 0 {
				return t, errors.New("it never tries")
			}
			return t, nil
		})
}

func init() { registerTimer() }

var scale = units.Scale{RTT: 8 * units.Microsecond}

func TestSettingsOverrideThePresetInAnyOrder(t *testing.T) {
	choice, err := Resolve[timer](testKind, "PLAIN", []Setting{{"tries", "2"}, {"preset", "slow"}}, scale)
	if want := (timer{"slow", 80 * units.Microsecond, 2}); err != nil || choice.Scheme != want || choice.Name != "plain" {
		t.Fatalf("got %+v, %v", choice, err)
	}
	if got := choice.Fields[1].Value; got != "80us" {
		t.Errorf("the period shows as %s", got)
	}
}

func TestDescribeFollowsTheFabric(t *testing.T) {
	if all := Describe(testKind, scale); len(all) != 1 || all[0].Summary != "A timer." || all[0].Defaults[1].Value != "8us" {
		t.Errorf("got %+v", all)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	_, err := Resolve[timer](testKind, "plian", nil, scale)
	if err == nil || err.Error() != `unknown timer "plian"; did you mean "plain"?` {
		t.Error(err)
	}
	_, err = Resolve[timer](testKind, "plain", []Setting{{"tries", "2"}, {"period", "soon"}}, scale)
	if blamed, ok := errors.AsType[*SettingError](err); !ok || blamed.Index != 1 {
		t.Error(err)
	}
	_, err = Resolve[timer](testKind, "plain", []Setting{{"tries", "0"}}, scale)
	if err == nil || err.Error() != "timer plain: it never tries" {
		t.Error(err)
	}
}

func TestANameIsRegisteredOnce(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the second registration was taken")
		}
	}()
	registerTimer()
}
