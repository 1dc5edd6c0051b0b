package roce

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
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
			icrcIPv4(frame[offset-8:offset+length-icrcLen]) == le.Uint32(ip[length-icrcLen:])
	case etherType == etherTypeIPv6 && len(ip) >= ipv6Len:
		length := ipv6Len + int(be.Uint16(ip[4:]))
		return length >= ipv6Len+udpLen+bthLen+icrcLen && length <= len(ip) &&
			icrcOf(ip[:ipv6Len], ip[ipv6Len:][:udpLen], ip[ipv6Len+udpLen:length-icrcLen]) == le.Uint32(ip[length-icrcLen:])
	}
	return false
}

// icrcIPv4 takes the packet with the eight bytes before it, which stand in for InfiniBand's local route
// header. Masking in place lets one call cover it all, which is what the CRC instructions are fast at.
func icrcIPv4(b []byte) uint32 {
	const ip, udp, bth = 8, 8 + ipv4Len, 8 + ipv4Len + udpLen
	_ = b[bth+4]
	before, tos, ttl, flags := le.Uint64(b), b[ip+1], b[ip+8], b[bth+4]
	ipSum, udpSum := le.Uint16(b[ip+10:]), le.Uint16(b[udp+6:])

	le.PutUint64(b, ^uint64(0))
	b[ip+1], b[ip+8], b[bth+4] = 0xff, 0xff, 0xff
	le.PutUint16(b[ip+10:], 0xffff)
	le.PutUint16(b[udp+6:], 0xffff)
	crc := crc32.ChecksumIEEE(b)

	le.PutUint64(b, before)
	b[ip+1], b[ip+8], b[bth+4] = tos, ttl, flags
	le.PutUint16(b[ip+10:], ipSum)
	le.PutUint16(b[udp+6:], udpSum)
	return crc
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
