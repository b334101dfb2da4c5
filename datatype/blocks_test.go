package datatype

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// The bytes around and between the blocks are guards: they must not change.
func TestCopyBlocksAtEverySizeAndAlignment(t *testing.T) {
	const guard, count = 64, 3
	src, background := make([]byte, 4096), make([]byte, 4096)
	random := rand.NewChaCha8([32]byte{1})
	_, _ = random.Read(src)
	_, _ = random.Read(background)
	got, want := make([]byte, len(src)), make([]byte, len(src))
	for _, transferSize := range []int{0, 1 << 30} {
		c := newCopier(transferSize)
		for size := 1; size <= 420; size++ {
			for shift := range 33 {
				to, toStride := guard+shift, size+shift%3*4
				from, fromStride := 2048+size%7, -size-5
				copy(got, background)
				copy(want, background)
				for i := range count {
					copy(want[to+i*toStride:][:size], src[from+i*fromStride:])
				}
				c.copyBlocks(blocksIn(got, to, toStride, count, size), blocksIn(src, from, fromStride, count, size), count, size)
				c.finish()
				if !bytes.Equal(got, want) {
					t.Fatalf("blocks of %d bytes to offset %d, in a transfer of %d", size, to, transferSize)
				}
			}
		}
	}
}
