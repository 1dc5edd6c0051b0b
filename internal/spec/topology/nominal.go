package topology

import "github.com/rocelab/rocelab/units"

// NominalRate returns the link's rate. One without a rate counts as 10 Gb/s, which is about what a core carries.
func (l Link) NominalRate() units.Rate {
	if l.Rate == 0 {
		return 10 * units.Gbps
	}
	return l.Rate
}
