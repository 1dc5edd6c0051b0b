package loader

import (
	"sync/atomic"
	"time"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	netnslab "github.com/rocelab/rocelab/netns-lab"
)

var _ pipeline.Live = (*kernel)(nil)

func (k *kernel) Namespaces() *netnslab.Lab { return k.namespaces }

func (k *kernel) Listen(origin time.Duration, receive func(pipeline.Report)) int {
	k.crossing.origin, k.onReport = int64(origin), receive
	return k.objects.Maps[ringMap].FD()
}

func (k *kernel) report(r *record, frame []byte) {
	if r.kind != verdictReport && k.onReport != nil {
		k.onReport(pipeline.Report{Kind: r.kind, At: r.now, Verdict: &r.verdict, Frame: frame})
	}
}

func (k *kernel) Poll(limit int) {
	k.crossing.sleeping.Store(0)
	for range limit {
		record, frame := k.ring.peek()
		if record == nil {
			return
		}
		k.report(record, frame)
		k.ring.release()
	}
}

func (k *kernel) Doze() bool {
	k.crossing.sleeping.Store(1)
	return k.ring.empty()
}

func (k *kernel) Capture(port int32, on bool) {
	if on {
		atomic.OrUint64(&k.wires[port].flags, wireCaptured)
	} else {
		atomic.AndUint64(&k.wires[port].flags, ^uint64(wireCaptured))
	}
}

func (k *kernel) Wire(port int32) pipeline.Wire {
	shared := &k.wires[port]
	wire := pipeline.Wire{Frames: shared.frames, Bytes: shared.bytes, Marks: shared.marks, Drops: shared.drops}
	// A frame may be under way on another CPU, but not for long.
	const tries, pause = 20, 50 * time.Microsecond
	missing := func() int64 { return atomic.LoadInt64(&shared.sent) - atomic.LoadInt64(&shared.arrived) }
	lost := missing()
	for try := 0; try < tries && lost > 0; try++ {
		for start := time.Now(); time.Since(start) < pause; {
			lost = min(lost, missing())
		}
	}
	wire.Drops[pipeline.DropHost] += max(lost, 0)
	return wire
}
