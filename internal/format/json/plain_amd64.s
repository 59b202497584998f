#include "textflag.h"

DATA stops<>+0(SB)/4, $0x22222222
DATA stops<>+4(SB)/4, $0x5c5c5c5c
DATA stops<>+8(SB)/4, $0x20202020
GLOBL stops<>(SB), RODATA|NOPTR, $12

// func plainEnd(b []byte, i int) int
TEXT ·plainEnd(SB), NOSPLIT, $0-40
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DX
	MOVQ i+24(FP), AX
	CMPB ·hasAVX2(SB), $0
	JE   portable
	SUBQ $32, DX
	VPBROADCASTD stops<>+0(SB), Y1
	VPBROADCASTD stops<>+4(SB), Y2
	VPBROADCASTD stops<>+8(SB), Y3

next:
	CMPQ AX, DX
	JG   tail
	VMOVDQU  (SI)(AX*1), Y0
	VPCMPEQB Y0, Y1, Y4
	VPCMPEQB Y0, Y2, Y5

	// As signed bytes, those outside ASCII are below a space too.
	VPCMPGTB  Y0, Y3, Y6
	VPOR      Y4, Y5, Y4
	VPOR      Y4, Y6, Y4
	VPMOVMSKB Y4, CX
	TESTL     CX, CX
	JNZ       found
	ADDQ      $32, AX
	JMP       next

found:
	TZCNTL CX, CX
	ADDQ   CX, AX
	MOVQ   AX, ret+32(FP)
	VZEROUPPER
	RET

tail:
	MOVQ AX, i+24(FP)
	VZEROUPPER

portable:
	JMP ·plainEndPortable(SB)
