package datatype

import "encoding/binary"

// An encoded type is a Basic's one byte, or derivedTag and then signed varints:
//
//	lower, extent, the number of nodes, and each node
//	node: 0, and its Basic if it is a leaf or 0 if it is empty
//	      or the number of its parts, and each part
//	part: the index of an earlier node, offset, count, stride
//
// The last node is the root. A node that occurs twice is written once, so the
// encoding is as small as the type.
const derivedTag = 0

// AppendType appends an encoding of t to dst, for [ParseType] to read in
// another process. It allocates nothing after the first call for a type.
func AppendType(dst []byte, t Type) ([]byte, error) {
	l, err := layoutOf(t)
	if err != nil {
		return dst, err
	}
	if b, ok := t.(Basic); ok {
		return append(dst, byte(b)), nil
	}
	if l.encoding.Load() == nil {
		e := encoder{index: make(map[*node]int)}
		e.node(l.root)
		data := append(appendInts([]byte{derivedTag}, l.lower, l.extent, len(e.index)), e.data...)
		l.encoding.Store(&data)
	}
	return append(dst, *l.encoding.Load()...), nil
}

type encoder struct {
	data  []byte
	index map[*node]int
}

// node writes n after all the nodes that it refers to.
func (e *encoder) node(n *node) {
	if _, done := e.index[n]; done {
		return
	}
	for _, p := range n.parts {
		e.node(p.elem)
	}
	e.data = appendInts(e.data, len(n.parts))
	if len(n.parts) == 0 {
		e.data = appendInts(e.data, int(n.basic))
	}
	for _, p := range n.parts {
		e.data = appendInts(e.data, e.index[p.elem], p.offset, p.count, p.stride)
	}
	e.index[n] = len(e.index)
}

func appendInts(dst []byte, values ...int) []byte {
	for _, v := range values {
		dst = binary.AppendVarint(dst, int64(v))
	}
	return dst
}

// ParseType returns the type that [AppendType] encoded as data. The data need
// not be trusted: it passes the same checks as a constructor's arguments, and
// time and memory are in proportion to its length.
func ParseType(data []byte) (Type, error) {
	if len(data) == 1 && basicLayouts[data[0]] != nil {
		return Basic(data[0]), nil
	}
	if len(data) == 0 || data[0] != derivedTag {
		return nil, errEncoding
	}
	d := decoder{data: data[1:]}
	lower, extent := d.int(), d.below(maxBytes+1)
	for count := d.below(len(d.data)); count > 0 && d.err == nil; count-- {
		d.nodes = append(d.nodes, d.node())
	}
	if len(d.nodes) == 0 || len(d.data) > 0 {
		d.fail(errEncoding)
		return nil, d.err
	}
	return d.finish(&layout{root: d.nodes[len(d.nodes)-1], lower: lower, extent: extent})
}

var errEncoding = invalidf("malformed encoding")

type decoder struct {
	builder
	data  []byte
	nodes []*node
}

func (d *decoder) int() int {
	v, n := binary.Varint(d.data)
	if n <= 0 || int64(int(v)) != v {
		d.fail(errEncoding)
		return 0
	}
	d.data = d.data[n:]
	return int(v)
}

// below reads an integer in [0, limit).
func (d *decoder) below(limit int) int {
	v := d.int()
	if v < 0 || v >= limit {
		d.fail(errEncoding)
		return 0
	}
	return v
}

func (d *decoder) node() *node {
	parts := make([]part, d.below(len(d.data)))
	if len(parts) == 0 {
		if b := Basic(d.below(len(basicLayouts))); b != 0 {
			return d.layoutOf(b).root
		}
	}
	for i := range parts {
		index, offset, count, stride := d.below(len(d.nodes)), d.int(), d.below(maxBytes+1), d.int()
		if d.err != nil {
			return emptyNode
		}
		parts[i] = part{elem: d.nodes[index], offset: offset, count: count, stride: stride}
	}
	return d.join(parts)
}
