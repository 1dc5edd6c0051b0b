//go:build amd64 || arm64

package fabric

import "unsafe"

// prefetch starts to bring a frame's first cache lines from memory: three, or as many as asked if that is more.
// The frame may be nil.
//
//go:noescape
func prefetch(fr *frame, lines int)

// prefetchLines starts to bring three cache lines from memory.
//
//go:noescape
func prefetchLines(a, b, c unsafe.Pointer)
