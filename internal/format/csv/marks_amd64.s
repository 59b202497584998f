//go:build !purego

#include "textflag.h"

// func markAVX2(dst, buf *byte, vectors int, n *needles)
TEXT ·markAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ buf+8(FP), SI
	MOVQ vectors+16(FP), CX
	MOVQ n+24(FP), AX
	VPBROADCASTB 0(AX), Y0
	VPBROADCASTB 1(AX), Y1
	VPBROADCASTB 2(AX), Y2
	VPBROADCASTB 3(AX), Y3
	VPBROADCASTB 4(AX), Y4

loop:
	VMOVDQU   (SI), Y5
	VPCMPEQB  Y0, Y5, Y6
	VPCMPEQB  Y1, Y5, Y7
	VPCMPEQB  Y2, Y5, Y8
	VPCMPEQB  Y3, Y5, Y9
	VPCMPEQB  Y4, Y5, Y5
	VPOR      Y6, Y7, Y6
	VPOR      Y8, Y9, Y8
	VPOR      Y6, Y8, Y6
	VPOR      Y5, Y6, Y5
	VPMOVMSKB Y5, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET
