package roce

const (
	etherTypeMACControl = 0x8808
	opcodePriorityPause = 0x0101
	macControlAddress   = MAC(0x0180c2000001)
)

// PauseQuantum is the unit of a pause's length, as bytes at the link's rate.
const PauseQuantum = 64

// Pause is an IEEE 802.1Qbb priority flow control (PFC) frame.
type Pause struct {
	SrcMAC MAC
	// Classes has a bit for each class that the frame speaks of.
	Classes uint8
	// Quanta is how long each such class must stop. Zero lets it go on.
	Quanta [Classes]uint16
}

// Encode writes the frame into buf and returns its length, which is always 60.
func (p *Pause) Encode(buf []byte) int {
	clear(buf[:minFrame])
	putMACs(buf, macControlAddress, p.SrcMAC)
	be.PutUint32(buf[12:], etherTypeMACControl<<16|opcodePriorityPause)
	buf[17] = p.Classes
	for class, quanta := range p.Quanta {
		be.PutUint16(buf[18+2*class:], quanta)
	}
	return minFrame
}

// Decode reads the frame and reports whether it is a PFC frame.
func (p *Pause) Decode(frame []byte) bool {
	if len(frame) < 18+2*Classes || be.Uint32(frame[12:]) != etherTypeMACControl<<16|opcodePriorityPause {
		return false
	}
	p.SrcMAC, p.Classes = readMAC(frame[6:]), frame[17]
	for class := range p.Quanta {
		p.Quanta[class] = be.Uint16(frame[18+2*class:])
	}
	return true
}
