package lb

import (
	"math/rand/v2"

	"github.com/rocelab/rocelab/units"
)

type repsParams struct {
	Cache     int        `key:"cache" min:"1" max:"1024" doc:"Source ports kept from ACKs without a mark."`
	Entropies int        `key:"entropies" min:"1" max:"16384" doc:"Source ports to choose from. The UEC simulator has 64."`
	Freeze    units.Time `key:"freeze" doc:"After a timeout, only cached ports are used for this long."`
	Explore   int        `key:"explore" doc:"Packets that take random ports when that ends."`
}

func init() {
	Register("reps", "REPS: the NIC sprays by source port, and uses again the ports whose ACKs came back unmarked.",
		func(scale units.Scale) repsParams {
			return repsParams{Cache: 8, Entropies: 1 << 14, Freeze: scale.FitTime(10 * units.Millisecond), Explore: 16}
		},
		func(p repsParams, _ units.Scale) (Policy, error) {
			return Policy{Switch: "ecmp", NewChooser: func(seed uint64) Chooser {
				return &reps{params: &p, random: *rand.NewPCG(seed, 0), cache: make([]uint16, p.Cache)}
			}}, nil
		})
}

type reps struct {
	params *repsParams
	random rand.PCG
	// cache is a ring that is written at head. It has filled values, of which the latest unused have not been taken.
	cache                []uint16
	head, filled, unused int
	// reuse goes round the cache while it is frozen.
	reuse     int
	frozen    bool
	thawAt    units.Time
	exploring int
}

func (r *reps) Entropy(units.Time) uint16 {
	switch {
	case r.exploring > 0:
		r.exploring--
	case r.unused > 0:
		oldest := (r.head + len(r.cache) - r.unused) % len(r.cache)
		r.unused--
		return r.cache[oldest]
	case r.frozen && r.filled > 0:
		r.reuse = (r.reuse + 1) % r.filled
		return r.cache[r.reuse]
	}
	return uint16(r.random.Uint64() % uint64(r.params.Entropies))
}

func (r *reps) OnAck(now units.Time, entropy uint16, marked bool) {
	if r.frozen && now >= r.thawAt {
		r.frozen, r.head, r.filled, r.unused, r.exploring = false, 0, 0, 0, r.params.Explore
	}
	if marked {
		return
	}
	size := len(r.cache)
	r.cache[r.head] = entropy
	r.head, r.filled, r.unused = (r.head+1)%size, min(r.filled+1, size), min(r.unused+1, size)
}

func (r *reps) OnTimeout(now units.Time) {
	if !r.frozen && r.exploring == 0 {
		r.frozen, r.thawAt = true, now+r.params.Freeze
	}
}
