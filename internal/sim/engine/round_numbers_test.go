package engine_test

import (
	"fmt"
	"slices"

	"github.com/rocelab/rocelab/units"
)

// These fabrics can be worked out in the head. A full packet carries 900 bytes and takes 1000, which is 1 µs on
// a link. An ACK takes 100 ns, and every link is 1 µs long.
const (
	roundFrames = "mtu: 900\nwire: {data_overhead: 100B, control_bytes: 100B}\ncongestion: none\nseries: {interval: off}\n"
	roundStar   = roundFrames + "topology: {star: {hosts: 4, rate: 8Gbps, delay: 1us}}\n"
	// roundTrip is that of one packet on roundStar.
	roundTrip = 6200 * units.Nanosecond
	// In roundFunnel, h0 and h2 send 200 packets in the time that h1's link takes for one.
	roundFunnel = roundFrames + "topology: {rate: 1600Gbps, delay: 1us, links: [{a: h0, b: s0}, {a: h1, b: s0, rate: 8Gbps}, {a: h2, b: s0}]}\n"
)

// packets returns a line of the workload: a flow of so many full packets, with further keys.
func packets(count int, src, dst, keys string) string {
	return fmt.Sprintf("  - flow: {src: %s, dst: %s, size: %d, %s}\n", src, dst, 900*count, keys)
}

func framesWhere(frames []seen, keep func(seen) bool) []seen {
	return slices.DeleteFunc(slices.Clone(frames), func(f seen) bool { return !keep(f) })
}

// arrivals lists the frames' times in nanoseconds.
func arrivals(frames []seen) string {
	var times []float64
	for _, frame := range frames {
		times = append(times, float64(frame.at)/float64(units.Nanosecond))
	}
	return fmt.Sprint(times)
}

func classesOf(frames []seen) (classes string) {
	for _, frame := range frames {
		classes += fmt.Sprint(frame.DSCP.Class())
	}
	return classes
}
