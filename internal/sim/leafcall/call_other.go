//go:build !amd64 || race || asan || msan

package leafcall

// Available says whether Call may be used. Where it may not, call through cgo.
const Available = false

// Call exists so that its callers compile.
func Call(_, _, _, _, _ uintptr) uintptr { panic("leafcall: not available in this build") }
