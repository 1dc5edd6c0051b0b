package nic

import (
	"encoding/binary"

	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
)

// The selective extension follows the AETH: a byte of flags and the PSN received, then a count and the
// first PSN lost. With flagArrived, that last PSN is the first one plus the packets received in all.
const (
	selectiveLen  = 8
	flagSelective = 1 << 24
	flagDuplicate = 1 << 25
	flagArrived   = 1 << 26
)

func appendSelective(b []byte, reply *recovery.Reply, first roce.PSN) []byte {
	received, lost := uint32(0), uint32(0)
	if reply.Selective {
		received = flagSelective | uint32(first.Add(int64(reply.Received)))
	}
	if reply.Duplicate {
		received |= flagDuplicate
	}
	if reply.LostCount > 0 {
		lost = uint32(reply.LostCount)<<24 | uint32(first.Add(int64(reply.Lost)))
	} else if reply.Arrived > 0 {
		received, lost = received|flagArrived, uint32(first.Add(int64(reply.Arrived)))
	}
	return binary.BigEndian.AppendUint64(b, uint64(received)<<32|uint64(lost))
}

func (r *requester) readSelective(b []byte, reply *recovery.Reply) {
	received, lost := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:])
	reply.Selective, reply.Duplicate = received&flagSelective != 0, received&flagDuplicate != 0
	reply.Received = r.seqOf(roce.PSN(received))
	if count := uint8(lost >> 24); count > 0 {
		reply.Lost, reply.LostCount = r.seqOf(roce.PSN(lost)), count
	} else if received&flagArrived != 0 {
		reply.Arrived = min(r.seqOf(roce.PSN(lost)), r.flight.Sent)
	}
}

// pathTag reads what switches wrote in the source address, as bpf/rewrite.h has it.
func pathTag(p *roce.Packet, arrival *recovery.Arrival) {
	const prefix, tagBits = 0x0a, 40
	arrival.Tagged, arrival.PathTag = p.SrcMAC>>tagBits == prefix, uint64(p.SrcMAC)&(1<<tagBits-1)
}
