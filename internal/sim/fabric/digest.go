package fabric

import (
	"encoding/binary"
	"math/bits"

	"github.com/rocelab/rocelab/units"
)

// digestHop folds a frame's time, place and headers into the digest. Each product keeps all 128 of its bits,
// and only the last depends on the digest so far.
func digestHop(digest uint64, now units.Time, port int32, frame []byte) uint64 {
	const headers, le8 = 72, 8
	le := binary.LittleEndian
	if len(frame) < headers-2*le8 {
		var padded [headers]byte
		copy(padded[:], frame)
		frame = padded[:]
	}
	_ = frame[55]
	last := frame[min(len(frame), headers)-2*le8:]
	sum := fold(le.Uint64(frame)^0xa0761d6478bd642f, le.Uint64(frame[8:])^0xe7037ed1a0b428db) ^
		fold(le.Uint64(frame[16:])^0x8ebc6af09c88c6e3, le.Uint64(frame[24:])^0x589965cc75374cc3) ^
		fold(le.Uint64(frame[32:])^0x1d8e4e27c47d124f, le.Uint64(frame[40:])^0x2d358dccaa6c78a5) ^
		fold(le.Uint64(frame[48:])^0x8bb84b93962eacc9, uint64(len(frame))<<32^uint64(port)^0x4b33a62ed433d4a3) ^
		fold(le.Uint64(last)^0x4d5a2da51de1aa47, le.Uint64(last[8:])^0x9e3779b97f4a7c15)
	return fold(digest^sum^0xbf58476d1ce4e5b9, uint64(now)^0x94d049bb133111eb) + digest
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// Digest returns a hash of every frame's arrival time, place and headers so far. It combines the nodes' own, in their
// order. A node that no frame has reached has no part in it.
func (f *Fabric) Digest() (digest uint64) {
	for i := range f.nodes {
		if own := f.nodes[i].digest; own != 0 {
			digest += fold(digest^0xa0761d6478bd642f, own)
		}
	}
	return digest
}
