package engine

// LeastMemory lets the tests outside the package see the estimate.
func (s *Setup) LeastMemory() (int64, int) { return s.leastMemory() }
