package fabric

import (
	"math/bits"

	"github.com/rocelab/rocelab/internal/spec/topology"
	"github.com/rocelab/rocelab/roce"
)

// pooledCredits keeps frames in the part of a switch's buffer that no lane owns, and returns their lane's credit
// as they arrive. Without that, a dozen congested messages would use up a lane, and stop all others on their link.
type pooledCredits struct {
	*credits
	loans []loan // by port
}

// loan is what the lanes that end at one port hold of their switch's pool, in blocks.
type loan struct {
	spare *int64
	taken [roce.ControlClass]int64
}

func newPooledCredits(c *credits, config *Config) *pooledCredits {
	pooled, spare := &pooledCredits{c, make([]loan, len(c.ports))}, make([]int64, len(config.Graph.Nodes))
	for node := range spare {
		spare[node] = int64(config.Buffers[node] / blockSize)
	}
	for id := range topology.Port(len(c.ports)) {
		if in, node := c.ports[id].in, config.Graph.Owner(id); in != nil {
			spare[node] -= in[0].window * int64(bits.OnesCount8(config.Classes))
			pooled.loans[id].spare = &spare[node]
		}
	}
	return pooled
}

// admitted lends a lane no more than it leaves for the others.
func (c *pooledCredits) admitted(fr *frame) {
	c.credits.admitted(fr)
	if l, blocks := &c.loans[fr.in.id], blocksIn(fr.charge); l.taken[fr.class]+2*blocks <= *l.spare {
		l.taken[fr.class] += blocks
		*l.spare -= blocks
		c.ports[fr.in.id].free(int(fr.class), blocks)
	}
}

// released frees the lane's own room first, since the sender may be waiting for that.
func (c *pooledCredits) released(fr *frame) {
	fr.in.shared.Used -= int64(fr.charge)
	l, p, blocks := &c.loans[fr.in.id], &c.ports[fr.in.id], blocksIn(fr.charge)
	own := min(blocks, p.in[fr.class].held)
	l.taken[fr.class] -= blocks - own
	*l.spare += blocks - own
	p.free(int(fr.class), own)
}
