package engine

import "github.com/rocelab/rocelab/internal/spec/setup"

// LeastMemory lets the tests outside the package see the estimate.
func LeastMemory(s *setup.Setup) (int64, int) { return leastMemory(s) }
