package engine

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/fabric"
	"github.com/rocelab/rocelab/internal/outcome"
	"github.com/rocelab/rocelab/internal/pipeline"
	"github.com/rocelab/rocelab/internal/topology"
	"github.com/rocelab/rocelab/units"
)

// baseline is the fabric's counters at a job's start. They are not zero in a live lab.
type baseline struct {
	counts fabric.Counts
	ports  []outcome.Port
}

func takeBaseline(f *fabric.Fabric, g *topology.Graph) baseline {
	b := baseline{counts: f.Counts(), ports: make([]outcome.Port, g.PortCount())}
	for id := range b.ports {
		b.ports[id] = f.Port(topology.Port(id))
	}
	f.TakePauses()
	return b
}

// noteBusy keeps the ports' busy times as the run ends, since the frames that drain after that are sent in time
// that is no part of the run.
func (j *Job) noteBusy() {
	j.recorder.busyAtEnd = make([]units.Time, len(j.before.ports))
	for id := range j.recorder.busyAtEnd {
		j.recorder.busyAtEnd[id] = j.fabric.Port(topology.Port(id)).Busy
	}
}

// Finish ends the job, done or not, frees its queue pairs and returns what it measured.
// The caller fills in Datapath, Clock, Partial and Stopped.
func (j *Job) Finish() (*outcome.Outcome, error) {
	j.finish()
	o := &j.outcome
	o.Series = j.sampler.finish()
	j.eachOpen(func(f *openFlow) { j.settle(f) })
	for _, conn := range j.byContext {
		for conn != nil && conn.flows.Len() > 0 {
			j.retire(conn, *conn.flows.At(0))
		}
	}
	for _, conn := range j.byContext {
		if conn != nil {
			j.disconnect(conn)
		}
	}
	j.lab.job, j.fabric.Observer = nil, nil
	if j.err != nil {
		return nil, j.err
	}

	j.learnFlows()
	o.Flows, o.VerifiedBytes, o.Digest = j.schedule.Flows(), int64(j.progress.Delivered), j.fabric.Digest()
	for i := range o.Flows {
		o.Results[i].Ideal = j.lab.ideals.of(&o.Flows[i])
	}
	if o.Reordering.Packets > 0 {
		o.Reordering.MeanDistance = float64(j.recorder.distances) / float64(o.Reordering.Packets)
	}
	j.countPorts()
	if err := j.countFrames(); err != nil {
		return nil, err
	}
	// A copy, so that the outcome does not keep the whole lab in memory.
	result := *o
	return &result, nil
}

func (j *Job) countPorts() {
	o := &j.outcome
	o.Drops = map[string]int64{}
	for _, reason := range []pipeline.DropReason{pipeline.DropFault, pipeline.DropBuffer, pipeline.DropICRC, pipeline.DropLinkDown, pipeline.DropHost} {
		o.Drops[reason.String()] = 0
	}
	o.Ports = make([]outcome.Port, len(j.before.ports))
	for id, before := range j.before.ports {
		p := j.fabric.Port(topology.Port(id))
		p.Frames, p.Bytes, p.Marks = p.Frames-before.Frames, p.Bytes-before.Bytes, p.Marks-before.Marks
		p.Pauses, p.Paused, p.Busy = p.Pauses-before.Pauses, p.Paused-before.Paused, j.recorder.busyAtEnd[id]-before.Busy
		for reason := range p.Drops {
			p.Drops[reason] -= before.Drops[reason]
			o.Drops[reason] += p.Drops[reason]
		}
		o.Ports[id], o.Marks = p, o.Marks+p.Marks
	}
	o.PauseLog, o.PauseLogCut = j.fabric.TakePauses()
	for i := range o.PauseLog {
		o.PauseLog[i].At -= j.origin
	}
}

func (j *Job) countFrames() error {
	o, now, before := &j.outcome, j.fabric.Counts(), &j.before.counts
	// What was in flight at the start counts as sent, so that the sum holds in a live lab too.
	o.Frames = outcome.Frames{
		Sent: now.Sent - before.Sent + before.InFlight, Delivered: now.Delivered - before.Delivered, InFlight: now.InFlight, Hops: now.Hops - before.Hops,
	}
	o.ACKs, o.NAKs, o.CNPs, o.Trims = now.ACKs-before.ACKs, now.NAKs-before.NAKs, now.CNPs-before.CNPs, now.Trims-before.Trims
	o.Pauses, o.MarksReceived, o.TableCollisions = now.Pauses-before.Pauses, now.MarksReceived-before.MarksReceived, now.Collisions-before.Collisions
	p, q := &now.Protection, &before.Protection
	o.Protection = outcome.Protection{
		Packets: p.Packets - q.Packets, Protected: p.Protected - q.Protected, DataPackets: p.DataPackets - q.DataPackets,
		ProtectedData: p.ProtectedData - q.ProtectedData, DroppedByBuffer: p.DroppedByBuffer - q.DroppedByBuffer, DroppedByFault: p.DroppedByFault - q.DroppedByFault,
	}
	accounted := o.Frames.Delivered + o.Frames.InFlight
	for _, count := range o.Drops {
		accounted += count
	}
	if accounted != o.Frames.Sent {
		return fmt.Errorf("%w: %d frames were sent, and %d are accounted for", ErrTransport, o.Frames.Sent, accounted)
	}
	return nil
}
