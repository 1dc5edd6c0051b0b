package engine

import (
	"sort"

	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/random"
	"github.com/rocelab/rocelab/internal/ring"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// openFlow is a flow between its release and its end.
type openFlow struct {
	// It has the packets from start up to end of its connection.
	start, end recovery.Seq
	job        *Job
	// sent counts what it put on the link.
	sent, delivered units.Bytes
	patternStart    uint64
	written         coverage
	anyOrder        bool
	failure         nic.Status

	workload.Flow
	id                            int
	conn                          *connection
	postedAt                      units.Time
	local, remote                 *nic.Region
	messages, completed, received int
	sendsPosted, receivesPosted   int
	retransmissions, timeouts     uint32
	// sampledSent and sampledDelivered are the counters at the last sample.
	sampledSent, sampledDelivered units.Bytes
}

// message returns where one of the flow's messages lies in it.
func (f *openFlow) message(i int) (start, length int64) {
	size := int64(f.job.setup.messageBytes())
	return int64(i) * size, min(size, int64(f.Bytes)-int64(i)*size)
}

func (f *openFlow) workID(message int) uint64 { return uint64(f.id)<<32 | uint64(message) }

func (f *openFlow) nextID() uint64 { return f.workID(f.completed) }

// connection is a pair of queue pairs. Only the poster sends requests.
type connection struct {
	poster, target *nic.QP
	flows          ring.Queue[*openFlow]
	posted         recovery.Seq
	context        int
	// The last toPost flows have messages that are not posted yet, and the last toReceive may lack receives.
	toPost, toReceive int
	history
}

// flowAt returns the open flow that has a packet, or nil.
func (c *connection) flowAt(seq recovery.Seq) *openFlow {
	i := 0
	if c.flows.Len() > 1 {
		i = sort.Search(c.flows.Len(), func(i int) bool { return (*c.flows.At(i)).end > seq })
	}
	if i == c.flows.Len() {
		return nil
	}
	if f := *c.flows.At(i); seq >= f.start && seq < f.end {
		return f
	}
	return nil
}

func (c *connection) flowByID(id int) *openFlow {
	for i := range c.flows.Len() {
		if f := *c.flows.At(i); f.id == id {
			return f
		}
	}
	return nil
}

// connections finds a job's open connections.
type connections struct {
	// byContext is indexed by the queue pairs' Context, from 1. spare lists its empty places.
	byContext []*connection
	spare     []int
	byQPN     map[uint32]*connection // by the poster's number
	shared    map[int32]*connection
}

func newConnections() connections {
	return connections{byContext: make([]*connection, 1), byQPN: map[uint32]*connection{}, shared: map[int32]*connection{}}
}

// eachOpen visits the open flows, in an order that is the same in every run.
func (c *connections) eachOpen(visit func(*openFlow)) {
	for _, conn := range c.byContext {
		for i := 0; conn != nil && i < conn.flows.Len(); i++ {
			visit(*conn.flows.At(i))
		}
	}
}

// connect sets up a flow's queue pairs, out of band and in no time.
func (j *Job) connect(id int, flow *workload.Flow) *connection {
	if conn := j.shared[flow.Connection]; conn != nil {
		return conn
	}
	conn := &connection{context: len(j.byContext)}
	if last := len(j.spare) - 1; last >= 0 {
		conn.context, j.spare = j.spare[last], j.spare[:last]
		j.byContext[conn.context] = conn
	} else {
		j.byContext = append(j.byContext, conn)
	}
	src, dst, s := int(flow.Src), int(flow.Dst), j.setup
	conn.poster, conn.target = j.lab.newQPPair(j.fabric.NIC(src), j.fabric.NIC(dst), conn.context)
	j.byQPN[conn.poster.Number()] = conn
	// The path depends on the flow alone, not on the order in which flows happen to start.
	identity := uint64(id) << 1
	if flow.Connection != 0 {
		j.shared[flow.Connection], identity = conn, uint64(flow.Connection)<<1|1
	}
	agreed := nic.Connection{
		ReceivePSN: roce.PSN(s.NIC.FirstPSN), MTU: int(s.MTU), Class: int(flow.Priority), Entropy: uint16(random.Mix(j.lab.entropySeed + identity)),
		Access: nic.RemoteWrite | nic.RemoteRead, MaxReads: s.NIC.MaxReads, RNRTimer: uint8(s.NIC.RNRTimer),
	}
	agreed.Peer = nic.Peer{Address: s.Graph.Address(dst), MAC: s.Graph.Address(dst).MAC(), QP: conn.target.Number()}
	j.must(conn.poster.Connect(agreed))
	agreed.Peer = nic.Peer{Address: s.Graph.Address(src), MAC: s.Graph.Address(src).MAC(), QP: conn.poster.Number()}
	j.must(conn.target.Connect(agreed))
	j.must(conn.poster.StartSending(nic.Sending{FirstPSN: agreed.ReceivePSN, MaxReads: s.NIC.MaxReads, RNRRetries: s.NIC.RNRRetries}))
	return conn
}

func (j *Job) must(err error) {
	if err != nil {
		j.fail(err)
	}
}

// post starts a flow.
func (j *Job) post(id int) {
	flow, s := j.schedule.Flows()[id], j.setup
	conn := j.connect(id, &flow)
	f := &openFlow{
		Flow: flow, id: id, job: j, conn: conn, postedAt: j.now(), start: conn.posted, end: conn.posted + recovery.Seq(s.packetsOf(flow.Bytes)),
		patternStart: random.Mix(uint64(id)) % patternPeriod, anyOrder: j.placed || flow.Verb == workload.Read,
		messages: int(max(1, (flow.Bytes+s.messageBytes()-1)/s.messageBytes())),
	}
	conn.posted = f.end
	conn.flows.Push(f)
	j.open++
	j.outcome.Results[id].Released = true
	j.fabric.BindFlow(id, conn.poster.Number(), roce.PSN(s.NIC.FirstPSN).Add(int64(f.start)), int64(f.end-f.start))
	j.recorder.trace(f, outcome.Event{Kind: outcome.Posted, Packet: -1, Port: -1})

	f.local = j.fabric.NIC(int(flow.Src)).Register(0, f, 0, uint64(flow.Bytes), nic.LocalWrite)
	f.remote = j.fabric.NIC(int(flow.Dst)).Register(0, f, 0, uint64(flow.Bytes), nic.LocalWrite|nic.RemoteWrite|nic.RemoteRead)
	j.watchStop(f)
	conn.toPost, conn.toReceive = conn.toPost+1, conn.toReceive+1
	if j.postReceives(conn); flow.Verb == workload.Send && s.NIC.ReceiveDelay > 0 {
		j.fabric.At(j.fabric.Now()+s.NIC.ReceiveDelay, func() { j.postReceives(conn) })
	}
	j.postSends(conn)
	j.fabric.Kick(int(flow.Src))
}

// retire frees the connection's oldest flow, and the connection too if it was the flow's own.
func (j *Job) retire(conn *connection, f *openFlow) {
	conn.flows.Pop()
	conn.toPost, conn.toReceive = min(conn.toPost, conn.flows.Len()), min(conn.toReceive, conn.flows.Len())
	j.fabric.BindFlow(f.id, 0, 0, 0)
	j.fabric.NIC(int(f.Src)).Deregister(f.local)
	j.fabric.NIC(int(f.Dst)).Deregister(f.remote)
	if f.Connection == 0 {
		j.disconnect(conn)
	}
}

func (j *Job) disconnect(conn *connection) {
	conn.poster.Close()
	conn.target.Close()
	delete(j.byQPN, conn.poster.Number())
	j.byContext[conn.context], j.spare = nil, append(j.spare, conn.context)
}
