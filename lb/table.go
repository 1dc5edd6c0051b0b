package lb

import "github.com/rocelab/rocelab/units"

// flowTable is a switch's bounded table of flows. An entry that is taken before it is idle is a collision.
type flowTable struct {
	entries, entryBytes int
	idle                units.Time
}

func (t flowTable) sets() int { return (t.entries + tableWays - 1) / tableWays }

func (t flowTable) bytes() int { return t.sets() * tableWays * t.entryBytes }

// leafBytes sizes a table that only leaves have: the flows, and room for each rack. Racks are numbered from 1.
func (t flowTable) leafBytes(racks, rackBytes int) int {
	if racks == 0 {
		return 0
	}
	return t.bytes() + (racks+1)*rackBytes
}

// params adds the table's own parameters to a policy's, which leave the first places free for them.
func (t flowTable) params(policy ...uint64) []uint64 {
	params := make([]uint64, max(tableParams, len(policy)))
	copy(params, policy)
	params[tableSets], params[tableIdle] = uint64(t.sets()), uint64(t.idle)
	return params
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
