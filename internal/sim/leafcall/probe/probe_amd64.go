// Package probe is the C function that leafcall's test calls. A test file cannot hold C.
package probe

/*
#cgo CFLAGS: -O2 -fno-stack-protector

#include <stdint.h>

static uint64_t probe(uint64_t *results, uintptr_t bytes, uint64_t pattern, uintptr_t rounds)
{
	volatile uint64_t *stack = __builtin_alloca(bytes);
	uint64_t changed = 0;
	for (uintptr_t i = 0; i < bytes / 8; i++)
		stack[i] = pattern + i;
	while (rounds--)
		for (uintptr_t i = 0; i < bytes / 8; i++)
			changed += stack[i] != pattern + i;
	// C may leave anything in this register, and Go code needs it to be zero.
	__asm__ volatile("pcmpeqd %%xmm15, %%xmm15" ::: "xmm15");
	results[0] = stack[0];
	results[1] = changed;
	results[2] = (uintptr_t)__builtin_frame_address(0) % 16;
	return ~pattern;
}

static uintptr_t probe_address(void)
{
	return (uintptr_t)probe;
}
*/
import "C"

// Results is what the function found.
type Results struct {
	Pattern uint64
	// Changed counts the words of its stack that something else wrote to.
	Changed uint64
	// Misalignment is how far its stack was from a multiple of 16 bytes.
	Misalignment uint64
}

// Address is that of a function(results, bytes, pattern, rounds). It fills so many bytes of its stack
// with the pattern, and reads them back for so many rounds. It returns the pattern inverted.
var Address = uintptr(C.probe_address())
