package engine_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/rocelab/rocelab/units"
)

const smallMessages = star4 + "\nmtu: 1000\nnic: {max_message: 1KB}\ncongestion: none\n"

func TestAFlowOfManyMessagesKeepsItsPlaceAndItsLinkFull(t *testing.T) {
	// The ideal is one message, and each of these 20,000 has its own RETH or AETH.
	for verb, header := range map[string]units.Time{"write": 16, "send": 0, "read": 4} {
		flow := "{flow: {src: h0, dst: h1, size: %s, verb: " + verb + ", connection: c}}"
		o := finish(t, smallMessages+fmt.Sprintf("workload: ["+flow+", "+flow+"]", "20MB", "1KB"), "nic.max_reads=128")
		expectNear(t, "the FCT of a "+verb, o.Results[0].FCT.Seconds(), (o.Results[0].Ideal + 20_000*header*perByte).Seconds(), 0.0001)
		expect(t, "the later flow ends later", o.Results[1].FCT > o.Results[0].FCT, true)
		expect(t, "NAKs", o.NAKs, 0)
	}
}

func TestAnEndlessFlowOfSmallMessagesTakesLittleMemoryAndCanFail(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	o := run(t, smallMessages+`workload: [{flow: {src: h0, dst: h1, size: 10GB, verb: send, count: 2}}]
faults: [{from: h0, action: down, start: 10us}]`, "recovery.timeout=10us")
	runtime.ReadMemStats(&after)
	expect(t, "the first failure", o.Failures[0], "retry count exceeded")
	expect(t, "failures", len(o.Failures), 2)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 200e6 {
		t.Errorf("the run allocated %d bytes", taken)
	}
}
