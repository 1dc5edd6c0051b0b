package fabric

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/rocelab/rocelab/units"
)

// digested is how many of a frame's first bytes can be in the digest. They hold every standard header of a data packet.
const digested = 72

// onesThenZeros masks any number of a frame's first bytes without a branch.
var onesThenZeros = [2 * digested]byte(append(bytes.Repeat([]byte{0xff}, digested), make([]byte, digested)...))

// digestHop folds a frame's time, place, length and headers into the digest. head has room for the digested bytes.
// Each product keeps all 128 of its bits, and only the last depends on the digest so far.
func digestHop(digest uint64, now units.Time, port int32, head []byte, length int) uint64 {
	const alwaysThere = 48
	le, covered := binary.LittleEndian, min(coveredOf(head), digested)
	b := (*[digested]byte)(head[:digested])
	if covered < alwaysThere {
		b = &[digested]byte{}
		copy(b[:], head[:covered])
	}
	mask := (*[digested]byte)(onesThenZeros[digested-covered:])
	word := func(at int) uint64 { return le.Uint64(b[at:]) & le.Uint64(mask[at:]) }
	sum := fold(le.Uint64(b[:])^0xa0761d6478bd642f, le.Uint64(b[8:])^0xe7037ed1a0b428db) ^
		fold(le.Uint64(b[16:])^0x8ebc6af09c88c6e3, le.Uint64(b[24:])^0x589965cc75374cc3) ^
		fold(le.Uint64(b[32:])^0x1d8e4e27c47d124f, le.Uint64(b[40:])^0x2d358dccaa6c78a5) ^
		fold(word(48)^0x8bb84b93962eacc9, uint64(length)<<32^uint64(port)^0x4b33a62ed433d4a3) ^
		fold(word(56)^0x4d5a2da51de1aa47, word(64)^0x9e3779b97f4a7c15)
	return fold(digest^sum^0xbf58476d1ce4e5b9, uint64(now)^0x94d049bb133111eb) + digest
}

// coveredOf returns how many of a frame's bytes count. An IPv4 packet's last four do not, since a frame that
// nothing looks at has no ICRC there.
func coveredOf(head []byte) int {
	const etherType, ipLength, ethernet, icrc = 12, 16, 14, 4
	if len(head) < ipLength+2 || binary.BigEndian.Uint16(head[etherType:]) != 0x0800 {
		return len(head)
	}
	return min(len(head), max(ipLength+2, ethernet+int(binary.BigEndian.Uint16(head[ipLength:]))-icrc))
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
