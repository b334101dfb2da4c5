package datatype

// transfer says how data goes between a layout's memory and a packed stream.
type transfer struct {
	mem    []byte
	unpack bool // from the stream to the memory
	copier
}

// blocks moves the whole stream, as count blocks of size bytes that start at
// mem[at] and lie stride bytes apart.
func (t *transfer) blocks(stream []byte, at, stride, count, size int) {
	if t.unpack {
		t.copyBlocks(t.mem, at, stride, stream, 0, size, count, size)
	} else {
		t.copyBlocks(stream, 0, size, t.mem, at, stride, count, size)
	}
}

// node moves the whole stream to or from n's data, less its first skip bytes.
// The origin of n is mem[base].
func (t *transfer) node(n *node, base, skip int, stream []byte) {
	if n.dense {
		t.blocks(stream, base+n.lo+skip, 0, 1, len(stream))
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
		switch at := base + p.offset + p.elem.lo; {
		case p.dense():
			t.blocks(stream[:size], at+skip, 0, 1, size)
		case p.elem.dense && size == p.size():
			t.blocks(stream[:size], at, p.stride, p.count, p.elem.size)
		default:
			t.part(p, base, skip, stream[:size])
		}
		stream, skip = stream[size:], 0
	}
}

// part is node for a part.
func (t *transfer) part(p *part, base, skip int, stream []byte) {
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
			t.blocks(stream[:size], base+e.lo, p.stride, count, e.size)
		} else {
			t.node(e, base, skip, stream[:size])
		}
		stream, base, skip = stream[size:], base+count*p.stride, 0
	}
}

// copyBlocksPortably copies count blocks of size bytes. They start at dst[to]
// and src[from], and go on at the given strides. The sizes of single elements
// have loops of their own, in which the copy is one load and one store.
func copyBlocksPortably(dst []byte, to, toStride int, src []byte, from, fromStride, count, size int) {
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
