// Package datatype describes typed memory layouts, as MPI's datatypes do, and
// moves data between them.
//
// A [Type] is a list of basic elements, each at a byte displacement, with a
// lower bound and an extent that say where the next item of an array starts.
// Its signature is the same list without the displacements. The predefined
// types are the [Basic] constants; [Vector], [Struct] and the other
// constructors derive new ones, and [Of] derives one from a Go struct. Types
// are immutable, safe for concurrent use and compared by value with [Compare].
// There is nothing to commit or to free.
//
// A [Buffer] lays a type over memory: [Slice] for a plain slice, [View] for
// anything else. Data goes from one buffer to another when their signatures
// match, whatever their layouts: directly with [Copy], or piece by piece
// through a [Cursor]. The packed form of a buffer is its elements in order,
// in the machine's byte order, with no gaps.
//
// Displacements are offsets into one slice, never addresses, and need no
// alignment. A layout that leaves its slice or overflows is refused when it
// is made, and one that names a byte twice is refused as a destination.
package datatype
