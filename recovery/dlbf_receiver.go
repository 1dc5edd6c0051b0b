package recovery

import (
	"math"
	"slices"
	"sort"

	"github.com/rocelab/rocelab/units"
)

// gap is a run of missing packets that have one history.
type gap struct {
	start, end          Seq
	noticedAt, reportAt units.Time
	reports             uint8
	// named says that a tag showed the loss.
	named bool
}

// repair is a reported packet that then arrived, after lasting so long as a hole.
type repair struct {
	seq    Seq
	lasted units.Time
	named  bool
}

// doubtPackets is how long tags are ignored after one was wrong, which means that a path itself reorders.
const doubtPackets = 4096

// dlbfReceiver tells loss from reordering. A path keeps order, so when a packet arrives and the one before it
// on its path has not, that one is lost. Any other hole is a loss once it outlives the reorder timer.
type dlbfReceiver struct {
	config   *dlbfConfig
	holdings Holdings
	// gaps is in order, and has every missing packet before top.
	gaps         []gap
	top, highest Seq
	// wait is the reorder timer. No gap is due before deadline.
	wait, deadline, heardAt units.Time
	// repairs has the latest few. A second copy of one shows that its report was a mistake.
	repairs   []repair
	doubt     int
	responses bool
}

func newDLBFReceiver(config *dlbfConfig, holdings Holdings) *dlbfReceiver {
	return &dlbfReceiver{config: config, holdings: holdings, wait: config.ReorderWait, deadline: units.Never}
}

// previousOnPath reads DLBF_BACK of bpf/lb/dlbf_state.h.
func previousOnPath(packet *Arrival) (Seq, bool) {
	const unusedBits = 64 - 11
	back := Seq(packet.PathTag<<unusedBits) >> unusedBits
	return packet.Seq - back, packet.Tagged && back != 0
}

func (r *dlbfReceiver) OnPacket(now units.Time, packet Arrival) Reply {
	r.heardAt, r.responses, r.doubt = now, packet.Response, max(0, r.doubt-1)
	isNew := packet.Order == InOrder || packet.Order == Ahead
	if r.top = max(r.top, packet.Expected); isNew {
		r.extend(now, packet.Seq)
		r.fill(now, packet.Seq)
		r.top, r.highest = max(r.top, packet.Seq+1), max(r.highest, packet.Seq)
	} else {
		r.onDuplicate(packet.Seq)
	}
	r.forget(packet.Expected)

	reply := Reply{Kind: ACK}
	previous, tagged := previousOnPath(&packet)
	switch {
	case tagged && r.doubt == 0 && previous >= packet.Expected && r.holdings.Has(packet.Seq) && !r.holdings.Has(previous):
		reply = r.name(now, previous)
		reply.Selective, reply.Received = true, packet.Seq
	case isNew && !packet.AckRequest:
		reply.Kind = Silence
	case packet.Holding:
		reply.Selective, reply.Received = true, r.highest
	}
	if len(r.gaps) == 0 {
		r.deadline = units.Never
	} else if r.deadline == units.Never {
		r.deadline = now + r.config.ReorderWait
	}
	return reply
}

// extend notes that the packets before end were sent.
func (r *dlbfReceiver) extend(now units.Time, end Seq) {
	if end > r.top {
		r.gaps, r.top = append(r.gaps, gap{start: r.top, end: end, noticedAt: now}), end
		r.deadline = min(r.deadline, now+r.wait)
	}
}

// isolate makes a missing packet a gap of its own, and returns its index.
func (r *dlbfReceiver) isolate(seq Seq) (int, bool) {
	i := sort.Search(len(r.gaps), func(i int) bool { return r.gaps[i].end > seq })
	if i == len(r.gaps) || r.gaps[i].start > seq {
		return 0, false
	}
	if r.gaps[i].start < seq {
		r.split(i, seq)
		i++
	}
	r.split(i, seq+1)
	return i, true
}

func (r *dlbfReceiver) split(i int, at Seq) {
	if rest := r.gaps[i]; at < rest.end {
		rest.start, r.gaps[i].end = at, at
		r.gaps = slices.Insert(r.gaps, i+1, rest)
	}
}

func (r *dlbfReceiver) fill(now units.Time, seq Seq) {
	const packetsToForget, repairsKept = 1024, 32
	r.wait -= (r.wait - r.config.ReorderWait) / packetsToForget
	i, found := r.isolate(seq)
	if !found {
		return
	}
	if g := &r.gaps[i]; g.reports == 0 {
		r.allowFor(now - g.noticedAt)
	} else {
		if len(r.repairs) == repairsKept {
			r.repairs = slices.Delete(r.repairs, 0, 1)
		}
		r.repairs = append(r.repairs, repair{seq, now - g.noticedAt, g.named})
	}
	r.gaps = slices.Delete(r.gaps, i, i+1)
}

// allowFor lengthens the timer to twice the lateness of a packet that was not lost.
func (r *dlbfReceiver) allowFor(lateness units.Time) {
	r.wait = max(r.wait, min(2*lateness, r.config.longestWait))
}

func (r *dlbfReceiver) onDuplicate(seq Seq) {
	if i := slices.IndexFunc(r.repairs, func(repaired repair) bool { return repaired.seq == seq }); i >= 0 {
		if r.allowFor(r.repairs[i].lasted); r.repairs[i].named {
			r.doubt = doubtPackets
		}
	}
}

// forget drops the gaps that no packet fills, such as the numbers that a READ request covers.
func (r *dlbfReceiver) forget(expected Seq) {
	passed := 0
	for passed < len(r.gaps) && r.gaps[passed].end <= expected {
		passed++
	}
	if r.gaps = slices.Delete(r.gaps, 0, passed); len(r.gaps) > 0 {
		r.gaps[0].start = max(r.gaps[0].start, expected)
	}
}

func (r *dlbfReceiver) name(now units.Time, seq Seq) Reply {
	r.extend(now, seq+1)
	i, found := r.isolate(seq)
	if !found {
		// It arrived, and the responder was not ready for it.
		return Reply{Kind: ACK}
	}
	r.gaps[i].named = true
	return r.report(now, &r.gaps[i])
}

// report repeats itself at growing intervals, since the NAK or the resend may be lost too.
func (r *dlbfReceiver) report(now units.Time, g *gap) Reply {
	const mostReports = 4
	g.reports = min(g.reports+1, mostReports)
	g.reportAt = now + (r.wait+2*r.config.rtt)*units.Time(g.reports)
	r.deadline = min(r.deadline, g.reportAt)
	return Reply{Kind: NAK, Lost: g.start, LostCount: uint8(g.end - g.start), Congested: r.config.SlowDown}
}

func (r *dlbfReceiver) dueAt(g *gap) units.Time {
	if g.reports == 0 {
		return g.noticedAt + r.wait
	}
	return g.reportAt
}

func (r *dlbfReceiver) Deadline() units.Time { return r.deadline }

func (r *dlbfReceiver) OnDeadline(now units.Time) (reply Reply) {
	// A sender that has gone must not be sent NAKs for ever. Its next packet starts the timer again.
	const waitsUntilGone = 8
	if r.deadline = units.Never; now-r.heardAt > waitsUntilGone*r.config.longestWait {
		return reply
	}
	for i := 0; i < len(r.gaps); i++ { //nolint:intrange // a report may split a gap
		if reply.Kind == Silence && r.dueAt(&r.gaps[i]) <= now {
			reply = r.reportMissing(now, i)
		}
		r.deadline = min(r.deadline, max(now, r.dueAt(&r.gaps[i])))
	}
	return reply
}

// reportMissing reports as much of a gap as one NAK can. Among READ responses a gap may also have the numbers of
// other work, which are no loss.
func (r *dlbfReceiver) reportMissing(now units.Time, i int) Reply {
	start := r.gaps[i].start
	end, arrived := start+1, r.holdings.Has(start)
	for end < min(r.gaps[i].end, start+math.MaxUint8) && r.holdings.Has(end) == arrived {
		end++
	}
	r.split(i, end)
	reply := r.report(now, &r.gaps[i])
	if arrived {
		return Reply{}
	}
	// The sender tells its own NIC's reports from the responder's by this.
	if r.responses {
		reply.Selective, reply.Received = true, r.highest
	}
	return reply
}
