package roce

const (
	etherTypeMACControl = 0x8808
	opcodePriorityPause = 0x0101
	macControlAddress   = MAC(0x0180c2000001)
	pauseLen            = 4 + 2*Classes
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
	be.PutUint16(buf[12:], etherTypeMACControl)
	p.encodeBody(buf[ethernetLen:])
	return minFrame
}

func (p *Pause) encodeBody(b []byte) {
	be.PutUint32(b, opcodePriorityPause<<16|uint32(p.Classes))
	for class, quanta := range p.Quanta {
		be.PutUint16(b[4+2*class:], quanta)
	}
}

// Decode reads the frame and reports whether it is a PFC frame.
func (p *Pause) Decode(frame []byte) bool {
	if len(frame) < ethernetLen || be.Uint16(frame[12:]) != etherTypeMACControl || !p.decodeBody(frame[ethernetLen:]) {
		return false
	}
	p.SrcMAC = readMAC(frame[6:])
	return true
}

func (p *Pause) decodeBody(b []byte) bool {
	if len(b) < pauseLen || be.Uint16(b) != opcodePriorityPause {
		return false
	}
	p.Classes = b[3]
	for class := range p.Quanta {
		p.Quanta[class] = be.Uint16(b[4+2*class:])
	}
	return true
}
