package engine_test

import (
	"slices"
	"testing"

	"github.com/rocelab/rocelab/roce"
)

// The packet is lost on the slow path, so the NIC's NAK looks like reordering and is blocked. The NIC does not repeat it.
func TestThemisSendsTheNAKThatItBlockedWrongly(t *testing.T) {
	o, frames := watch(t, `
		topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1, rate: 100Gbps, delay: 1us}}
		lb: themis
		recovery: sr
		workload: [flow: {src: h0, dst: h1, size: 200KB}]
		faults:
		  - {from: spine0, to: leaf1, action: delay, by: 5us}
		  - {from: leaf0, to: spine0, action: drop, match: {type: data}, count: 1}`)
	requireFinished(t, o)
	expect(t, "timeouts", o.Timeouts, 0)
	expect(t, "resends that were needed", o.Retransmissions-o.SpuriousRetransmissions, 1)
	expect(t, "frames that no NIC sent", o.Frames.Sent-o.Packets, 1)

	naks := func(link string) []seen {
		return slices.DeleteFunc(frames[link], func(f seen) bool { return f.Opcode != roce.Acknowledge || f.AETH.Syndrome.IsACK() })
	}
	own, heard := naks("h1>leaf1"), naks("leaf0>h0")
	if len(own) == 0 || len(heard) != 1 {
		t.Fatalf("the receiver sent %d NAKs, and the sender heard %d", len(own), len(heard))
	}
	expect(t, "the NAK's PSN", heard[0].PSN, frames["leaf0>spine0"][0].PSN)
	expect(t, "its source", heard[0].Src, own[0].Src)
	expect(t, "its queue pair", heard[0].DestQP, own[0].DestQP)
	expect(t, "its syndrome", heard[0].AETH.Syndrome, own[0].AETH.Syndrome)
}
