package fabric

import "testing"

func TestTheDigestTakesInTimePlaceLengthAndEveryHeaderBit(t *testing.T) {
	// Ethernet, IP, UDP, the BTH and a RETH.
	const headers = 14 + 20 + 8 + 12 + 16
	for _, length := range []int{42, 60, 62, 78, 1098} {
		frame := make([]byte, length, length+digested)
		seen := map[uint64]bool{digestHop(1, 1, 1, frame, length): true}
		expectNew := func(digest uint64, what string, number int) {
			if seen[digest] {
				t.Errorf("a frame of %d bytes: the digest misses %s %d", length, what, number)
			}
			seen[digest] = true
		}
		expectNew(digestHop(2, 1, 1, frame, length), "the digest before,", 2)
		expectNew(digestHop(1, 2, 1, frame, length), "time", 2)
		expectNew(digestHop(1, 1, 2, frame, length), "port", 2)
		if length >= linkFrameLength {
			expectNew(digestHop(1, 1, 1, frame, length+1), "length", length+1)
		}
		for bit := range 8 * min(length, headers) {
			frame[bit/8] ^= 1 << (bit % 8)
			expectNew(digestHop(1, 1, 1, frame, length), "a bit of byte", bit/8)
			frame[bit/8] ^= 1 << (bit % 8)
		}
	}
}
