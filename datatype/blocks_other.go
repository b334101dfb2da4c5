//go:build !amd64 || purego || race

package datatype

// copier copies the blocks of one transfer. Here it needs no state.
type copier struct{}

func newCopier(int) copier { return copier{} }

func (copier) copyBlocks(dst, src blocks, count, size int) { copyBlocksPortably(dst, src, count, size) }

func (copier) finish() {}

// wholeParts leaves all the parts to its caller.
func (*transfer) wholeParts(*node, int, int, []byte) (parts, size int) { return 0, 0 }
