package traffic

import (
	"encoding/binary"

	"github.com/rocelab/rocelab/roce"
)

// A credit frame is a MAC control frame with an opcode of our own, a 48-bit serial number and up to four entries.
// An entry is a kind, a channel and a 48-bit count of blocks. No count wraps, so none is ever ambiguous.
const (
	creditOpcode   = 0x8808<<16 | 0xfc01 // with the EtherType before it
	creditOpcodeAt = 12
	creditEntryAt  = 22
	creditEntryLen = 8
	countMask      = 1<<48 - 1
)

type entryKind uint8

const (
	noEntry entryKind = iota
	// grantEntry is InfiniBand's FCCL: the blocks that may have been sent since the link came up.
	grantEntry
	// reportEntry is its FCTBS: the blocks that have been. It asks for a grant.
	reportEntry
)

type creditEntry struct {
	kind    entryKind
	channel int
	blocks  int64
}

// creditFrame is a frame's bytes.
type creditFrame []byte

const creditEntries = (len(LinkFrame{}) - creditEntryAt) / creditEntryLen

func (f creditFrame) start(from roce.MAC, serial uint64) {
	const macControl = 0x0180c2000001
	clear(f)
	binary.BigEndian.PutUint64(f, macControl<<16)
	binary.BigEndian.PutUint64(f[6:], uint64(from)<<16)
	binary.BigEndian.PutUint32(f[creditOpcodeAt:], creditOpcode)
	binary.BigEndian.PutUint64(f[creditOpcodeAt+4:], serial<<16)
}

// serial returns false for a frame of another kind.
func (f creditFrame) serial() (uint64, bool) {
	if len(f) < len(LinkFrame{}) || binary.BigEndian.Uint32(f[creditOpcodeAt:]) != creditOpcode {
		return 0, false
	}
	return binary.BigEndian.Uint64(f[creditOpcodeAt+4:]) >> 16, true
}

func (f creditFrame) entry(i int) creditEntry {
	word := binary.BigEndian.Uint64(f[creditEntryAt+i*creditEntryLen:])
	return creditEntry{entryKind(word >> 56), int(word >> 48 & 0xff), int64(word & countMask)}
}

// put writes the entry over an older one of its kind and channel, or else in a free place, if there is either.
func (f creditFrame) put(e creditEntry) bool {
	if _, ours := f.serial(); !ours {
		return false
	}
	for i := range creditEntries {
		if old := f.entry(i); old.kind == noEntry || old.kind == e.kind && old.channel == e.channel {
			word := uint64(e.kind)<<56 | uint64(e.channel)<<48 | uint64(max(0, e.blocks))&countMask
			binary.BigEndian.PutUint64(f[creditEntryAt+i*creditEntryLen:], word)
			return true
		}
	}
	return false
}
