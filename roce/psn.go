package roce

// PSN is a 24-bit packet sequence number. It wraps, so compare two with Sub.
type PSN uint32

const psnMask = 1<<24 - 1

// Add returns the PSN n packets later, or earlier if n is negative.
func (p PSN) Add(n int64) PSN { return PSN((int64(p) + n) & psnMask) }

// Sub returns how many packets p is after q, the short way round: from -2^23 to 2^23-1.
func (p PSN) Sub(q PSN) int64 { return int64(int32((p-q)<<8) >> 8) }
