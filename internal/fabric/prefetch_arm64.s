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
