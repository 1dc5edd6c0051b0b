package congestion

import "github.com/rocelab/rocelab/units"

// roundTrips counts time in ACKs. A round is over when a packet that was sent after it began is acknowledged.
type roundTrips struct{ end int64 }

func (r *roundTrips) over(ack *Ack) bool { return ack.Acked > r.end }

// turn begins a new round if the last is over, and reports whether it did.
func (r *roundTrips) turn(ack *Ack) bool {
	if !r.over(ack) {
		return false
	}
	r.end = ack.Sent
	return true
}

// rewoundRounds counts rounds as the ns-3 models do, from the sender's place. That falls when it goes back, so
// rounds go on while it resends.
type rewoundRounds struct{ roundTrips }

func (r *rewoundRounds) turn(ack *Ack) bool {
	if !r.over(ack) {
		return false
	}
	r.end = ack.Next
	return true
}

// bound lets the link's rate win over a floor that is above it.
func bound(rate, floor, line units.Rate) units.Rate { return min(line, max(floor, rate)) }
