package datatype

import (
	"fmt"
	"unsafe"
)

// Buffer is some items of one type, laid over memory that is known to hold
// them. It is a small value that refers to the memory, as a slice does. The
// zero Buffer is an empty message.
type Buffer struct {
	origin unsafe.Pointer // displacement 0 of the first item
	size   int            // bytes of data
	typ    *layout        // nil if the items are basic elements
	basic  Basic          // the type of all the elements, or 0 if they differ
}

// Slice returns the buffer of a plain slice.
func Slice[T Element](s []T) Buffer {
	return Buffer{origin: unsafe.Pointer(unsafe.SliceData(s)), size: len(s) * int(unsafe.Sizeof(s[0])), basic: BasicOf[T]()}
}

// View returns count items of type t, with displacement 0 at the start of mem.
// The slice is only storage: t alone says what the elements are, so one arena
// can hold elements of several types. It is an error if an element would lie
// outside mem.
func View[T Element](mem []T, count int, t Type) (Buffer, error) {
	return view(unsafe.Pointer(unsafe.SliceData(mem)), len(mem)*int(unsafe.Sizeof(mem[0])), count, t)
}

// Values is [Slice] for any T that [Of] accepts, such as a struct.
func Values[T any](s []T) (Buffer, error) {
	t, err := Of[T]()
	if err != nil {
		return Buffer{}, err
	}
	return view(unsafe.Pointer(unsafe.SliceData(s)), len(s)*t.Extent(), len(s), t)
}

// ViewValues is [View] for any T that [Of] accepts, such as a struct.
func ViewValues[T any](mem []T, count int, t Type) (Buffer, error) {
	item, err := Of[T]()
	if err != nil {
		return Buffer{}, err
	}
	return view(unsafe.Pointer(unsafe.SliceData(mem)), len(mem)*item.Extent(), count, t)
}

func view(origin unsafe.Pointer, room, count int, t Type) (Buffer, error) {
	var b builder
	l := b.layoutOf(t)
	size := b.mul(b.count("count", count), l.root.size)
	if size > 0 {
		lo, hi := l.root.lo, b.mul(count-1, l.extent)+l.root.hi
		if lo < 0 || hi > room {
			b.fail(fmt.Errorf("%w: %d of %v need bytes [%d, %d), and the memory has %d", ErrBounds, count, t, lo, hi, room))
		}
	}
	if b.err != nil {
		return Buffer{}, b.err
	}
	buf := Buffer{origin: origin, size: size, basic: l.root.basic}
	if l != basicLayouts[buf.basic] {
		buf.typ = l
	}
	return buf, nil
}

// Size returns the bytes of data in the buffer, gaps excluded.
func (b Buffer) Size() int { return b.size }

// Count returns the number of items, or 0 if they hold no data.
func (b Buffer) Count() int {
	switch {
	case b.typ == nil:
		return b.size >> (b.basic & sizeMask)
	case b.size == 0:
		return 0
	}
	return b.size / b.typ.root.size
}

// Type returns the type of the items. That of the zero Buffer is Byte.
func (b Buffer) Type() Type {
	switch {
	case b.typ != nil:
		return b.typ
	case b.basic == 0:
		return Byte
	}
	return b.basic
}

// Items returns the count items from index first on.
func (b Buffer) Items(first, count int) (Buffer, error) {
	if have := b.Count(); first < 0 || count < 0 || count > have-first {
		return Buffer{}, fmt.Errorf("%w: %d items from %d on, of %d", ErrBounds, count, first, have)
	}
	t := b.Type()
	if b.size = count * t.Size(); count > 0 {
		b.origin = unsafe.Add(b.origin, first*t.Extent())
	}
	return b, nil
}

// Bytes returns the buffer's memory, if that is its packed form already: one
// run of bytes with the elements in order.
func (b Buffer) Bytes() (data []byte, ok bool) {
	start := b.origin
	if b.typ != nil && b.size > 0 {
		root := b.typ.root
		if !root.dense || b.size > root.size && b.typ.extent != root.size {
			return nil, false
		}
		start = unsafe.Add(start, root.lo)
	}
	return unsafe.Slice((*byte)(start), b.size), true
}

// open returns a non-empty buffer as one part, and its memory from the origin
// to the end of the data. All access goes through that slice.
func (b Buffer) open() (all part, mem []byte) {
	l := b.typ
	if l == nil {
		l = basicLayouts[b.basic]
	}
	all = part{elem: l.root, count: 1, stride: l.root.size}
	if b.size > l.root.size {
		all.count, all.stride = b.size/l.root.size, l.extent
	}
	return all, unsafe.Slice((*byte)(b.origin), (all.count-1)*all.stride+l.root.hi)
}

// Basic returns the type that all the buffer's elements have, if they have
// only one.
func (b Buffer) Basic() (basic Basic, ok bool) { return b.basic, b.basic != 0 }

// RunAt describes the buffer's packed form at the byte offset pos: the next
// size bytes belong to elements of type basic. The run after them may have
// the same type. Outside the data, size is 0.
//
// This is how a reduction applies an operation to each basic element of
// packed data. The run starts with a whole element if pos does.
func (b Buffer) RunAt(pos int) (basic Basic, size int) {
	if pos < 0 || pos >= b.size {
		return 0, 0
	}
	if b.basic != 0 {
		return b.basic, b.size - pos
	}
	for n := b.typ.root; ; {
		pos %= n.size
		p := &n.parts[n.partAt(pos)]
		pos -= p.start
		if n = p.elem; n.basic != 0 {
			return n.basic, p.size() - pos
		}
	}
}
