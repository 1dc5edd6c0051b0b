package roce

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"unsafe"
)

var le = binary.LittleEndian

// CheckICRC reports whether frame is RoCEv2, over IPv4 or IPv6, with the right invariant CRC.
// It masks some header bytes in place and then restores them, so no other goroutine may use the frame.
func CheckICRC(frame []byte) bool {
	offset, etherType := networkOffset(frame)
	ip := frame[offset:]
	switch {
	case etherType == etherTypeIPv4 && len(ip) >= ipv4Len:
		length := int(be.Uint16(ip[2:]))
		return length >= ipv4Len+udpLen+bthLen+icrcLen && length <= len(ip) &&
			icrcIPv4(frame[offset-lead:offset+length-icrcLen]) == le.Uint32(ip[length-icrcLen:])
	case etherType == etherTypeIPv6 && len(ip) >= ipv6Len:
		length := ipv6Len + int(be.Uint16(ip[4:]))
		return length >= ipv6Len+udpLen+bthLen+icrcLen && length <= len(ip) &&
			icrcOf(ip[:ipv6Len], ip[ipv6Len:][:udpLen], ip[ipv6Len+udpLen:length-icrcLen]) == le.Uint32(ip[length-icrcLen:])
	}
	return false
}

// lead is how many bytes before the IP header icrcIPv4 borrows.
const lead = 12

// afterRouteHeader is the CRC's register after the eight bytes that stand in for InfiniBand's local route header.
var afterRouteHeader = ^crc32.ChecksumIEEE(bytes.Repeat([]byte{0xff}, 8))

// icrcIPv4 takes the packet with the lead before it. The CRC instructions are fast only on whole blocks of 16
// bytes, so it masks in place, folds the register into the first word, and fills the first block with zeros,
// which leave an empty register empty.
func icrcIPv4(b []byte) uint32 {
	const ip, udp, bth, block, shortest = lead, lead + ipv4Len, lead + ipv4Len + udpLen, 16, 64
	_ = b[bth+4]
	first, second, ttl, flags := le.Uint64(b), le.Uint64(b[8:]), b[ip+8], b[bth+4]
	ipSum, udpSum := le.Uint16(b[ip+10:]), le.Uint16(b[udp+6:])

	le.PutUint64(b, 0)
	le.PutUint64(b[8:], uint64((uint32(second>>32)|0xff00)^afterRouteHeader)<<32)
	b[ip+8], b[bth+4] = 0xff, 0xff
	le.PutUint16(b[ip+10:], 0xffff)
	le.PutUint16(b[udp+6:], 0xffff)
	var crc uint32
	if len(b) >= shortest {
		crc = crc32.Update(^uint32(0), crc32.IEEETable, b[min(len(b)%block, lead):])
	} else {
		var padded [shortest]byte
		copy(padded[shortest-len(b):], b)
		crc = crc32.Update(^uint32(0), crc32.IEEETable, onStack(&padded)[:])
	}

	le.PutUint64(b, first)
	le.PutUint64(b[8:], second)
	b[ip+8], b[bth+4] = ttl, flags
	le.PutUint16(b[ip+10:], ipSum)
	le.PutUint16(b[udp+6:], udpSum)
	return crc
}

// onStack hides a pointer from escape analysis, which cannot see that crc32 does not keep it.
func onStack[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}

// icrcOf takes the parts of a packet of either IP version, without the ICRC, and masks a copy of the headers.
func icrcOf(ipHeader, udpHeader, transport []byte) uint32 {
	masked := slices.Concat(bytes.Repeat([]byte{0xff}, 8), ipHeader, udpHeader, transport[:bthLen])
	ip, udp := masked[8:], masked[8+len(ipHeader):]
	if ip[0]>>4 == 6 {
		ip[0], ip[1], ip[2], ip[3], ip[7] = 0x6f, 0xff, 0xff, 0xff, 0xff
	} else {
		ip[1], ip[8], ip[10], ip[11] = 0xff, 0xff, 0xff, 0xff
	}
	udp[6], udp[7], udp[udpLen+4] = 0xff, 0xff, 0xff
	return crc32.Update(crc32.ChecksumIEEE(masked), crc32.IEEETable, transport[bthLen:])
}
