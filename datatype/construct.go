package datatype

import "math"

// Contiguous returns count items of elem, side by side.
func Contiguous(count int, elem Type) (Type, error) {
	return HVector(1, count, 0, elem)
}

// Vector returns count blocks of blockLen items each, whose starts are stride
// items apart. The stride may be zero or negative.
func Vector(count, blockLen, stride int, elem Type) (Type, error) {
	var b builder
	e := b.layoutOf(elem)
	return b.finish(b.vector(count, blockLen, b.mul(stride, e.extent), e))
}

// HVector is [Vector] with the stride in bytes.
func HVector(count, blockLen, byteStride int, elem Type) (Type, error) {
	var b builder
	return b.finish(b.vector(count, blockLen, byteStride, b.layoutOf(elem)))
}

// Indexed returns blocks of items, of which block i has blockLens[i] items and
// starts displs[i] items from the origin.
func Indexed(blockLens, displs []int, elem Type) (Type, error) {
	if len(blockLens) != len(displs) {
		return nil, invalidf("%d block lengths for %d displacements", len(blockLens), len(displs))
	}
	var b builder
	e := b.layoutOf(elem)
	return b.finish(b.blocks(len(displs), func(i int) (int, block) {
		return b.mul(displs[i], e.extent), block{blockLens[i], e}
	}))
}

// IndexedBlock is [Indexed] with one length for all the blocks.
func IndexedBlock(blockLen int, displs []int, elem Type) (Type, error) {
	var b builder
	same := block{b.count("block length", blockLen), b.layoutOf(elem)}
	return b.finish(b.blocks(len(displs), func(i int) (int, block) {
		return b.mul(displs[i], same.elem.extent), same
	}))
}

// Field is one block of a [Struct]: Count items of Type, side by side, Offset
// bytes from the origin. A field with a Count of 0 takes no room.
type Field struct {
	Offset, Count int
	Type          Type
}

// Struct returns the given fields in the given order. Its bounds are those of
// its fields, with no padding for alignment: [Resized] adds any.
func Struct(fields ...Field) (Type, error) {
	var b builder
	return b.finish(b.blocks(len(fields), func(i int) (int, block) {
		return fields[i].Offset, block{fields[i].Count, b.layoutOf(fields[i].Type)}
	}))
}

// Resized returns elem with another lower bound and extent, both in bytes.
// The elements stay where they are; the items of an array move.
func Resized(lower, extent int, elem Type) (Type, error) {
	var b builder
	return b.finish(&layout{root: b.layoutOf(elem).root, lower: lower, extent: b.count("extent", extent)})
}

// finish returns a constructor's result.
func (b *builder) finish(l *layout) (Type, error) {
	b.add(l.lower, l.extent)
	if b.err != nil {
		return nil, b.err
	}
	return l, nil
}

func (b *builder) layoutOf(t Type) *layout {
	l, err := layoutOf(t)
	if err != nil {
		b.fail(err)
		return &layout{root: emptyNode}
	}
	return l
}

// count returns an argument that must not be negative.
func (b *builder) count(name string, v int) int {
	if v < 0 {
		b.fail(invalidf("%s is %d", name, v))
		return 0
	}
	return v
}

// block is count items of elem, side by side.
type block struct {
	count int
	elem  *layout
}

// void reports whether the block has neither data nor bounds.
func (k block) void() bool {
	return k.count == 0 || k.elem.root.size == 0 && k.elem.extent == 0
}

func (b *builder) vector(count, blockLen, stride int, elem *layout) *layout {
	count, blockLen = b.count("count", count), b.count("block length", blockLen)
	if count == 0 || (block{blockLen, elem}).void() {
		return &layout{root: emptyNode}
	}
	reach := b.mul(count-1, stride)
	return &layout{
		root:   b.repeat(count, stride, b.repeat(blockLen, elem.extent, elem.root)),
		lower:  b.add(elem.lower, min(reach, 0)),
		extent: b.add(b.mul(blockLen, elem.extent), abs(reach)),
	}
}

// blocks returns the layout of n blocks, where at gives each one's offset in
// bytes and its content.
func (b *builder) blocks(n int, at func(i int) (int, block)) *layout {
	// Equal blocks share one node, which lets join find those evenly spaced.
	nodes := make(map[block]*node)
	parts := make([]part, 0, n)
	lower, upper := math.MaxInt, math.MinInt
	for i := range n {
		offset, k := at(i)
		if k.count = b.count("block length", k.count); k.void() {
			continue
		}
		elem := nodes[k]
		if elem == nil {
			elem = b.repeat(k.count, k.elem.extent, k.elem.root)
			nodes[k] = elem
		}
		parts = append(parts, part{elem: elem, offset: offset, count: 1})
		start := b.add(offset, k.elem.lower)
		lower, upper = min(lower, start), max(upper, b.add(start, b.mul(k.count, k.elem.extent)))
	}
	if len(parts) == 0 {
		return &layout{root: emptyNode}
	}
	return &layout{root: b.join(parts), lower: lower, extent: upper - lower}
}
