package results

import (
	"cmp"
	"math"
	"slices"

	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/units"
)

// The definitions of fairness and convergence. docs/results.md gives them in words.
const (
	// windowRTTs is the time over which rates are averaged, rounded up to whole intervals of the series.
	windowRTTs = 10
	// periodWindows is the shortest period without a join or leave that is judged.
	periodWindows = 4
	// shareTolerance is how near to its fair share a converged flow's rate is.
	shareTolerance = 0.10
)

// sender is the part of a flow's life in which it sends.
type sender struct {
	host        int
	join, leave units.Time
	// sent has the bytes of each interval from the one in which the flow joined, for flows long enough to be judged.
	sent []units.Bytes
}

// sharing follows the flows to each receiver through the periods in which none joins or leaves.
type sharing struct {
	graph    *topology.Graph
	routes   *topology.Routes // found when first needed
	interval units.Time
	window   int // in intervals

	jainSum, windows float64
	settled, waits   []float64
	unconverged      int
}

func measureSharing(source *Source, o *outcome.Outcome) (Fairness, Convergence) {
	s := sharing{graph: source.Graph}
	if o.Series != nil && o.Series.Interval > 0 {
		s.interval = o.Series.Interval
		s.window = max(1, s.intervalsIn(windowRTTs*source.Scale.RTT))
		for receiver, senders := range s.sendersByReceiver(o, len(source.Graph.Nodes)) {
			if len(senders) > 1 {
				s.follow(senders, receiver)
			}
		}
	}
	fairness, waits := Fairness{ratio(s.jainSum, s.windows), unknown()}, Describe(s.waits, s.unconverged)
	if len(s.settled) > 0 {
		fairness.JainSettled = Number(slices.Min(s.settled))
	}
	return fairness, Convergence{waits.Count, s.unconverged, waits.Mean, waits.Max, ratio(waits.Max, source.Scale.RTT.Nanoseconds())}
}

// intervalsIn rounds up, and so is also the index of the first whole interval after the time t.
func (s *sharing) intervalsIn(t units.Time) int { return int((t + s.interval - 1) / s.interval) }

func (s *sharing) shortestPeriod() units.Time { return units.Time(periodWindows*s.window) * s.interval }

// sharedRate is that of the slowest link that all the flows must cross, on the last stretch to their receiver.
func (s *sharing) sharedRate(active []*sender, receiver int) units.Rate {
	if s.routes == nil {
		s.routes = s.graph.Routes(nil)
	}
	rate := s.graph.Capacity(receiver)
	for node := receiver; ; {
		back := s.routes.AppendNext(nil, node, active[0].host)
		if len(back) != 1 || slices.ContainsFunc(active, func(flow *sender) bool { return !slices.Equal(s.routes.AppendNext(nil, node, flow.host), back) }) {
			return rate
		}
		rate, node = min(rate, s.graph.Link(back[0]).Rate), s.graph.Neighbour(back[0])
	}
}

func receiverOf(flow *workload.Flow) int32 {
	if flow.Verb == workload.Read {
		return flow.Src
	}
	return flow.Dst
}

func senderOf(flow *workload.Flow) int32 {
	if flow.Verb == workload.Read {
		return flow.Dst
	}
	return flow.Src
}

// sendersByReceiver is indexed by node. It leaves out the receivers that have no flow long enough to be judged.
func (s *sharing) sendersByReceiver(o *outcome.Outcome, nodes int) [][]sender {
	long, senders, counts := s.longSenders(o), make([][]sender, nodes), make([]int, nodes)
	for id := range o.Flows {
		counts[receiverOf(&o.Flows[id])]++
	}
	for id := range long {
		if receiver := receiverOf(&o.Flows[id]); senders[receiver] == nil {
			senders[receiver] = make([]sender, 0, counts[receiver])
		}
	}
	for id := range o.Flows {
		receiver := receiverOf(&o.Flows[id])
		if senders[receiver] == nil || !o.Results[id].Released {
			continue
		}
		if flow, isLong := long[int32(id)]; isLong {
			senders[receiver] = append(senders[receiver], *flow)
		} else {
			senders[receiver] = append(senders[receiver], wholeLife(o, id))
		}
	}
	return senders
}

func wholeLife(o *outcome.Outcome, id int) sender {
	flow := sender{host: int(senderOf(&o.Flows[id])), join: o.Flows[id].Start, leave: o.Elapsed}
	if o.Results[id].Status == outcome.Finished {
		flow.leave = flow.join + o.Results[id].FCT
	}
	return flow
}

func (s *sharing) longSenders(o *outcome.Outcome) map[int32]*sender {
	long := map[int32]*sender{}
	for id := range o.Flows {
		if flow := wholeLife(o, id); o.Results[id].Released && flow.leave-flow.join >= s.shortestPeriod() {
			long[int32(id)] = &sender{host: flow.host, join: flow.join, leave: flow.leave}
		}
	}
	for _, sample := range o.Series.Flows {
		flow, isLong := long[sample.Flow]
		if !isLong || sample.Sent == 0 {
			continue
		}
		index := max(0, s.intervalsIn(sample.At)-1-int(flow.join/s.interval))
		flow.sent = append(flow.sent, make([]units.Bytes, max(0, index+1-len(flow.sent)))...)
		flow.sent[index] += sample.Sent
		// A flow that ends falls silent before its last ACK arrives, somewhere in its last interval with data.
		if o.Results[sample.Flow].Status != outcome.Unfinished {
			flow.leave = max(flow.join, units.Time(s.intervalsIn(sample.At)-1)*s.interval)
		}
	}
	return long
}

// follow walks through the periods of one receiver.
func (s *sharing) follow(senders []sender, receiver int) {
	slices.SortFunc(senders, func(a, b sender) int { return cmp.Compare(a.join, b.join) })
	leaves := make([]units.Time, len(senders))
	for i, flow := range senders {
		leaves[i] = flow.leave
	}
	slices.Sort(leaves)
	var active []*sender
	for joined, left, start := 0, 0, senders[0].join; ; {
		before := joined - left
		for ; joined < len(senders) && senders[joined].join <= start; joined++ {
			active = append(active, &senders[joined])
		}
		for left < len(leaves) && leaves[left] <= start {
			left++
		}
		if left == len(leaves) {
			return
		}
		end, present := leaves[left], joined-left
		if joined < len(senders) {
			end = min(end, senders[joined].join)
		}
		if end-start >= s.shortestPeriod() && present > 0 && max(present, before) > 1 {
			active = slices.DeleteFunc(active, func(flow *sender) bool { return flow.leave <= start })
			s.judge(active, start, end, s.sharedRate(active, receiver))
		}
		start = end
	}
}

// judge slides the window over one period.
func (s *sharing) judge(active []*sender, start, end units.Time, rate units.Rate) {
	first, limit := s.intervalsIn(start), int(end/s.interval)
	share := float64(rate.BytesIn(units.Time(s.window)*s.interval)) / float64(len(active))
	inWindow, secondHalf := make([]float64, len(active)), make([]float64, len(active))
	convergedAt := units.Never
	for index := first; index < limit; index++ {
		for i := range active {
			sent := s.sentIn(active[i], index)
			if inWindow[i] += sent; index-s.window >= first {
				inWindow[i] -= s.sentIn(active[i], index-s.window)
			}
			if index >= (first+limit)/2 {
				secondHalf[i] += sent
			}
		}
		if index-first+1 < s.window {
			continue
		}
		if fairness := jain(inWindow); fairness.Known() {
			s.jainSum, s.windows = s.jainSum+float64(fairness), s.windows+1
		}
		convergedAt = min(convergedAt, units.Time(index+1)*s.interval)
		if slices.ContainsFunc(inWindow, func(sent float64) bool { return math.Abs(sent-share) > shareTolerance*share }) {
			convergedAt = units.Never
		}
	}
	if fairness := jain(secondHalf); fairness.Known() {
		s.settled = append(s.settled, float64(fairness))
	}
	// Rates that only pass through their shares as the period ends have not converged.
	if convergedAt > units.Time(limit-s.window)*s.interval {
		s.unconverged++
	} else {
		s.waits = append(s.waits, float64(nanoseconds(convergedAt-start)))
	}
}

func (s *sharing) sentIn(flow *sender, index int) float64 {
	if index -= int(flow.join / s.interval); index < len(flow.sent) {
		return float64(flow.sent[index])
	}
	return 0
}

// jain is unknown for fewer than two rates, and if all are zero.
func jain(rates []float64) Number {
	if len(rates) < 2 {
		return unknown()
	}
	var sum, squares float64
	for _, rate := range rates {
		sum, squares = sum+rate, squares+rate*rate
	}
	return ratio(sum*sum, float64(len(rates))*squares)
}
