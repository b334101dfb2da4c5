package datatype

import (
	"fmt"
	"strings"
	"sync/atomic"
)

// Type is a memory layout: a [Basic] type, or one that a constructor derived.
// Compare types with [Compare]; == only tells whether they are one object.
type Type interface {
	// Size returns the bytes of data in one item, gaps excluded.
	Size() int
	// Extent returns the bytes from one item of an array to the next.
	Extent() int
	// String describes the type for people.
	String() string

	layout() *layout
}

// layout is a derived type: its elements, and the bounds that place it in an
// array.
type layout struct {
	root          *node
	lower, extent int

	// Facts that are costly to find, kept from their first use.
	disjointItems atomic.Int64           // so many items are known not to overlap
	encoding      atomic.Pointer[[]byte] // the result of AppendType
}

func (l *layout) Size() int       { return l.root.size }
func (l *layout) Extent() int     { return l.extent }
func (l *layout) layout() *layout { return l }

// layoutOf checks a caller's type.
func layoutOf(t Type) (*layout, error) {
	if t != nil {
		if l := t.layout(); l != nil {
			return l, nil
		}
	}
	return nil, invalidf("%v is not a type", t)
}

// Bounds returns a type's lower bound, and the range [lo, hi) of the bytes
// that its elements occupy. MPI calls the last two the true bounds. The upper
// bound is lower plus the extent.
func Bounds(t Type) (lower, lo, hi int) {
	l, err := layoutOf(t)
	if err != nil {
		return 0, 0, 0
	}
	return l.lower, l.root.lo, l.root.hi
}

// Relation is the result of [Compare].
type Relation int

// The ways in which two types can be related.
const (
	// Different types hold different sequences of basic elements.
	Different Relation = iota
	// SameSignature types hold the same elements, but in other places or
	// within other bounds. One can be sent and received as the other.
	SameSignature
	// SameLayout types are interchangeable.
	SameLayout
)

// String returns the relation in words.
func (r Relation) String() string {
	switch r {
	case SameLayout:
		return "same layout"
	case SameSignature:
		return "same signature"
	}
	return "different"
}

// identity is a type's value, reduced to a fixed size.
type identity struct {
	elements, places    residue
	size, lower, extent int
}

// identityOf returns the zero identity, which no type has, for an invalid t.
func identityOf(t Type) identity {
	l, err := layoutOf(t)
	if err != nil {
		return identity{}
	}
	n := l.root
	return identity{n.sequence.hash.add(n.sequence.power), n.placement.hash, n.size, l.lower, l.extent}
}

// Compare tells how a and b are related, in constant time. The way in which
// they were built does not matter. A nil type is Different from everything.
func Compare(a, b Type) Relation {
	x, y := identityOf(a), identityOf(b)
	switch {
	case x == identity{} || x.elements != y.elements || x.size != y.size:
		return Different
	case x != y:
		return SameSignature
	}
	return SameLayout
}

// Hash returns a hash of a type's value. Types with the same layout have the
// same hash, in every process and on every machine.
func Hash(t Type) uint64 {
	id := identityOf(t)
	h := id.elements.mul(radix).add(id.places)
	for _, v := range [...]int{id.size, id.lower, id.extent} {
		h = h.mul(radix).add(residueOf(v))
	}
	return h[0]<<3 ^ h[1]
}

// describedParts bounds the length of a type's description.
const describedParts = 12

// String shows the simplified tree: "@" gives a byte offset, and "every" a
// stride in bytes.
func (l *layout) String() string {
	var text strings.Builder
	budget := describedParts
	l.root.describe(&text, &budget)
	if l.lower != l.root.lo || l.extent != l.root.hi-l.root.lo {
		fmt.Fprintf(&text, " within [%d, %d)", l.lower, l.lower+l.extent)
	}
	return text.String()
}

func (n *node) describe(text *strings.Builder, budget *int) {
	if n.isLeaf() {
		text.WriteString(n.basic.String())
		return
	}
	text.WriteByte('{')
	for i, p := range n.parts {
		if i > 0 {
			text.WriteString(", ")
		}
		if *budget == 0 {
			text.WriteString("…")
			break
		}
		*budget--
		if p.count > 1 {
			fmt.Fprintf(text, "%d×", p.count)
		}
		p.elem.describe(text, budget)
		if p.stride != p.elem.size {
			fmt.Fprintf(text, " every %d", p.stride)
		}
		if p.offset != 0 {
			fmt.Fprintf(text, " @%d", p.offset)
		}
	}
	text.WriteByte('}')
}
