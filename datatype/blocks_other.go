//go:build !amd64 || purego || race

package datatype

// copier copies the blocks of one transfer. Here it needs no state.
type copier struct{}

func newCopier(int) copier { return copier{} }

func (copier) copyBlocks(dst []byte, to, toStride int, src []byte, from, fromStride, count, size int) {
	copyBlocksPortably(dst, to, toStride, src, from, fromStride, count, size)
}

func (copier) finish() {}
