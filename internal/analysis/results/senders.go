package results

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/units"
)

// sender is a time in which one direction of a queue pair has data to send. The messages that wait on a queue
// pair do not compete with each other, so they make one sender.
type sender struct {
	host, receiver int
	join, leave    units.Time
	// cutOff says that the run ended before it did.
	cutOff bool
	// carried has the bytes of each interval from the one in which it joined, if it is long enough to be judged.
	carried []units.Bytes
}

// stream names a direction of a shared queue pair, or else a flow.
type stream struct {
	connection, flow int32
	isRead           bool
}

func streamOf(o *outcome.Outcome, id int32) stream {
	if flow := &o.Flows[id]; flow.Connection != 0 {
		return stream{connection: flow.Connection, isRead: flow.Verb == workload.Read}
	}
	return stream{flow: id}
}

func lifeOf(o *outcome.Outcome, id int) sender {
	flow, result := &o.Flows[id], &o.Results[id]
	life := sender{host: int(flow.Src), receiver: int(flow.Dst), join: flow.Start, leave: o.Elapsed, cutOff: result.Status == outcome.Unfinished}
	if flow.Verb == workload.Read {
		life.host, life.receiver = life.receiver, life.host
	}
	if result.Status == outcome.Finished {
		life.leave = life.join + result.FCT
	}
	return life
}

func byJoin(a, b sender) int { return cmp.Compare(a.join, b.join) }

// appendLife joins a flow's life to the last sender, if that has not left before it.
func appendLife(senders []sender, life sender) []sender {
	if len(senders) > 0 {
		if last := &senders[len(senders)-1]; last.join <= life.join && life.join <= last.leave {
			last.leave, last.cutOff = max(last.leave, life.leave), last.cutOff || life.cutOff
			return senders
		}
	}
	return append(senders, life)
}

// sendersByReceiver is indexed by node. It leaves out the receivers that have no sender long enough to be judged.
func (s *sharing) sendersByReceiver(o *outcome.Outcome) [][]sender {
	streams, order := s.sampledStreams(o)
	senders, judged := make([][]sender, len(s.graph.Nodes)), make([]bool, len(s.graph.Nodes))
	for _, key := range order {
		for _, one := range streams[key] {
			senders[one.receiver], judged[one.receiver] = append(senders[one.receiver], one), judged[one.receiver] || len(one.carried) > 0
		}
	}
	for id := range o.Flows {
		if life := lifeOf(o, id); judged[life.receiver] && o.Results[id].Released && streams[streamOf(o, int32(id))] == nil {
			senders[life.receiver] = append(senders[life.receiver], life)
		}
	}
	for receiver := range senders {
		if !judged[receiver] {
			senders[receiver] = nil
		}
	}
	return senders
}

func (s *sharing) isLong(one sender) bool { return one.leave-one.join >= s.shortestPeriod() }

// sampledStreams returns the senders of the shared queue pairs and of the long flows, in order of time.
func (s *sharing) sampledStreams(o *outcome.Outcome) (streams map[stream][]sender, order []stream) {
	streams = map[stream][]sender{}
	for id := range o.Flows {
		if key, life := streamOf(o, int32(id)), lifeOf(o, id); o.Results[id].Released && (key.connection != 0 || s.isLong(life)) {
			if streams[key] == nil {
				order = append(order, key)
			}
			streams[key] = appendLife(streams[key], life)
		}
	}
	for key, lives := range streams {
		// Flows need not start in the order of their numbers.
		slices.SortFunc(lives, byJoin)
		streams[key] = lives[:0]
		for _, life := range lives {
			streams[key] = appendLife(streams[key], life)
		}
	}
	for _, sample := range o.Series.Shares {
		senders := streams[streamOf(o, sample.Flow)]
		if i := sort.Search(len(senders), func(i int) bool { return senders[i].join >= sample.At }) - 1; i >= 0 && s.isLong(senders[i]) {
			one := &senders[i]
			index := s.intervalsIn(sample.At) - 1 - int(one.join/s.interval)
			one.carried = append(one.carried, make([]units.Bytes, max(0, index+1-len(one.carried)))...)
			one.carried[index] += sample.Carried
		}
	}
	for _, senders := range streams {
		for i := range senders {
			// A sender falls silent before its last ACK arrives, somewhere in its last interval with data.
			if one := &senders[i]; !one.cutOff && len(one.carried) > 0 {
				one.leave = min(one.leave, max(one.join, (one.join/s.interval+units.Time(len(one.carried)-1))*s.interval))
			}
		}
	}
	return streams, order
}
