//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BITS      AX
#define COUNT     CX // Only its low six bits mean anything.
#define ENTRY     BX
#define IN        SI
#define OUT       DI
#define LENGTHS   R8
#define DISTANCES R9
#define IN_LIMIT  R10
#define OUT_LIMIT R11
#define START     R12
#define LENGTH    R13
#define FROM      R14

// REFILL leaves 64 true bits in BITS, of which COUNT, 56 at least, are behind IN.
#define REFILL \
	SHLXQ COUNT, (IN), DX \
	ORQ   DX, BITS        \
	MOVL  COUNT, DX       \
	NOTL  DX              \
	ANDL  $56, DX         \
	SHRL  $3, DX          \
	ADDQ  DX, IN          \
	ORL   $56, COUNT

#define LOOK_UP(table, rootBits) \
	MOVL BITS, DX                 \
	ANDL $((1<<rootBits)-1), DX   \
	MOVL (table)(DX*4), ENTRY

#define FOLLOW_LINK(table, rootBits) \
	MOVL BITS, DX                      \
	ANDL $((1<<const_maxCodeBits)-1), DX \
	SHRL $rootBits, DX                 \
	SHRL $16, ENTRY                    \
	ADDL ENTRY, DX                     \
	MOVL (table)(DX*4), ENTRY

#define CONSUME \
	SHRXQ ENTRY, BITS, BITS \
	SUBL  ENTRY, COUNT

#define LITERAL \
	CONSUME          \
	SHRL $16, ENTRY  \
	MOVB ENTRY, (OUT) \
	INCQ OUT         \
	LOOK_UP(LENGTHS, const_lengthBits)

// AMOUNT consumes a length or a distance, and puts it in the given register.
#define AMOUNT(to) \
	BZHIQ ENTRY, BITS, to \
	CONSUME               \
	RORXL $8, ENTRY, DX   \
	SHRXQ DX, to, to      \
	SHRL  $16, ENTRY      \
	ADDQ  ENTRY, to

// func decodeBMI2(lengths, distances *table, in *byte, bit, inLimit int, out *byte, start, written int) (newBit, newWritten int, ok bool)
TEXT ·decodeBMI2(SB), NOSPLIT, $0-81
	MOVQ lengths+0(FP), LENGTHS
	MOVQ distances+8(FP), DISTANCES
	MOVQ in+16(FP), IN
	MOVQ inLimit+32(FP), IN_LIMIT
	ADDQ IN, IN_LIMIT
	MOVQ out+40(FP), OUT
	LEAQ const_outLimit(OUT), OUT_LIMIT
	MOVQ start+48(FP), START
	ADDQ OUT, START
	ADDQ written+56(FP), OUT
	MOVB $1, ok+80(FP)

	MOVQ bit+24(FP), ENTRY
	MOVQ ENTRY, DX
	SHRQ $3, DX
	ADDQ DX, IN
	ANDL $7, ENTRY
	XORL BITS, BITS
	XORL COUNT, COUNT
	REFILL
	CONSUME
	LOOK_UP(LENGTHS, const_lengthBits)

	PCALIGN $32

	// ENTRY is looked up ahead of each turn, which takes at most two literals and a match.
next:
	CMPQ  IN, IN_LIMIT
	JAE   done
	CMPQ  OUT, OUT_LIMIT
	JAE   done
	REFILL
	TESTL $const_isLiteral, ENTRY
	JZ    match

	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    refill
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    refill
	LITERAL
	JMP   next

refill:
	REFILL

match:
	TESTL $const_isRare, ENTRY
	JNZ   rareLength

length:
	AMOUNT(LENGTH)
	LOOK_UP(DISTANCES, const_distanceBits)
	TESTL $const_isRare, ENTRY
	JNZ   rareDistance

distance:
	AMOUNT(R15)
	LOOK_UP(LENGTHS, const_lengthBits)
	MOVQ OUT, FROM
	SUBQ R15, FROM
	CMPQ FROM, START
	JLT  corrupt
	MOVQ OUT, DX
	ADDQ LENGTH, OUT
	CMPQ R15, $16
	JB   near

vectors:
	MOVOU (FROM), X0
	MOVOU X0, (DX)
	MOVOU 16(FROM), X0
	MOVOU X0, 16(DX)
	MOVOU 32(FROM), X0
	MOVOU X0, 32(DX)
	ADDQ  $48, FROM
	ADDQ  $48, DX
	CMPQ  DX, OUT
	JB    vectors
	JMP   next

	// Each copy gets one period right, and so doubles what the next may take, up to a vector.
near:
	MOVOU (FROM), X0
	MOVOU X0, (DX)
	ADDQ  R15, DX
	CMPQ  DX, OUT
	JAE   next
	ADDQ  R15, R15
	CMPQ  R15, $16
	JB    near
	JMP   vectors

rareLength:
	TESTL $const_isLink, ENTRY
	JZ    done
	FOLLOW_LINK(LENGTHS, const_lengthBits)
	TESTL $const_isLiteral, ENTRY
	JZ    notLiteral
	LITERAL
	JMP   next

notLiteral:
	TESTL $const_isRare, ENTRY
	JZ    length
	JMP   done

rareDistance:
	TESTL $const_isLink, ENTRY
	JZ    corrupt
	FOLLOW_LINK(DISTANCES, const_distanceBits)
	TESTL $const_isRare, ENTRY
	JZ    distance

corrupt:
	MOVB $0, ok+80(FP)

done:
	SUBQ in+16(FP), IN
	SHLQ $3, IN
	ANDL $63, COUNT
	SUBQ COUNT, IN
	MOVQ IN, newBit+64(FP)
	SUBQ out+40(FP), OUT
	MOVQ OUT, newWritten+72(FP)
	RET
