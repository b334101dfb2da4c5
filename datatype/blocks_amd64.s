//go:build !purego && !race

#include "go_asm.h"
#include "textflag.h"

// blocks<> copies CX ≥ 1 blocks of DX ≥ 32 bytes from SI to DI, at strides of
// R9 and R8. Blocks of at least R12 bytes are streamed, if their place and size
// are multiples of 4. It overwrites AX, CX, SI, DI, R10, R11 and Y0 to Y3.
TEXT blocks<>(SB), NOSPLIT|NOFRAME, $0-0
	LEAQ  -32(DX), R11 // the last offset with room for one vector
	CMPQ  DX, R12
	JL    cached
	MOVQ  DI, AX
	ORQ   R8, AX
	ORQ   DX, AX
	TESTB $3, AX
	JZ    streamed

cached:
	LEAQ -128(DX), R10 // and for four

block:
	// AX is the offset within the block. The first and last vectors are stored
	// wherever they fall, and overlap those between, which are stored aligned.
	MOVQ    DI, AX
	NEGQ    AX
	ANDQ    $31, AX
	JZ      aligned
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
	CMPQ    AX, DX
	JE      next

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

next:
	ADDQ R8, DI
	ADDQ R9, SI
	DECQ CX
	JNZ  block
	RET

streamed:
	// No store overlaps another, so that the end of one block and the start of
	// the next combine into a whole cache line.
	XORL AX, AX

head:
	LEAQ    (DI)(AX*1), R10
	TESTB   $31, R10
	JZ      vector
	MOVL    (SI)(AX*1), R10
	MOVNTIL R10, (DI)(AX*1)
	ADDQ    $4, AX
	JMP     head

vector:
	PREFETCHNTA 512(SI)(AX*1)
	VMOVDQU     (SI)(AX*1), Y0
	VMOVNTDQ    Y0, (DI)(AX*1)
	ADDQ        $32, AX
	CMPQ        AX, R11
	JLE         vector

tail:
	CMPQ    AX, DX
	JGE     nextStreamed
	MOVL    (SI)(AX*1), R10
	MOVNTIL R10, (DI)(AX*1)
	ADDQ    $4, AX
	JMP     tail

nextStreamed:
	ADDQ R8, DI
	ADDQ R9, SI
	DECQ CX
	JNZ  streamed
	RET

// func copyBlocksAVX2(dst, src *byte, dstStride, srcStride, count, size, streamFrom int)
TEXT ·copyBlocksAVX2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ dstStride+16(FP), R8
	MOVQ srcStride+24(FP), R9
	MOVQ count+32(FP), CX
	MOVQ size+40(FP), DX
	MOVQ streamFrom+48(FP), R12
	CALL blocks<>(SB)
	VZEROUPPER
	RET

// func movePartsAVX2(mem *byte, base int, stream *byte, parts []part, streamFrom int, unpack bool)
TEXT ·movePartsAVX2(SB), NOSPLIT, $0-57
	MOVQ parts_base+24(FP), BX
	MOVQ parts_len+32(FP), R13
	MOVQ streamFrom+48(FP), R12
	MOVQ stream+16(FP), R14

part:
	// Set up to pack: from the part's blocks at SI to the stream at DI.
	MOVQ  part_elem(BX), AX
	MOVQ  mem+0(FP), SI
	ADDQ  base+8(FP), SI
	ADDQ  part_offset(BX), SI
	ADDQ  node_lo(AX), SI
	MOVQ  part_stride(BX), R9
	MOVQ  part_count(BX), CX
	MOVQ  node_size(AX), DX
	MOVQ  DX, R8
	MOVQ  DX, AX
	IMULQ CX, AX
	MOVQ  R14, DI
	ADDQ  AX, R14
	CMPQ  R9, DX
	JNE   direct
	MOVQ  AX, DX // a dense part is one block
	MOVQ  $1, CX

direct:
	CMPB  unpack+56(FP), $0
	JE    move
	XCHGQ SI, DI
	XCHGQ R8, R9

move:
	CALL blocks<>(SB)
	ADDQ $part__size, BX
	DECQ R13
	JNZ  part
	VZEROUPPER
	RET

// func storeFence()
TEXT ·storeFence(SB), NOSPLIT, $0-0
	SFENCE
	RET
