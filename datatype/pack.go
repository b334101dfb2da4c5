package datatype

// direction says which way data goes between memory and a packed stream.
type direction bool

const (
	packing   direction = false
	unpacking direction = true
)

// copy moves len(stream) bytes between the stream and the start of mem.
func (dir direction) copy(mem, stream []byte) {
	if dir == unpacking {
		copy(mem[:len(stream)], stream)
	} else {
		copy(stream, mem[:len(stream)])
	}
}

// move copies between the stream and the node's data, less its first skip
// bytes. The node's origin is mem[base], and it has enough data left.
func (n *node) move(mem []byte, base, skip int, stream []byte, dir direction) {
	if n.dense {
		dir.copy(mem[base+n.lo+skip:], stream)
		return
	}
	i := 0
	if skip > 0 {
		i = n.partAt(skip)
		skip -= n.parts[i].start
	}
	for ; len(stream) > 0; i++ {
		p := &n.parts[i]
		size := min(len(stream), p.size()-skip)
		if p.dense() {
			dir.copy(mem[base+p.offset+p.elem.lo+skip:], stream[:size])
		} else {
			p.move(mem, base, skip, stream[:size], dir)
		}
		stream, skip = stream[size:], 0
	}
}

// move is node.move for a part.
func (p *part) move(mem []byte, base, skip int, stream []byte, dir direction) {
	e := p.elem
	base += p.offset
	if skip > 0 {
		base += skip / e.size * p.stride
		skip %= e.size
	}
	for len(stream) > 0 {
		count, size := 1, min(len(stream), e.size-skip)
		if e.dense && size == e.size {
			count = len(stream) / e.size
			size *= count
			if dir == unpacking {
				copyBlocks(mem, base+e.lo, p.stride, stream, 0, e.size, count, e.size)
			} else {
				copyBlocks(stream, 0, e.size, mem, base+e.lo, p.stride, count, e.size)
			}
		} else {
			e.move(mem, base, skip, stream[:size], dir)
		}
		stream, base, skip = stream[size:], base+count*p.stride, 0
	}
}

// copyBlocks copies count blocks of size bytes. They start at dst[to] and
// src[from], and go on at the given strides. The sizes of single elements
// have loops of their own, in which the copy is one load and one store.
func copyBlocks(dst []byte, to, toStride int, src []byte, from, fromStride, count, size int) {
	switch size {
	case 4:
		for ; count > 0; count, to, from = count-1, to+toStride, from+fromStride {
			*(*[4]byte)(dst[to : to+4]) = [4]byte(src[from : from+4])
		}
	case 8:
		for ; count > 0; count, to, from = count-1, to+toStride, from+fromStride {
			*(*[8]byte)(dst[to : to+8]) = [8]byte(src[from : from+8])
		}
	case 16:
		for ; count > 0; count, to, from = count-1, to+toStride, from+fromStride {
			*(*[16]byte)(dst[to : to+16]) = [16]byte(src[from : from+16])
		}
	default:
		for ; count > 0; count, to, from = count-1, to+toStride, from+fromStride {
			copy(dst[to:to+size], src[from:from+size])
		}
	}
}
