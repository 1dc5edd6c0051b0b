package verbs

import (
	"errors"

	"github.com/rocelab/rocelab/internal/base/ring"
	"github.com/rocelab/rocelab/internal/rdma/cm"
	"github.com/rocelab/rocelab/nic"
	"github.com/rocelab/rocelab/roce"
)

const (
	routingHeaderLen = 40
	inboxSlotLen     = routingHeaderLen + cm.MessageLen
	inboxSlots       = 64
	// mostUnsent bounds the messages that wait for the link. The peer's repeats make up for any beyond it.
	mostUnsent = 1024
)

// managementQP is queue pair 1, which carries the connection manager's messages.
type managementQP struct {
	qp      *nic.QP
	region  *nic.Region
	inbox   inbox
	arrived ring.Queue[nic.Completion]
	unsent  int
}

type inbox [inboxSlots * inboxSlotLen]byte

func (b *inbox) ReadAt(p []byte, offset int64) (int, error)  { return copy(p, b[offset:]), nil }
func (b *inbox) WriteAt(p []byte, offset int64) (int, error) { return copy(b[offset:], p), nil }

func (m *managementQP) open(n *nic.NIC) (err error) {
	if m.qp, err = n.CreateQP(nic.QPConfig{Number: cm.QP, Domain: firstDomain, Datagram: true, Context: Context}); err != nil {
		return err
	}
	m.region = n.Register(firstDomain, &m.inbox, 0, uint64(len(m.inbox)), nic.LocalWrite)
	for slot := range uint64(inboxSlots) {
		m.offer(slot * inboxSlotLen)
	}
	return errors.Join(m.qp.Connect(nic.Connection{QKey: cm.QKey, MTU: cm.MessageLen, Class: roce.DefaultClass}), m.qp.StartSending(nic.Sending{}))
}

func (m *managementQP) offer(offset uint64) {
	m.qp.Receives().Post(offset, []nic.Segment{{Address: offset, Length: inboxSlotLen, Key: m.region.Key()}})
}

func (m *managementQP) close(n *nic.NIC) {
	if m.qp != nil {
		m.qp.Close()
		n.Deregister(m.region)
	}
}

func (s *Server) sendManagement(to roce.IPv4, datagram []byte) {
	request := nic.WorkRequest{Operation: nic.Send, Inline: datagram, To: nic.Peer{Address: to, MAC: to.MAC(), QP: cm.QP}, QKey: cm.QKey}
	if s.gate.unsent < mostUnsent && s.gate.qp.PostSend(s.now, &request) == nil {
		s.gate.unsent++
	}
}

func (m *managementQP) complete(c *nic.Completion) {
	if c.Operation == nic.Send {
		m.unsent--
	} else {
		m.arrived.Push(*c)
	}
}

func (s *Server) readManagement() {
	for s.gate.arrived.Len() > 0 {
		c := s.gate.arrived.Pop()
		if c.Status == nic.Success && c.From.QP == cm.QP {
			s.manager.Receive(s.elapsed(), c.From.Address, s.gate.inbox[c.ID:][routingHeaderLen:c.Bytes])
		}
		s.gate.offer(c.ID)
	}
}
