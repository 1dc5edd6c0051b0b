package traffic

import (
	"errors"

	"github.com/rocelab/rocelab/units"
)

// LaneMarking has switches with the flow control "credit" set FECN at the root of congestion: a lane that is
// long although it has credit.
type LaneMarking struct {
	// Share is the depth above which a lane is long, as a share of a lane's buffer.
	Share float64
	// Chance is that of a mark on each data packet of at least MinLength that leaves such a lane.
	Chance    float64
	MinLength units.Bytes
	// Victims has lanes that are short of credit mark too.
	Victims bool
}

// CheckMarking refuses a plan whose congestion control needs marks that this flow control cannot give.
func (f *FlowControl) CheckMarking(plan *Plan) error {
	switch {
	case plan.LaneMarking != nil && !f.MarksLanes:
		return errors.New("this congestion control finds the root of congestion by a lane's credit, so it needs flow_control credit")
	case plan.QueueMarking != nil && !f.MarksQueues:
		return errors.New("this congestion control watches each message's own queue, so it needs flow_control flowstar")
	}
	return nil
}
