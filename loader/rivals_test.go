package loader

import (
	"slices"

	"github.com/rocelab/rocelab/internal/sim/pipeline"
	"github.com/rocelab/rocelab/roce"
	"github.com/rocelab/rocelab/units"
)

func drillCases() []policyCase {
	return []policyCase{
		{"a tie keeps the previous best", "drill", func(r *spineRig) {
			taken := r.stream(30, false)
			r.expect(slices.Max(taken[:]) == 30, "the packets went %v", taken)
		}},
		{"the shortest queue is found, and then remembered", "drill", func(r *spineRig) {
			for shortest := range spineCount {
				var want [spineCount]int
				for spine := range spineCount {
					r.port(portUp(0, spine)).Depth = 2000
				}
				r.port(portUp(0, shortest)).Depth, want[shortest] = 1000, 30
				r.stream(10, false)
				r.expectShares(r.stream(30, false), want, 0)
			}
		}},
		{"two samples are never the same queue", "drill", func(r *spineRig) {
			for range 50 {
				longest := r.send().spine
				r.port(portUp(0, longest)).Depth = 1000
				r.expect(r.send().spine != longest, "the only queue was chosen")
				r.port(portUp(0, longest)).Depth = 0
			}
		}},
	}
}

func flowletCases() []policyCase {
	var cases []policyCase
	for _, policy := range []string{"letflow entries=64", "conga entries=64"} {
		afterPauses := func(r *spineRig, pause units.Time) (taken [spineCount]int) {
			for range 150 {
				r.wait(pause)
				taken[r.send().spine]++
			}
			return taken
		}
		cases = append(cases, []policyCase{
			{"a pause below the gap moves nothing", policy, func(r *spineRig) {
				taken := afterPauses(r, 99*units.Microsecond)
				r.expect(slices.Max(taken[:]) == 150, "the packets went %v", taken)
			}},
			{"a longer one draws again", policy, func(r *spineRig) {
				r.expectShares(afterPauses(r, 101*units.Microsecond), [...]int{50, 50, 50}, 20)
			}},
			{"a flowlet leaves a path that routing withdraws", policy, func(r *spineRig) {
				gone := r.send().spine
				r.routeOver((gone+1)%spineCount, (gone+2)%spineCount)
				r.expect(r.send().spine != gone, "it stayed on spine %d", gone)
			}},
		}...)
	}
	return cases
}

func congaCases() []policyCase {
	// A hundred packets load a link of 1 Gb/s fully, and one of 100 Gb/s by less than a level.
	load := func(r *spineRig, link func(spine int) int32) (spine int) {
		spine = r.send().spine
		r.port(link(spine)).Megabits = 1000
		r.stream(100, false)
		return spine
	}
	uplink := func(spine int) int32 { return portUp(0, spine) }
	downlink := func(spine int) int32 { return portDown(spine, 1) }
	echo := func(r *spineRig, changes ...func(*roce.Packet)) {
		for range spineCount {
			r.answer(changes...)
		}
	}
	return []policyCase{
		{"a loaded uplink gets no flowlet until its load has decayed", "conga entries=256", func(r *spineRig) {
			loaded := load(r, uplink)
			r.expect(r.flowlets(30)[loaded] == 0, "the loaded uplink was chosen")
			r.wait(2 * units.Millisecond)
			r.expect(r.flowlets(30)[loaded] > 0, "it is still avoided")
		}},
		{"load one hop on counts from its feedback until that ages", "conga entries=256", func(r *spineRig) {
			loaded := load(r, downlink)
			r.expect(r.flowlets(30)[loaded] > 0, "the leaf knows without feedback")
			echo(r)
			r.wait(400 * units.Microsecond)
			r.expect(r.flowlets(30)[loaded] == 0, "the loaded path was chosen")
			r.wait(101 * units.Microsecond)
			r.expect(r.flowlets(30)[loaded] > 0, "it is still avoided")
		}},
		{"only data carries feedback", "conga entries=256 style=ns3", func(r *spineRig) {
			loaded := load(r, downlink)
			echo(r)
			r.wait(101 * units.Microsecond)
			r.expect(r.flowlets(30)[loaded] > 0, "an ACK carried feedback")
			echo(r, opcode(roce.SendOnly))
			r.wait(101 * units.Microsecond)
			r.expect(r.flowlets(30)[loaded] == 0, "data carried none")
		}},
		{"the host sees an empty tag", "conga entries=64", func(r *spineRig) {
			r.expect(r.decode(r.send()).SrcMAC == 0x0a<<40, "the tag was left")
		}},
	}
}

func themisCases() []policyCase {
	const themis = "themis entries=4"
	deliver := func(r *spineRig, psns ...roce.PSN) (last journey) {
		for _, n := range psns {
			r.expect(last.Flags&pipeline.Replied == 0, "the leaf sent a NAK before packet %d", n)
			last = r.send(psn(n))
		}
		return last
	}
	passes := func(r *spineRig, missing roce.PSN) bool {
		return r.answer(nak, psn(missing)).Action == pipeline.Forward
	}
	return []policyCase{
		{"the PSN chooses the path", themis, func(r *spineRig) {
			first := r.send(psn(0)).spine
			for n := range 20 {
				r.expect(r.send(psn(roce.PSN(n))).spine == (first+n)%spineCount, "packet %d is out of turn", n)
			}
		}},
		{"a NAK that the same path drew is a loss", themis, func(r *spineRig) {
			deliver(r, 0, 4)
			r.expect(passes(r, 1), "it was blocked")
		}},
		{"one that another path drew is blocked, and forgotten if the packet comes", themis, func(r *spineRig) {
			deliver(r, 0, 2)
			r.expect(!passes(r, 1), "it passed")
			r.expect(deliver(r, 3, 1, 4, 7).Flags&pipeline.Replied == 0, "the leaf sent it after all")
		}},
		{"the leaf sends it once, when the path shows the loss", themis, func(r *spineRig) {
			deliver(r, 0, 2)
			r.expect(!passes(r, 1), "it passed")
			j := deliver(r, 3, 4)
			r.expect(j.Flags&pipeline.Replied != 0 && j.Reply().BTH == roce.BTH{Opcode: roce.Acknowledge, DestQP: 11, PSN: 1} &&
				j.Reply().AETH.Syndrome == roce.SequenceNAK, "packet 4 got %+v", j.Verdict)
			r.expect(deliver(r, 7).Flags&pipeline.Replied == 0, "the leaf sent it twice")
		}},
		{"a NAK for a packet that is on the last link is dropped", themis, func(r *spineRig) {
			deliver(r, 0, 2, 1, 4)
			r.expect(!passes(r, 1), "it passed")
			r.expect(deliver(r, 7).Flags&pipeline.Replied == 0, "the leaf sent it after all")
		}},
		{"one for a packet that the last link lost passes", themis, func(r *spineRig) {
			deliver(r, 0, 1, 2, 3, 4)
			r.expect(passes(r, 1), "it was blocked")
		}},
		{"after a failure a stream keeps one path, and every NAK passes", themis, func(r *spineRig) {
			r.stream(3, false)
			r.routeOver(0, 2)
			taken := r.stream(10, false)
			r.expect(slices.Max(taken[:]) == 10, "the packets went %v", taken)
			deliver(r, 14)
			r.expect(passes(r, 13), "a NAK was blocked")
		}},
	}
}
