package loader

import (
	"bytes"
	"slices"

	"github.com/rocelab/rocelab/roce"
)

const smallDLBF = "dlbf entries=4"

// named returns how many PSNs back lies the packet that a frame's tag names, or 0.
func (r *spineRig) named(j journey) int {
	const unusedBits = 64 - 11
	return int(int64(r.decode(j).SrcMAC) << unusedBits >> unusedBits)
}

func dlbfCases() []policyCase {
	// The default tolerance is half a round trip, in which a link sends this much.
	const tolerated = 50_000
	marked := func(p *roce.Packet) { p.ECN = roce.CE }
	// marksKept sends marked packets with a long queue at some spines, and counts by spine those that keep the mark.
	marksKept := func(r *spineRig, congested ...int) (kept [spineCount]int) {
		for _, spine := range congested {
			r.port(portDown(spine, 1)).Depth = 3 * tolerated
		}
		r.stream(30, false)
		for range 30 {
			j := r.send(marked, psn(r.nextPSN))
			if r.nextPSN++; r.decode(j).ECN == roce.CE {
				kept[j.spine]++
			} else {
				r.expect(bytes.Equal(j.frame[12:], data(psn(r.nextPSN - 1))[12:]), "the frame is not its unmarked self: %.60x", j.frame)
			}
		}
		return kept
	}
	return []policyCase{
		{"equal paths take equal shares", smallDLBF, func(r *spineRig) {
			r.expectShares(r.stream(90, false), [...]int{30, 30, 30}, 1)
		}},
		{"only the source address changes", smallDLBF, func(r *spineRig) {
			got, sent := r.send().frame, data()
			r.expect(bytes.Equal(got[:6], sent[:6]) && got[6] == 0x0a && bytes.Equal(got[12:], sent[12:]), "got %.60x", got)
		}},
		{"an uplink at a quarter of the rate takes a quarter of a share", smallDLBF, func(r *spineRig) {
			r.port(portUp(0, 1)).Megabits = 25_000
			r.expectShares(r.stream(90, false), [...]int{40, 10, 40}, 1)
		}},
		{"so does a slow link one hop on, once an echo has come", smallDLBF, func(r *spineRig) {
			r.port(portDown(1, 1)).Megabits = 25_000
			r.expectShares(r.stream(30, false), [...]int{10, 10, 10}, 1)
			r.stream(6, true)
			r.expectShares(r.stream(90, true), [...]int{40, 10, 40}, 2)
		}},
		{"a queue of the tolerance halves a share, until it has gone", smallDLBF, func(r *spineRig) {
			r.port(portDown(2, 1)).Depth = tolerated + 1000
			r.stream(6, true)
			r.expectShares(r.stream(100, true), [...]int{40, 40, 20}, 2)
			r.port(portDown(2, 1)).Depth = 0
			r.stream(9, true)
			r.expectShares(r.stream(90, true), [...]int{30, 30, 30}, 2)
		}},
		{"a path that delivers nothing is left, and taken again when it does", smallDLBF, func(r *spineRig) {
			r.broken = 0
			r.stream(150, true)
			r.expectShares(r.stream(100, true), [...]int{0, 50, 50}, 1)
			r.broken = -1
			r.stream(600, true)
			r.expectShares(r.stream(90, true), [...]int{30, 30, 30}, 2)
		}},
		{"rerouting is followed at once", smallDLBF, func(r *spineRig) {
			r.stream(10, true)
			r.routeOver(0, 2)
			r.expectShares(r.stream(40, true), [...]int{20, 0, 20}, 1)
			r.routeOver(1, 2)
			r.expectShares(r.stream(40, true), [...]int{0, 20, 20}, 2)
		}},
		{"a block keeps one path, and the shares hold", smallDLBF + " block=5", func(r *spineRig) {
			r.port(portUp(0, 1)).Megabits = 25_000
			var blocks [spineCount]int
			for range 45 {
				taken := r.stream(5, false)
				r.expect(slices.Max(taken[:]) == 5, "a block went %v", taken)
				blocks[slices.Index(taken[:], slices.Max(taken[:]))]++
			}
			r.expectShares(blocks, [...]int{20, 5, 20}, 1)
		}},
		{"a packet names the one before it on its path, also where PSNs wrap", smallDLBF, func(r *spineRig) {
			latest := map[int]int{}
			for i := range 40 {
				j, want := r.send(psn(roce.PSN(0xfffff0).Add(int64(i)))), 0
				if before, used := latest[j.spine]; used {
					want = i - before
				}
				r.expect(r.named(j) == want, "packet %d names the one %d back, want %d", i, r.named(j), want)
				latest[j.spine] = i
			}
		}},
		{"a resend names a later packet", smallDLBF, func(r *spineRig) {
			r.routeOver(0)
			r.stream(10, false)
			r.expect(r.named(r.send(psn(4))) == -5, "packet 4 does not name packet 9")
		}},
		{"a gap in a message is named, but not one that a READ may cover", smallDLBF, func(r *spineRig) {
			r.routeOver(0)
			r.stream(10, false)
			r.expect(r.named(r.send(psn(11))) == 1, "packet 11 does not name packet 10")
			r.expect(r.named(r.send(psn(20), opcode(roce.SendOnly))) == 9, "packet 20 does not name packet 11")
		}},
		{"nothing is named across a change of routes, or by an ACK", smallDLBF, func(r *spineRig) {
			r.stream(10, true)
			r.routeOver(1, 2)
			r.expect(r.named(r.send(psn(10))) == 0, "packet 10 names a packet of the old paths")
			r.expect(r.named(r.answer(psn(10))) == 0, "an ACK names a packet")
		}},
		{"a stream that takes another's entry names nothing, and is counted", smallDLBF, func(r *spineRig) {
			r.routeOver(0)
			for i := range uint32(5) {
				r.expect(r.named(r.send(onQueuePair(i), psn(roce.PSN(3*i)))) == 0, "queue pair %d names another's packet", i)
			}
			r.expect(r.State().Nodes[nodeLeaf0].Collisions == 1, "%d collisions", r.State().Nodes[nodeLeaf0].Collisions)
		}},
		{"the marks of one congested path are cleared", smallDLBF, func(r *spineRig) {
			r.expectShares(marksKept(r, 1), [...]int{10, 0, 10}, 0)
		}},
		{"they stay when every path is congested", smallDLBF, func(r *spineRig) {
			r.expectShares(marksKept(r, 0, 1, 2), [...]int{10, 10, 10}, 0)
		}},
		{"and when the filter is off", smallDLBF + " filter_marks=false", func(r *spineRig) {
			r.expectShares(marksKept(r, 1), [...]int{10, 10, 10}, 0)
		}},
	}
}
