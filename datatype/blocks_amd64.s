//go:build !purego && !race

#include "textflag.h"

// DI and SI point at a block, R8 and R9 are their strides, CX counts the
// blocks, DX is their size, and AX is the offset within one.

// func copyBlocksAVX2(dst, src *byte, dstStride, srcStride, count, size int)
TEXT ·copyBlocksAVX2(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ dstStride+16(FP), R8
	MOVQ srcStride+24(FP), R9
	MOVQ count+32(FP), CX
	MOVQ size+40(FP), DX
	LEAQ -128(DX), R10 // the last offset with room for four vectors
	LEAQ -32(DX), R11  // and for one

block:
	// The first and last vectors are stored wherever they fall. They overlap
	// those between, which are stored aligned.
	MOVQ  DI, AX
	NEGQ  AX
	ANDQ  $31, AX
	JZ    aligned
	VMOVDQU (SI), Y0
	VMOVDQU Y0, (DI)

aligned:
	CMPQ AX, R10
	JG   rest

four:
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 32(SI)(AX*1), Y1
	VMOVDQU 64(SI)(AX*1), Y2
	VMOVDQU 96(SI)(AX*1), Y3
	VMOVDQA Y0, (DI)(AX*1)
	VMOVDQA Y1, 32(DI)(AX*1)
	VMOVDQA Y2, 64(DI)(AX*1)
	VMOVDQA Y3, 96(DI)(AX*1)
	ADDQ    $128, AX
	CMPQ    AX, R10
	JLE     four

rest:
	CMPQ    AX, R11
	JGE     last
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQA Y0, (DI)(AX*1)
	ADDQ    $32, AX
	JMP     rest

last:
	VMOVDQU (SI)(R11*1), Y0
	VMOVDQU Y0, (DI)(R11*1)
	ADDQ    R8, DI
	ADDQ    R9, SI
	DECQ    CX
	JNZ     block
	VZEROUPPER
	RET

// func streamBlocksAVX2(dst, src *byte, dstStride, srcStride, count, size int)
TEXT ·streamBlocksAVX2(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ dstStride+16(FP), R8
	MOVQ srcStride+24(FP), R9
	MOVQ count+32(FP), CX
	MOVQ size+40(FP), DX
	LEAQ -32(DX), R11 // the last offset with room for a vector

block:
	// No store overlaps another, so that the end of one block and the start of
	// the next combine into a whole cache line.
	XORL AX, AX

head:
	LEAQ    (DI)(AX*1), BX
	TESTB   $31, BX
	JZ      body
	MOVL    (SI)(AX*1), R10
	MOVNTIL R10, (BX)
	ADDQ    $4, AX
	JMP     head

body:
	CMPQ AX, R11
	JG   tail

vector:
	PREFETCHT0 1024(SI)(AX*1)
	VMOVDQU  (SI)(AX*1), Y0
	VMOVNTDQ Y0, (DI)(AX*1)
	ADDQ     $32, AX
	CMPQ     AX, R11
	JLE      vector

tail:
	CMPQ    AX, DX
	JGE     next
	MOVL    (SI)(AX*1), R10
	MOVNTIL R10, (DI)(AX*1)
	ADDQ    $4, AX
	JMP     tail

next:
	ADDQ R8, DI
	ADDQ R9, SI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET

// func storeFence()
TEXT ·storeFence(SB), NOSPLIT, $0-0
	SFENCE
	RET
