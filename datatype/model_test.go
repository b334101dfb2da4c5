package datatype_test

import (
	"slices"

	"pgregory.net/rapid"

	dt "github.com/gohpl/gohpl/datatype"
)

// model is the tests' oracle: a type spelled out element by element, as the
// MPI standard defines it. It shares no code with the package.
type model struct {
	elements     []element
	lower, upper int
}

type element struct {
	basic dt.Basic
	at    int
}

func (m model) extent() int { return m.upper - m.lower }
func (m model) void() bool  { return len(m.elements) == 0 && m.extent() == 0 }

// place adds count items of elem, side by side from offset on.
func (m *model) place(offset, count int, elem model) {
	for i := 0; i < count && !elem.void(); i++ {
		shift := offset + i*elem.extent()
		if m.void() {
			m.lower, m.upper = shift+elem.lower, shift+elem.upper
		}
		m.lower, m.upper = min(m.lower, shift+elem.lower), max(m.upper, shift+elem.upper)
		for _, e := range elem.elements {
			m.elements = append(m.elements, element{e.basic, e.at + shift})
		}
	}
}

// bytes returns the offset of each packed byte.
func (m model) bytes() []int {
	var offsets []int
	for _, e := range m.elements {
		for i := range e.basic.Size() {
			offsets = append(offsets, e.at+i)
		}
	}
	return offsets
}

func (m model) signature() []dt.Basic {
	var basics []dt.Basic
	for _, e := range m.elements {
		basics = append(basics, e.basic)
	}
	return basics
}

func (m model) overlaps() bool {
	offsets := m.bytes()
	slices.Sort(offsets)
	return len(slices.Compact(offsets)) < len(offsets)
}

// pack is the naive packer.
func (m model) pack(mem []byte) []byte {
	var packed []byte
	for _, at := range m.bytes() {
		packed = append(packed, mem[at])
	}
	return packed
}

// unpack returns a copy of mem with the packed bytes in their places.
func (m model) unpack(mem, packed []byte) []byte {
	mem = slices.Clone(mem)
	for i, at := range m.bytes()[:len(packed)] {
		mem[at] = packed[i]
	}
	return mem
}

// spell builds the model's type in the plainest way: a field for each element.
func (m model) spell() dt.Type {
	var fields []dt.Field
	for _, e := range m.elements {
		fields = append(fields, dt.Field{Offset: e.at, Count: 1, Type: e.basic})
	}
	return must(dt.Resized(m.lower, m.extent(), must(dt.Struct(fields...))))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var someBasics = []dt.Basic{dt.Float64, dt.Int32, dt.Byte, dt.Int16, dt.Complex128, dt.Float64Int64}

func between(t *rapid.T, lo, hi int) int { return rapid.IntRange(lo, hi).Draw(t, "n") }

// drawType returns a random type of up to depth constructors, and its model.
func drawType(t *rapid.T, depth int) (dt.Type, model) {
	if depth == 0 {
		b := rapid.SampledFrom(someBasics).Draw(t, "basic")
		single := model{[]element{{b, 0}}, 0, b.Size()}
		if b.Size() < 8 || rapid.Bool().Draw(t, "single") {
			return b, single
		}
		var long model // long enough for the vector loops
		long.place(0, between(t, 2, 9), single)
		return must(dt.Contiguous(len(long.elements), b)), long
	}
	elem, em := drawType(t, between(t, 0, depth-1))
	var m model
	count, blockLen := drawCount(t), drawCount(t)
	switch rapid.SampledFrom([]string{"struct", "vector", "hvector", "indexed", "block", "contiguous", "resized", "subarray", "darray"}).Draw(t, "kind") {
	case "contiguous":
		m.place(0, count, em)
		return must(dt.Contiguous(count, elem)), m
	case "vector":
		stride := between(t, -4, 6)
		for i := range count {
			m.place(i*stride*em.extent(), blockLen, em)
		}
		return must(dt.Vector(count, blockLen, stride, elem)), m
	case "hvector":
		stride := between(t, -50, 150)
		for i := range count {
			m.place(i*stride, blockLen, em)
		}
		return must(dt.HVector(count, blockLen, stride, elem)), m
	case "indexed":
		var lens, displs []int
		for i := range count {
			lens, displs = append(lens, drawCount(t)), append(displs, between(t, -3, 12))
			m.place(displs[i]*em.extent(), lens[i], em)
		}
		return must(dt.Indexed(lens, displs, elem)), m
	case "block":
		var displs []int
		for i := range count {
			displs = append(displs, between(t, -3, 12))
			m.place(displs[i]*em.extent(), blockLen, em)
		}
		return must(dt.IndexedBlock(blockLen, displs, elem)), m
	case "resized":
		lower, extent := between(t, -8, 8), between(t, 0, 60)
		return must(dt.Resized(lower, extent, elem)), model{em.elements, lower, lower + extent}
	case "subarray":
		return drawSubarray(t, elem, em)
	case "darray":
		return drawDarray(t, elem, em)
	}
	var fields []dt.Field
	for range count {
		// Fields often touch, which the package treats specially.
		f := dt.Field{Offset: m.upper - em.lower + between(t, -1, 1)*between(t, 0, 40), Count: drawCount(t), Type: elem}
		m.place(f.Offset, f.Count, em)
		fields = append(fields, f)
		elem, em = drawType(t, between(t, 0, depth-1))
	}
	return must(dt.Struct(fields...)), m
}

// drawCount is seldom 0, since that empties all the types around it.
func drawCount(t *rapid.T) int {
	return rapid.SampledFrom([]int{2, 1, 3, 4, 2, 1, 3, 0, 2, 3}).Draw(t, "count")
}

func drawSubarray(t *rapid.T, elem dt.Type, em model) (dt.Type, model) {
	dims := make([]dt.Range, between(t, 1, 3))
	var sizes []int
	for i := range dims {
		d := &dims[i]
		d.Start, d.Len = between(t, 0, 2), min(drawCount(t), 2)
		d.Size = d.Start + d.Len + between(t, 0, 1)
		sizes = append(sizes, d.Size)
	}
	order := dt.Order(between(t, 0, 1))
	return must(dt.Subarray(dims, order, elem)), selection(sizes, order, em, func(dim, i int) bool {
		return i >= dims[dim].Start && i < dims[dim].Start+dims[dim].Len
	})
}

func drawDarray(t *rapid.T, elem dt.Type, em model) (dt.Type, model) {
	dims := make([]dt.Distribution, between(t, 1, 2))
	var sizes []int
	for i := range dims {
		d := &dims[i]
		d.Size, d.Block, d.Procs = between(t, 0, 9/len(dims)), between(t, 0, 3), between(t, 1, 3)
		d.Coord = between(t, 0, d.Procs-1)
		sizes = append(sizes, d.Size)
	}
	order := dt.Order(between(t, 0, 1))
	return must(dt.Darray(dims, order, elem)), selection(sizes, order, em, func(dim, i int) bool {
		d := dims[dim]
		if d.Block == 0 {
			d.Block = (d.Size + d.Procs - 1) / d.Procs
		}
		return i/d.Block%d.Procs == d.Coord
	})
}

// selection visits an array in storage order, and keeps the items whose every
// index is chosen.
func selection(sizes []int, order dt.Order, elem model, chosen func(dim, i int) bool) model {
	total := 1
	for _, size := range sizes {
		total *= size
	}
	var m model
	for item := range total {
		keep, rest := true, item
		for dim := range sizes {
			if order == dt.RowMajor {
				dim = len(sizes) - 1 - dim
			}
			keep, rest = keep && chosen(dim, rest%sizes[dim]), rest/sizes[dim]
		}
		if keep {
			m.place(item*elem.extent(), 1, elem)
		}
	}
	return model{m.elements, 0, total * elem.extent()}
}

// sample is a buffer over patterned memory that only just holds it, and the
// model of all its items.
type sample struct {
	model
	mem []byte
	buf dt.Buffer
}

func drawSample(t *rapid.T) sample {
	typ, m := drawType(t, between(t, 0, 3))
	return newSample(typ, m, drawCount(t))
}

func newSample(typ dt.Type, m model, count int) sample {
	if lowest := slices.Min(append(m.bytes(), 0)); lowest < 0 {
		var shifted model
		shifted.place(-lowest, 1, m)
		typ, m = must(dt.Struct(dt.Field{Offset: -lowest, Count: 1, Type: typ})), shifted
	}
	var s sample
	s.place(0, count, m)
	s.mem = pattern(slices.Max(append(s.bytes(), -1))+1, len(s.elements))
	s.buf = must(dt.View(s.mem, count, typ))
	return s
}

// pattern returns bytes that do not repeat at any short period.
func pattern(n, seed int) []byte {
	data := make([]byte, n)
	state := uint32(seed)
	for i := range data {
		state = state*1664525 + 1013904223
		data[i] = byte(state >> 24)
	}
	return data
}
