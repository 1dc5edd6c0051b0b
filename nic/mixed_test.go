package nic

import (
	"math/rand/v2"
	"testing"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// With READs among other work, both directions can have a hole at once, and each is reported only once.
func TestMixedWorkNeedsNoTimeoutIfImportantPacketsArrive(t *testing.T) {
	const requests, room, loss = 12, 5000, 0.25
	protection, err := catalog.Resolve[recovery.Protection](catalog.Protection, "nuwa-nic", nil, units.Scale{Buffer: units.MiB})
	mustNotFail(t, err)
	for _, scheme := range []string{"gbn", "sr"} {
		t.Run(scheme, func(t *testing.T) {
			for seed := range uint64(150) {
				random, timeouts := rand.New(rand.NewPCG(seed, 0)), 0
				w := newWirePair(t, func(s *pairSetup) { s.scheme, s.protection = scheme, protection.Scheme })
				w.lose = func(p *roce.Packet) bool { return p.DSCP.Tag()&roce.Important == 0 && random.Float64() < loss }
				w.a.config.OnTimeout = func(units.Time, *QP, recovery.Flight) { timeouts++ }
				var want []Completion
				for id := range uint64(requests) {
					operation, length := []Operation{Write, Read}[random.IntN(2)], random.IntN(room)
					w.post(w.remote(id, operation, int(id)*room, length))
					want = append(want, Completion{ID: id, Operation: operation, Bytes: int64(length)})
				}
				w.run()
				if w.wantCompletions(&w.a, want...); timeouts > 0 || t.Failed() {
					t.Fatalf("seed %d: %d timeouts", seed, timeouts)
				}
			}
		})
	}
}
