package engine_test

import (
	"fmt"
	"testing"
)

func TestHostsThatTakeNoPartChangeNothing(t *testing.T) {
	const yaml = "topology: {star: {hosts: %d, rate: 100Gbps, delay: 1us}}\nworkload: [{incast: {senders: h1-h2, dst: h0, size: 4MB}}]\nsystem: %s"
	for _, system := range []string{"roce-lossy", "roce-pfc", "infiniband", "flowstar"} {
		few, many := finish(t, fmt.Sprintf(yaml, 3, system)), finish(t, fmt.Sprintf(yaml, 32, system))
		expect(t, system, many.Digest, few.Digest)
	}
}
