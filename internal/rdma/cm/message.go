package cm

import (
	"encoding/binary"
	"math/bits"

	"github.com/rocelab/rocelab/roce"
)

// Management datagrams go between these queue pairs, with this key and length.
const (
	QP         = 1
	QKey       = 0x80010000
	MessageLen = 256
)

// kind is a message's attribute identifier.
type kind uint16

const (
	request           kind = 0x10 // REQ
	receipt           kind = 0x11 // MRA: the answer will take a while
	rejection         kind = 0x12 // REJ
	reply             kind = 0x13 // REP
	readyToUse        kind = 0x14 // RTU
	disconnectRequest kind = 0x15 // DREQ
	disconnectReply   kind = 0x16 // DREP
	lookupRequest     kind = 0x17 // SIDR_REQ, which asks for a datagram service's queue pair
	lookupReply       kind = 0x18 // SIDR_REP
)

const (
	headerLen = 24
	// Base version 1, the connection management class, its version 2, and the method Send.
	signature = 0x01070203
	// ipHeaderLen is what a request's private data starts with: the addresses and the source port.
	ipHeaderLen = 36
)

// privateAt is where the private data of each kind of message starts, after the header. It runs to the end.
var privateAt = map[kind]int{request: 140 + ipHeaderLen, reply: 36, rejection: 84, lookupRequest: 16 + ipHeaderLen, lookupReply: 96}

// The reasons of a rejection, and the statuses of a lookup.
const (
	reasonTimeout       = 4
	reasonNoService     = 8
	reasonTransport     = 9
	reasonMTU           = 26
	reasonConsumer      = 28
	lookupUnsupported   = 1
	lookupRejected      = 2
	aboutRequest        = 0
	aboutReply          = 1 << 6
	aboutNothingCertain = 2 << 6
)

var be = binary.BigEndian

// message is a management datagram. The offsets in this file are those of chapter 12 of the InfiniBand specification.
type message [MessageLen]byte

func newMessage(k kind, transaction uint64, localID, remoteID uint32) *message {
	m := &message{}
	be.PutUint32(m[:], signature)
	be.PutUint64(m[8:], transaction)
	be.PutUint16(m[16:], uint16(k))
	be.PutUint32(m.body(), localID)
	be.PutUint32(m.body()[4:], remoteID)
	return m
}

func (m *message) body() []byte        { return m[headerLen:] }
func (m *message) kind() kind          { return kind(be.Uint16(m[16:])) }
func (m *message) transaction() uint64 { return be.Uint64(m[8:]) }
func (m *message) senderID() uint32    { return be.Uint32(m.body()) }
func (m *message) receiverID() uint32  { return be.Uint32(m.body()[4:]) }
func (m *message) private() []byte     { return m.body()[privateAt[m.kind()]:] }

// service returns what a request or a lookup asks for.
func (m *message) service() (service, bool) {
	id := be.Uint64(m.body()[8:])
	return service{Space(id >> 16), uint16(id)}, id>>32 == 0
}

func (s service) id() uint64 { return uint64(s.space)<<16 | uint64(s.port) }

func (m *message) ipHeader() []byte { return m.body()[privateAt[m.kind()]-ipHeaderLen:] }

func (m *message) putAddresses(e *Endpoint) {
	be.PutUint64(m.body()[8:], service{e.space, e.PeerPort}.id())
	ip := m.ipHeader()
	ip[1] = 4 << 4
	be.PutUint16(ip[2:], e.Port)
	be.PutUint32(ip[16:], uint32(e.manager.address))
	be.PutUint32(ip[32:], uint32(e.Peer))
}

// sourcePort also reports whether the request is about IPv4.
func (m *message) sourcePort() (uint16, bool) {
	ip := m.ipHeader()
	return be.Uint16(ip[2:]), ip[0] == 0 && ip[1]>>4 == 4
}

func putGID(b []byte, address roce.IPv4) { be.PutUint64(b[8:], 0xffff<<32|uint64(address)) }

// The starting PSN in a request or a reply is the first that its sender expects, not the first that it sends.
func (e *Endpoint) newRequest(own *Offer) *message {
	const permissiveLIDs, hopLimit = 0xffffffff, 64
	m := newMessage(request, e.transaction, e.localID, 0)
	m.putAddresses(e)
	b := m.body()
	be.PutUint64(b[16:], e.manager.guid)
	be.PutUint32(b[32:], own.QP<<8|uint32(own.ResponderResources))
	b[39] = own.InitiatorDepth
	b[43] = responseTimeoutCode<<3 | own.FlowControl&1
	be.PutUint32(b[44:], e.ReceivePSN<<8|responseTimeoutCode<<3|uint32(e.Retries))
	be.PutUint16(b[48:], roce.DefaultPKey)
	b[50] = uint8(bits.TrailingZeros32(e.MTU)-7)<<4 | min(own.RNRRetries, 7)
	b[51] = mostRetries<<4 | own.SharedReceives&1<<3
	be.PutUint32(b[52:], permissiveLIDs)
	putGID(b[56:], e.manager.address)
	putGID(b[72:], e.Peer)
	be.PutUint32(b[88:], e.FlowLabel<<12)
	b[92], b[93], b[95] = e.TrafficClass, hopLimit, e.AckTimeout<<3
	return m
}

// readRequest also reports whether the request is for a reliable connection.
func (l *Link) readRequest(m *message) (reliable bool) {
	b := m.body()
	l.Theirs = Offer{
		QP: be.Uint32(b[32:]) >> 8, ResponderResources: b[35], InitiatorDepth: b[39],
		FlowControl: b[43] & 1, RNRRetries: b[50] & 7, SharedReceives: b[51] >> 3 & 1,
	}
	l.SendPSN, l.Retries, l.MTU = be.Uint32(b[44:])>>8, b[47]&7, 128<<(b[50]>>4)
	l.FlowLabel, l.TrafficClass, l.AckTimeout = be.Uint32(b[88:])>>12, b[92], b[95]>>3
	return b[43]>>1&3 == 0
}

func (e *Endpoint) newReply(own *Offer) *message {
	m := e.newMessage(reply)
	b := m.body()
	be.PutUint32(b[12:], own.QP<<8)
	be.PutUint32(b[20:], e.ReceivePSN<<8)
	b[24], b[25], b[26] = own.ResponderResources, own.InitiatorDepth, own.FlowControl&1
	b[27] = min(own.RNRRetries, 7)<<5 | own.SharedReceives&1<<4
	be.PutUint64(b[28:], e.manager.guid)
	return m
}

func (l *Link) readReply(m *message) {
	b := m.body()
	l.Theirs = Offer{
		QP: be.Uint32(b[12:]) >> 8, ResponderResources: b[24], InitiatorDepth: b[25],
		FlowControl: b[26] & 1, RNRRetries: b[27] >> 5, SharedReceives: b[27] >> 4 & 1,
	}
	l.SendPSN = be.Uint32(b[20:]) >> 8
}

func (e *Endpoint) newMessage(k kind) *message {
	return newMessage(k, e.transaction, e.localID, e.remoteID)
}

func (m *message) rejecting(about uint8, reason uint16) *message {
	m.body()[8] = about
	be.PutUint16(m.body()[10:], reason)
	return m
}

func (m *message) reason() int { return int(be.Uint16(m.body()[10:])) }

func (e *Endpoint) newReceipt(about uint8) *message {
	m := e.newMessage(receipt)
	m.body()[8], m.body()[9] = about, serviceTimeoutCode<<3
	return m
}

func (m *message) serviceTimeoutCode() uint8 { return m.body()[9] >> 3 }

func (e *Endpoint) newDisconnectRequest() *message {
	m := e.newMessage(disconnectRequest)
	be.PutUint32(m.body()[8:], e.Theirs.QP<<8)
	return m
}

func (e *Endpoint) newLookupRequest() *message {
	m := newMessage(lookupRequest, e.transaction, e.localID, roce.DefaultPKey<<16)
	m.putAddresses(e)
	return m
}

func newLookupReply(transaction uint64, id uint32, asked service, status uint8, qp uint32) *message {
	m := newMessage(lookupReply, transaction, id, uint32(status)<<24)
	be.PutUint32(m.body()[8:], qp<<8)
	be.PutUint64(m.body()[12:], asked.id())
	be.PutUint32(m.body()[20:], datagramQKey)
	return m
}

func (l *Link) readLookupReply(m *message) (status int) {
	l.Theirs.QP, l.QKey = be.Uint32(m.body()[8:])>>8, be.Uint32(m.body()[20:])
	return int(m.body()[4])
}
