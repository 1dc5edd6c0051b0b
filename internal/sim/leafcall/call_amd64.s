//go:build !race && !asan && !msan

#include "go_asm.h"

// func Call(function, a, b, c, d uintptr) uintptr
//
// The frame is the C function's stack, so Go's prologue makes room for it. Its size must be a literal.
TEXT ·Call(SB), 0, $32768-48
	MOVQ function+0(FP), AX
	MOVQ a+8(FP), DI
	MOVQ b+16(FP), SI
	MOVQ c+24(FP), DX
	MOVQ d+32(FP), CX

	// C keeps BX, and wants its stack aligned to 16 bytes.
	MOVQ SP, BX
	LEAQ const_Stack(BX), R8
	ANDQ $~15, R8
	MOVQ R8, SP
	CALL AX
	MOVQ BX, SP
	MOVQ AX, ret+40(FP)
	RET
