package fabric

import (
	"github.com/rocelab/rocelab/internal/catalog"
	"github.com/rocelab/rocelab/units"
)

// FlowControl is a scenario's "flow_control". Its zero value is none.
type FlowControl struct{}

func init() {
	catalog.Register(catalog.FlowControl, "none", "A full queue drops.",
		func(units.Scale) struct{} { return struct{}{} },
		func(struct{}, units.Scale) (FlowControl, error) { return FlowControl{}, nil })
}
