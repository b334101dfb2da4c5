package datatype

import (
	"fmt"
	"math/bits"
	"reflect"
)

// Basic is a predefined type: one indivisible element. It is a bit-coded
// handle, so its properties decode by mask:
//
//	bits 0-2  log₂ of the size in bytes
//	bit  3    set if the type is signed
//	bits 4-6  the Class
//
// The zero Basic is no type.
type Basic uint8

const (
	sizeMask  = 0x07
	signedBit = 0x08
	classMask = 0x70
)

// Class is the family of a Basic type.
type Class uint8

// The classes of the predefined types.
const (
	ClassBool Class = (iota + 1) << 4
	ClassInteger
	ClassFloat
	ClassComplex
	ClassIntegerPair // an integer and its index
	ClassFloatPair   // a floating-point number and its index
)

// The predefined types. The last four are the value-and-index pairs of MAXLOC,
// held in Go as a [Pair]. Like a complex number, a pair is one element, and
// never matches a struct of its parts.
const (
	Bool Basic = Basic(ClassBool)

	Uint8  Basic = Basic(ClassInteger)
	Uint16 Basic = Basic(ClassInteger) | 1
	Uint32 Basic = Basic(ClassInteger) | 2
	Uint64 Basic = Basic(ClassInteger) | 3
	Int8   Basic = Uint8 | signedBit
	Int16  Basic = Uint16 | signedBit
	Int32  Basic = Uint32 | signedBit
	Int64  Basic = Uint64 | signedBit

	Float32    Basic = Basic(ClassFloat) | signedBit | 2
	Float64    Basic = Basic(ClassFloat) | signedBit | 3
	Complex64  Basic = Basic(ClassComplex) | signedBit | 3
	Complex128 Basic = Basic(ClassComplex) | signedBit | 4

	Int32Int32   Basic = Basic(ClassIntegerPair) | signedBit | 3
	Int64Int64   Basic = Basic(ClassIntegerPair) | signedBit | 4
	Float32Int32 Basic = Basic(ClassFloatPair) | signedBit | 3
	Float64Int64 Basic = Basic(ClassFloatPair) | signedBit | 4
)

// Other names for predefined types. Byte is Uint8, as in Go. Int and Uint are
// the sized types that Go's int and uint have on this machine.
const (
	Byte Basic = Uint8
	Uint Basic = Uint32 + bits.UintSize/64
	Int  Basic = Uint | signedBit
)

var basicNames = map[Basic]string{
	Bool:  "bool",
	Uint8: "uint8", Uint16: "uint16", Uint32: "uint32", Uint64: "uint64",
	Int8: "int8", Int16: "int16", Int32: "int32", Int64: "int64",
	Float32: "float32", Float64: "float64",
	Complex64: "complex64", Complex128: "complex128",
	Int32Int32: "int32int32", Int64Int64: "int64int64",
	Float32Int32: "float32int32", Float64Int64: "float64int64",
}

// Size returns the bytes in one element.
func (b Basic) Size() int { return 1 << (b & sizeMask) }

// Extent equals Size: basic elements lie side by side in an array.
func (b Basic) Extent() int { return b.Size() }

// Class returns the type's family.
func (b Basic) Class() Class { return Class(b & classMask) }

// Signed reports whether the type holds negative values.
func (b Basic) Signed() bool { return b&signedBit != 0 }

// String returns the type's name, such as "float64".
func (b Basic) String() string {
	if name, ok := basicNames[b]; ok {
		return name
	}
	return fmt.Sprintf("Basic(%#02x)", uint8(b))
}

func (b Basic) layout() *layout { return basicLayouts[b] }

// basicLayouts is nil for the codes that name no type.
var basicLayouts = func() (all [256]*layout) {
	for b := range basicNames {
		all[b] = &layout{root: newLeaf(b), extent: b.Size()}
	}
	return all
}()

// Pair is a value and its index, the operand of MAXLOC and MINLOC. The four
// pairs whose halves have one size are basic elements.
type Pair[V int32 | int64 | float32 | float64, I int32 | int64] struct {
	Value V
	Index I
}

// Element is the set of Go types that have a predefined type.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128 |
		Pair[int32, int32] | Pair[int64, int64] | Pair[float32, int32] | Pair[float64, int64]
}

// BasicOf returns the predefined type of T.
func BasicOf[T Element]() Basic {
	// Every message passes here, so the usual types skip reflection's calls.
	switch any((*T)(nil)).(type) {
	case *float64:
		return Float64
	case *int64:
		return Int64
	case *byte:
		return Byte
	}
	return basicFor(reflect.TypeFor[T]())
}

// basicByKind has room for every value of the five bits that hold a Kind.
var basicByKind = [32]Basic{
	reflect.Bool: Bool,
	reflect.Int:  Int, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

// basicFor returns the predefined type of a Go type, or 0 if it has none.
func basicFor(t reflect.Type) Basic {
	if b := basicByKind[t.Kind()]; b != 0 {
		return b
	}
	switch t {
	case reflect.TypeFor[Pair[float64, int64]]():
		return Float64Int64
	case reflect.TypeFor[Pair[float32, int32]]():
		return Float32Int32
	case reflect.TypeFor[Pair[int64, int64]]():
		return Int64Int64
	case reflect.TypeFor[Pair[int32, int32]]():
		return Int32Int32
	}
	return 0
}
