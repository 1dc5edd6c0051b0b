package engine_test

import (
	"testing"

	"github.com/rocelab/rocelab/internal/sim/outcome"
	"github.com/rocelab/rocelab/units"
)

func peakQueue(o *outcome.Outcome) (peak units.Bytes) {
	for _, port := range o.Ports {
		peak = max(peak, port.PeakQueue)
	}
	return peak
}

const longIncast = star9 + "workload: [{incast: {senders: 2, dst: h0, size: 8MB}}]\n"

func TestAREADIncastIsControlledLikeAWRITEIncast(t *testing.T) {
	for _, recovery := range []string{"recovery=gbn", "recovery=dcp"} {
		const deep = "switch.buffer=64MB"
		uncontrolled := peakQueue(finish(t, longIncast, recovery, deep, "congestion=none", "workload.0.incast.verb=read"))
		for _, control := range [][]string{
			{"congestion=dctcp"}, {"congestion=hpcc"}, {"congestion={name: timely, t_high: 20us}"}, {"congestion=none", "nic.window=52KB"},
		} {
			set := append([]string{recovery, deep}, control...)
			write, read := finish(t, longIncast, set...), finish(t, longIncast, append(set, "workload.0.incast.verb=read")...)
			what := recovery + " " + control[0]
			expectNear(t, what+": the deepest queue", float64(peakQueue(read)), float64(peakQueue(write)), 0.1)
			if peakQueue(read) > uncontrolled/4 || read.Elapsed > write.Elapsed*11/10 {
				t.Errorf("%s: a queue of %v, and of %v with no control; it took %v, and WRITE %v", what, peakQueue(read), uncontrolled, read.Elapsed, write.Elapsed)
			}
		}
	}
}

func TestAResponderWhoseWholeWindowIsLostGoesOn(t *testing.T) {
	const yaml = star4 + "nic: {window: 4KiB}\nworkload: [{flow: {src: h0, dst: h1, size: 100KB, verb: read}}]\n"
	for _, recovery := range []string{"gbn", "irn", "dcp"} {
		for _, lost := range []string{"data", "ack"} {
			o := finish(t, yaml+"faults: [{from: s0, action: drop, match: {type: "+lost+"}, skip: 8, count: 4}]", "recovery="+recovery)
			expect(t, recovery+": timeouts after losing "+lost, o.Timeouts, 1)
		}
	}
}

func TestAStandardREADIsNotAcknowledged(t *testing.T) {
	const yaml = star4 + "workload: [{flow: {src: h0, dst: h1, size: 10KiB, verb: read}}]"
	expect(t, "ACKs under dcqcn", finish(t, yaml).ACKs, 0)
	expect(t, "ACKs under dctcp", finish(t, yaml, "congestion=dctcp").ACKs, 10)
}
