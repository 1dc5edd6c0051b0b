package engine

import (
	"github.com/rocelab/rocelab/internal/workload"
	"github.com/rocelab/rocelab/nic"
)

// mostPosted bounds the open messages of one flow, so that a flow of any size takes little memory.
// More are posted when half have completed.
const mostPosted = 8192

var operations = [...]nic.Operation{workload.Write: nic.Write, workload.Send: nic.Send, workload.Read: nic.Read}

// postSends posts the connection's waiting messages, in order, and reports whether it posted any.
func (j *Job) postSends(conn *connection) (posted bool) {
	for ; conn.toPost > 0; conn.toPost-- {
		f := *conn.flows.At(conn.flows.Len() - conn.toPost)
		if conn.poster.State() == nic.Failed {
			// One flushed message is enough to fail the flow.
			f.messages = min(f.messages, f.sendsPosted+1)
		} else if f.sendsPosted-f.completed > mostPosted/2 {
			break
		}
		for ; f.sendsPosted < min(f.messages, f.completed+mostPosted); f.sendsPosted++ {
			start, length := f.message(f.sendsPosted)
			j.must(conn.poster.PostSend(j.fabric.Now(), &nic.WorkRequest{
				ID: f.workID(f.sendsPosted), Operation: operations[f.Verb], RemoteAddress: uint64(start), RemoteKey: f.remote.Key(),
				Segments: []nic.Segment{{Address: uint64(start), Length: uint32(length), Key: f.local.Key()}},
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
func (j *Job) postReceives(conn *connection) {
	for ; conn.toReceive > 0 && conn.target.State() == nic.Receiving; conn.toReceive-- {
		f := *conn.flows.At(conn.flows.Len() - conn.toReceive)
		if f.Verb != workload.Send {
			continue
		}
		if j.now() < f.postedAt+j.setup.NIC.ReceiveDelay {
			return
		}
		for ; f.receivesPosted < min(f.messages, f.received+mostPosted); f.receivesPosted++ {
			start, length := f.message(f.receivesPosted)
			j.must(conn.target.PostReceive(f.workID(f.receivesPosted), []nic.Segment{{Address: uint64(start), Length: uint32(length), Key: f.remote.Key()}}))
		}
		if f.receivesPosted < f.messages {
			return
		}
	}
}
