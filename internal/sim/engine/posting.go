package engine

import (
	"fmt"

	"github.com/rocelab/rocelab/internal/spec/workload"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/units"
)

// mostPosted bounds the open messages of one flow, so that a flow of any size takes little memory.
// More are posted when half have completed.
const mostPosted = 8192

var operations = [...]nic.Operation{workload.Write: nic.Write, workload.Send: nic.Send, workload.Read: nic.Read}

func (f *flow) workID(message int) uint64 { return uint64(f.serial)<<32 | uint64(message) }

// segment returns where one of a flow's messages lies in this end's memory.
func (e *end) segment(f *flow, message int) nic.Segment {
	j := e.host.job
	size := int64(j.setup.MessageBytes())
	offset := int64(message) * size
	return nic.Segment{Address: uint64(int64(f.start)*j.mtu + offset), Length: uint32(min(size, int64(f.Bytes)-offset)), Key: e.conn.keyOf(e.qp.Number())}
}

// postSends posts the poster's waiting messages, in order, and reports whether it posted any.
func (e *end) postSends() (posted bool) {
	for ; e.waiting > 0; e.waiting-- {
		f := *e.flows.At(e.flows.Len() - int(e.waiting))
		if e.qp.State() == nic.Failed {
			// One flushed message is enough to fail the flow.
			f.messages = min(f.messages, f.sendsPosted+1)
		} else if f.sendsPosted-f.completed > mostPosted/2 {
			break
		}
		for ; f.sendsPosted < min(f.messages, f.completed+mostPosted); f.sendsPosted++ {
			segment := e.segment(f, f.sendsPosted)
			e.host.must(e.qp.PostSend(e.host.Now(), &nic.WorkRequest{
				ID: f.workID(f.sendsPosted), Operation: operations[f.Verb], Segments: []nic.Segment{segment},
				RemoteAddress: segment.Address, RemoteKey: e.conn.keyOf(e.conn.qpn + 1),
			}))
			posted = true
		}
		if f.sendsPosted < f.messages {
			break
		}
	}
	return posted
}

// postReceives does the same at the target, for the SENDs whose receive_delay has passed.
func (e *end) postReceives(now units.Time) {
	for ; e.waiting > 0 && e.qp.State() == nic.Receiving; e.waiting-- {
		j, f := e.host.job, *e.flows.At(e.flows.Len() - int(e.waiting))
		if f.Verb != workload.Send {
			continue
		}
		if now < f.Start+j.setup.NIC.ReceiveDelay {
			return
		}
		messages := j.messagesOf(f)
		for ; f.receivesPosted < min(messages, f.received+mostPosted); f.receivesPosted++ {
			e.host.must(e.qp.PostReceive(f.workID(f.receivesPosted), []nic.Segment{e.segment(f, f.receivesPosted)}))
		}
		if f.receivesPosted < messages {
			return
		}
	}
}

// onReceive checks that a SEND completes at its target once, in order and whole.
func (e *end) onReceive(c *nic.Completion) {
	if e.flows.Len() == 0 || c.Status != nic.Success {
		return
	}
	place := int(uint32(c.ID>>32) - (*e.flows.At(0)).serial)
	if place >= e.flows.Len() {
		return
	}
	f := *e.flows.At(place)
	segment := e.segment(f, f.received)
	written := (int64(f.start) + f.written.Next()) * e.host.job.mtu
	if uint32(c.ID) != uint32(f.received) || c.Bytes != int64(segment.Length) || written < int64(segment.Address)+c.Bytes {
		e.host.must(fmt.Errorf("message %d of flow %d was received twice, out of order or with a hole", uint32(c.ID), f.id))
	}
	f.received++
	e.postReceives(e.host.now())
}
