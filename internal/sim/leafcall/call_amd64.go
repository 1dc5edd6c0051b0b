//go:build !race && !asan && !msan

package leafcall

// Available says whether Call may be used. Where it may not, call through cgo.
const Available = true

// Call runs a C function of four integers on the goroutine's own stack. Nothing can preempt it, so it must not
// block, call Go or take long. The memory that it is given must be on the heap, since the stack may move first.
func Call(function, a, b, c, d uintptr) uintptr
