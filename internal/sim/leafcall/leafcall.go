// Package leafcall calls a short C function without cgo's hand-over to the scheduler, which costs about as much
// as the pipeline itself. It is apart from its user because a package cannot have both cgo and Go assembly.
//
// Builds with a sanitizer go through cgo, so the tests under the race detector cover that way.
package leafcall

// Stack is how many bytes of stack the function may use.
const Stack = 32 << 10
