package datatype

import "unsafe"

// blocks is a series of equal blocks, of which the first starts at start.
type blocks struct {
	start  *byte
	stride int
}

// blocksIn returns count ≥ 1 blocks of size ≥ 1 bytes from mem[at] on. It
// checks the bounds of the first and the last, between which the others lie.
func blocksIn(mem []byte, at, stride, count, size int) blocks {
	last := at + (count-1)*stride
	_, _, _ = mem[at+size-1], mem[last], mem[last+size-1]
	return blocks{&mem[at], stride}
}

// at returns the start of block i.
func (b blocks) at(i int) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(b.start), i*b.stride) }

// copyBlocksPortably copies count blocks of size bytes. The sizes of single
// elements have loops of their own, in which the copy is one load and one store.
func copyBlocksPortably(dst, src blocks, count, size int) {
	switch size {
	case 4:
		copyArrays[[4]byte](dst, src, count)
	case 8:
		copyArrays[[8]byte](dst, src, count)
	case 16:
		copyArrays[[16]byte](dst, src, count)
	default:
		for i := range count {
			copy(unsafe.Slice((*byte)(dst.at(i)), size), unsafe.Slice((*byte)(src.at(i)), size))
		}
	}
}

func copyArrays[T [4]byte | [8]byte | [16]byte](dst, src blocks, count int) {
	for i := range count {
		*(*T)(dst.at(i)) = *(*T)(src.at(i))
	}
}
