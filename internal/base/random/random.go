// Package random derives independent streams from a scenario's one seed.
package random

import (
	"hash/fnv"
	"math/rand/v2"
)

// Mix is SplitMix64's finaliser: nearby inputs give unrelated outputs.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

const golden = 0x9e3779b97f4a7c15

// Seed returns the seed of the stream for one purpose, such as "fault", and one instance of it.
func Seed(seed uint64, purpose string, instance ...int) uint64 {
	name := fnv.New64a()
	_, _ = name.Write([]byte(purpose))
	seed = Mix(Mix(seed+golden) ^ name.Sum64())
	for _, i := range instance {
		seed = Mix(seed + golden*uint64(i+1))
	}
	return seed
}

// New returns the stream for one purpose and instance.
func New(seed uint64, purpose string, instance ...int) *rand.Rand {
	s := Seed(seed, purpose, instance...)
	return rand.New(rand.NewPCG(s, Mix(s+golden)))
}

// Stream is a generator of one word, for state that exists once per switch or queue pair.
type Stream uint64

// Uint64 returns the next value.
func (s *Stream) Uint64() uint64 {
	*s += golden
	return Mix(uint64(*s))
}

// Float64 returns a value from 0 up to, but not including, 1.
func (s *Stream) Float64() float64 { return float64(s.Uint64()>>11) / (1 << 53) }

// IntN returns a value from 0 up to, but not including, n.
func (s *Stream) IntN(n int) int { return int(s.Uint64() >> 32 * uint64(n) >> 32) }
