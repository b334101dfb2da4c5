//go:build !purego && !race

package datatype

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// The assembly saves a call of copy for each block, and knows the size of the
// whole transfer. The race detector cannot see into it, so that build does
// without.

const (
	// vectorBytes is one AVX2 register, and the least block of the assembly.
	vectorBytes = 32
	// A transfer of streamingBytes would flush a core's share of the last
	// cache, so its stores go past the caches, as those of a large copy do.
	// That pays only for blocks that fill several cache lines.
	streamingBytes = 8 << 20
	streamingBlock = 256
)

// copier copies the blocks of one transfer, which ends with finish.
type copier struct {
	streaming bool
}

func newCopier(totalBytes int) copier { return copier{streaming: totalBytes >= streamingBytes} }

// copyBlocks equals copyBlocksPortably.
func (c copier) copyBlocks(dst, src blocks, count, size int) {
	switch {
	case size < vectorBytes || !cpu.X86.HasAVX2:
		copyBlocksPortably(dst, src, count, size)
	case c.streaming && size >= streamingBlock && (int(uintptr(unsafe.Pointer(dst.start)))|dst.stride|size)%4 == 0:
		streamBlocksAVX2(dst.start, src.start, dst.stride, src.stride, count, size)
	default:
		copyBlocksAVX2(dst.start, src.start, dst.stride, src.stride, count, size)
	}
}

// finish orders the streamed stores before any that follow, so that whoever is
// told of the data sees it.
func (c copier) finish() {
	if c.streaming {
		storeFence()
	}
}

// copyBlocksAVX2 copies count ≥ 1 blocks of size ≥ 32 bytes:
//
//	for i := range count {
//		copy(dst[i*dstStride:][:size], src[i*srcStride:])
//	}
//
//go:noescape
func copyBlocksAVX2(dst, src *byte, dstStride, srcStride, count, size int)

// streamBlocksAVX2 is copyBlocksAVX2 with non-temporal stores. The address
// dst, its stride and the size are multiples of 4.
//
//go:noescape
func streamBlocksAVX2(dst, src *byte, dstStride, srcStride, count, size int)

func storeFence()
