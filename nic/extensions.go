package nic

import (
	"encoding/binary"
	"math/bits"

	"github.com/rocelab/rocelab/recovery"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

// A CNP's PSN field carries a rate as 5 bits of exponent and 19 of mantissa.
const rateMantissaBits = 19

func encodeRate(rate units.Rate) roce.PSN {
	exponent := max(0, bits.Len64(uint64(rate))-rateMantissaBits)
	return roce.PSN(exponent<<rateMantissaBits) | roce.PSN(rate>>exponent)
}

func decodeRate(field roce.PSN) units.Rate {
	return units.Rate(field&(1<<rateMantissaBits-1)) << (field >> rateMantissaBits)
}

// The selective extension follows the AETH: a byte of flags and the PSN received, then a count and the
// first PSN lost.
const (
	selectiveLen  = 8
	flagSelective = 1 << 24
	flagDuplicate = 1 << 25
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
	}
	return binary.BigEndian.AppendUint64(b, uint64(received)<<32|uint64(lost))
}

func (r *requester) readSelective(b []byte, reply *recovery.Reply) {
	received, lost := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:])
	reply.Selective, reply.Duplicate = received&flagSelective != 0, received&flagDuplicate != 0
	reply.Received = r.seqOf(roce.PSN(received))
	if count := uint8(lost >> 24); count > 0 {
		reply.Lost, reply.LostCount = r.seqOf(roce.PSN(lost)), count
	}
}

// pathTag reads what switches wrote in the source address, as bpf/rewrite.h has it.
func pathTag(p *roce.Packet, arrival *recovery.Arrival) {
	const prefix, tagBits = 0x0a, 40
	arrival.Tagged, arrival.PathTag = p.SrcMAC>>tagBits == prefix, uint64(p.SrcMAC)&(1<<tagBits-1)
}
