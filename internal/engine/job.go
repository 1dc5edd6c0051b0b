package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/memory"
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/units"
)

// Job is one workload as it runs in a lab. Its times count from its start.
type Job struct {
	lab      *Lab
	fabric   *fabric.Fabric
	setup    *Setup
	schedule workload.Schedule
	origin   units.Time
	mtu      int64
	pattern  []byte
	// placed says that the scheme stores packets in any order, and may store one again.
	placed bool

	connections
	// releaseAt is when an event will next release flows.
	releaseAt units.Time
	release   func()
	open      int

	recorder recorder
	sampler  *sampler
	watchdog watchdog
	before   baseline
	outcome  outcome.Outcome
	progress Progress
	done     bool
	err      error
}

// ErrTransport is wrapped by the error of a run in which the transport broke its promise. That is a fault in
// rocelab, or in a scheme that was added to it.
var ErrTransport = errors.New("the transport failed its check")

// Start begins a workload now. trace, if set, names the flow whose story is kept.
func (l *Lab) Start(plan *workload.Plan, trace *int) (*Job, error) {
	if l.job != nil {
		return nil, errors.New("the lab is running another workload")
	}
	if plan == nil {
		plan = &workload.Plan{}
	}
	f := l.Fabric
	j := &Job{
		lab: l, fabric: f, setup: l.Setup, schedule: plan.Start(), origin: f.Now(), mtu: int64(l.Setup.MTU), pattern: pattern(),
		placed: l.Setup.Recovery.Scheme.NewTracker != nil, releaseAt: units.Never, connections: newConnections(),
	}
	j.outcome.Failures, j.outcome.TimeoutsByCause = map[int]string{}, map[string]int64{}
	j.release, j.before = j.releaseDue, takeBaseline(f, l.Setup.Graph)
	j.recorder, j.sampler = newRecorder(j, trace), newSampler(j)
	l.job, f.Observer = j, &j.recorder
	j.learnFlows()
	j.watchdog.start(j)
	j.planRelease()
	return j, nil
}

func (j *Job) now() units.Time { return j.fabric.Now() - j.origin }

// Done reports whether the job has nothing more to wait for. It halts the fabric's Advance when that comes about.
func (j *Job) Done() bool { return j.done }

// Progress says how far the job has got.
func (j *Job) Progress() Progress {
	j.progress.Now, j.progress.Hops = j.now(), j.fabric.Hops()-j.before.counts.Hops
	return j.progress
}

func (j *Job) finish() {
	if !j.done {
		j.done, j.outcome.Elapsed = true, j.now()
		j.noteBusy()
		j.fabric.Halt()
	}
}

func (j *Job) fail(err error) {
	if j.err == nil {
		j.err = fmt.Errorf("%w at %v: %w", ErrTransport, j.now(), err)
	}
	j.finish()
}

// guard ends the job if the lab's Guard objects.
func (j *Job) guard() {
	if j.lab.Guard != nil && j.err == nil {
		if j.err = j.lab.Guard(); j.err != nil {
			j.finish()
		}
	}
}

// learnFlows makes room for the flows that the schedule has added.
func (j *Job) learnFlows() {
	flows, results := j.schedule.Flows(), &j.outcome.Results
	if len(flows) > cap(*results) && len(*results) > 0 && j.err == nil {
		// The schedule's flows are about to be copied to a larger slice too.
		const bytesPerFlow = 110
		if j.err = memory.Require("a closed loop's further flows", bytesPerFlow*int64(len(flows))); j.err != nil {
			j.finish()
		}
	}
	*results = slices.Grow(*results, len(flows)-len(*results))
	for i := len(*results); i < len(flows); i++ {
		*results = append(*results, outcome.FlowResult{})
		j.progress.Bytes += flows[i].Bytes
	}
	j.progress.Flows = len(flows)
}

// planRelease arranges for the next flows to start from an event of their own, or ends the job.
func (j *Job) planRelease() {
	next := j.schedule.NextStart()
	if next == units.Never {
		if j.open == 0 {
			j.finish()
		}
		return
	}
	if next = max(next, j.now()); next < j.releaseAt {
		j.releaseAt = next
		j.fabric.At(j.origin+next, j.release)
	}
}

func (j *Job) releaseDue() {
	if j.done || j.releaseAt != j.now() {
		return
	}
	for j.schedule.NextStart() <= j.now() {
		if j.guard(); j.done {
			return
		}
		id := j.schedule.Release()
		j.learnFlows()
		j.post(id)
	}
	j.releaseAt = units.Never
	j.watchdog.noteProgress(j.now())
	j.sampler.run()
	j.planRelease()
}

func (j *Job) delivered(f *openFlow, bytes int) {
	f.delivered += units.Bytes(bytes)
	j.progress.Delivered += units.Bytes(bytes)
	if j.watchdog.noteProgress(j.now()); f.delivered == f.Bytes {
		j.schedule.Delivered(f.id, j.now())
		j.planRelease()
	}
}

func (j *Job) onCompletion(c *nic.Completion) {
	conn := j.byContext[c.QP.Context]
	switch {
	case conn == nil || c.QP != conn.poster && c.QP != conn.target:
	case c.Operation == nic.Receive:
		j.onReceive(conn, c)
	case conn.flows.Len() == 0 || c.ID != (*conn.flows.At(0)).nextID():
		j.fail(fmt.Errorf("message %d of flow %d completed twice or out of order", uint32(c.ID), c.ID>>32))
	default:
		f := *conn.flows.At(0)
		if c.Status != nic.Success && f.failure == nic.Success {
			f.failure = c.Status
		}
		if f.completed++; j.postSends(conn) {
			j.fabric.At(j.fabric.Now(), func() { j.fabric.Kick(int(f.Src)) })
		}
		if f.completed == f.messages {
			j.end(conn, f)
		}
	}
}

// onReceive checks that a SEND completes at its target once, in order and whole.
func (j *Job) onReceive(conn *connection, c *nic.Completion) {
	f := conn.flowByID(int(c.ID >> 32))
	if f == nil || c.Status != nic.Success {
		return
	}
	start, length := f.message(f.received)
	if uint32(c.ID) != uint32(f.received) || c.Bytes != length || f.written.next*j.mtu < start+length {
		j.fail(fmt.Errorf("message %d of flow %d was received twice, out of order or with a hole", uint32(c.ID), f.id))
	}
	f.received++
	j.postReceives(conn)
}

func (j *Job) end(conn *connection, f *openFlow) {
	result, detail := j.settle(f), "finished"
	switch {
	case f.failure != nic.Success:
		detail = f.failure.String()
		result.Status, j.outcome.Failures[f.id] = outcome.Failed, detail
	case f.delivered != f.Bytes || f.Verb == workload.Send && f.received != f.messages:
		j.fail(fmt.Errorf("flow %d completed with %d of its %d bytes delivered", f.id, f.delivered, f.Bytes))
	default:
		result.Status, result.FCT = outcome.Finished, j.now()-f.postedAt
		if f.Bytes == 0 {
			j.schedule.Delivered(f.id, j.now())
		}
	}
	j.recorder.trace(f, outcome.Event{Kind: outcome.Ended, Packet: -1, Port: -1, Detail: detail})
	j.sampler.flowEnded(f)
	j.retire(conn, f)
	j.open--
	j.progress.Ended++
	j.watchdog.noteProgress(j.now())
	j.schedule.Ended(f.id, j.now(), result.Status == outcome.Finished)
	j.planRelease()
}

// settle copies an open flow's counters into its result.
func (j *Job) settle(f *openFlow) *outcome.FlowResult {
	result := &j.outcome.Results[f.id]
	result.Delivered, result.Retransmissions, result.Timeouts = f.delivered, f.retransmissions, f.timeouts
	return result
}
