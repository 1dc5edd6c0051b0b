package lab_test

import (
	"testing"

	"github.com/rocelab/rocelab/congestion"
	"github.com/rocelab/rocelab/lab"
	"github.com/rocelab/rocelab/units"
)

// counting sends at the line's rate, and counts its packets.
type counting struct {
	line units.Rate
	sent int64
}

func (c *counting) Rate(units.Time) units.Rate        { return c.line }
func (c *counting) Window() units.Bytes               { return 0 }
func (c *counting) OnSent(units.Time, units.Bytes)    { c.sent++ }
func (c *counting) OnAck(units.Time, congestion.Ack)  {}
func (c *counting) AddCounts(counts map[string]int64) { counts["paced"] += c.sent }

func (c *counting) OnNotification(units.Time, congestion.Notification) congestion.Reaction {
	return congestion.Stay
}

func init() {
	congestion.Register("counting", "Counts its packets.", func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (congestion.Scheme, error) {
			return congestion.Scheme{NewController: func(line units.Rate) congestion.Controller { return &counting{line: line} }}, nil
		})
	lab.RegisterCounter("paced", "Packets that the controller paced.")
	lab.RegisterSystem("mine", lab.System{Congestion: "counting", FlowControl: "pfc"})
}

func TestAUsersPresetAndCounter(t *testing.T) {
	for _, workers := range []int{1, 3} {
		summary, err := lab.Run(t.Context(), "../examples/demo.yaml", lab.RunOptions{Datapath: "native", Workers: workers, Set: []string{
			"system=mine", "faults=[]", "workload=[{permutation: {size: 10KiB}}]", "expect=[counters.paced == 80, congestion == counting, lb == ecmp]",
		}})
		if err != nil {
			t.Fatal(err)
		}
		if paced, err := summary.Number("counters.paced"); paced != 80 || err != nil || len(summary.Faults()) > 0 {
			t.Errorf("%d workers counted %v (%v) of eight flows' ten packets:\n%v", workers, paced, err, summary)
		}
	}
}
