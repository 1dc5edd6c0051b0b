package roce

// A head is a frame without most of its payload, which travels beside it and so need not be copied. It has the headers,
// the first HeadPayload bytes of payload and the trailer, but no pad or ICRC. Its length fields are the whole frame's.

// HeadPayload is how much of its payload a head has.
const HeadPayload = 24

// Omitted returns how much shorter a head is than the whole frame, for a payload of that length.
func Omitted(payload int) int { return (payload+3)&^3 + icrcLen - HeadPayload }

// EncodeHead writes the packet's head into buf, and returns its length. Payload must have at least HeadPayload bytes.
func (p *Packet) EncodeHead(buf []byte) int {
	offset, layout := p.encodeEthernet(buf), p.layout()
	transport := buf[offset+ipv4Len+udpLen:]
	p.Pad = uint8(-len(p.Payload) & 3)
	p.encodeHeaders(transport, layout)
	length := layout.size()
	length += ipv4Len + udpLen + copy(transport[length:], p.Payload[:HeadPayload])
	p.encodeIPAndUDP(buf[offset:], length+Omitted(len(p.Payload)))
	return offset + length + copy(buf[offset+length:], p.Trailer)
}

func (t *Transport) decodeHead(b, payload []byte) error {
	if len(b) < bthLen {
		return ErrTruncated
	}
	t.BTH.decode(b)
	layout := t.layout()
	if layout.size()+HeadPayload != len(b) {
		return ErrTruncated
	}
	if t.Payload = payload; layout != 0 {
		t.decodeExtended(b[bthLen:], layout)
	}
	return nil
}
