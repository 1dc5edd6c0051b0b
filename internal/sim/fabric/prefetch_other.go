//go:build !amd64 && !arm64

package fabric

import "unsafe"

func prefetch(*frame, int) {}

func prefetchLines(_, _, _ unsafe.Pointer) {}
