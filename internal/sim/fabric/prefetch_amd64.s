#include "textflag.h"

// func prefetch(fr *frame, lines int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ fr+0(FP), AX
	MOVQ lines+8(FP), CX

	// A fetch from the nil page costs a walk of the page tables, so it gets the stack's address instead.
	TESTQ   AX, AX
	CMOVQEQ SP, AX

loop:
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	ADDQ       $192, AX
	SUBQ       $3, CX
	JGT        loop
	RET

// func prefetchLines(a, b, c unsafe.Pointer)
TEXT ·prefetchLines(SB), NOSPLIT, $0-24
	MOVQ       a+0(FP), AX
	MOVQ       b+8(FP), BX
	MOVQ       c+16(FP), CX
	PREFETCHT0 (AX)
	PREFETCHT0 (BX)
	PREFETCHT0 (CX)
	RET
