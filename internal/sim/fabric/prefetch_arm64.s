#include "textflag.h"

// func prefetch(fr *frame, lines int)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD fr+0(FP), R0
	MOVD lines+8(FP), R1
	CBZ  R0, done

loop:
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	PRFM 128(R0), PLDL1KEEP
	ADD  $192, R0
	SUBS $3, R1
	BGT  loop

done:
	RET

// func prefetchLines(a, b, c unsafe.Pointer)
TEXT ·prefetchLines(SB), NOSPLIT, $0-24
	MOVD a+0(FP), R0
	MOVD b+8(FP), R1
	MOVD c+16(FP), R2
	PRFM (R0), PLDL1KEEP
	PRFM (R1), PLDL1KEEP
	PRFM (R2), PLDL1KEEP
	RET
