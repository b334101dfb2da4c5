package datatype_test

import (
	"math/bits"
	"testing"
	"unsafe"

	dt "github.com/gohpl/gohpl/datatype"
)

func checkBasic[T dt.Element](t *testing.T, want dt.Basic, name string, class dt.Class, signed bool) {
	t.Helper()
	var v [3]T
	b, size := dt.BasicOf[T](), int(unsafe.Sizeof(v[0]))
	if b != want || b.String() != name || b.Size() != size || b.Extent() != size || b.Class() != class || b.Signed() != signed {
		t.Errorf("%T is %v: size %d, class %#x, signed %v", v[0], b, b.Size(), b.Class(), b.Signed())
	}
	if buf := dt.Slice(v[:]); buf.Type() != want || buf.Count() != 3 || buf.Size() != 3*size {
		t.Errorf("a slice of 3 %T is %d of %v", v[0], buf.Count(), buf.Type())
	}
}

func TestBasicTypesDecode(t *testing.T) {
	type celsius float64
	checkBasic[bool](t, dt.Bool, "bool", dt.ClassBool, false)
	checkBasic[byte](t, dt.Byte, "uint8", dt.ClassInteger, false)
	checkBasic[uint16](t, dt.Uint16, "uint16", dt.ClassInteger, false)
	checkBasic[uint32](t, dt.Uint32, "uint32", dt.ClassInteger, false)
	checkBasic[uint64](t, dt.Uint64, "uint64", dt.ClassInteger, false)
	checkBasic[uint](t, dt.Uint, dt.Uint.String(), dt.ClassInteger, false)
	checkBasic[int8](t, dt.Int8, "int8", dt.ClassInteger, true)
	checkBasic[int16](t, dt.Int16, "int16", dt.ClassInteger, true)
	checkBasic[int32](t, dt.Int32, "int32", dt.ClassInteger, true)
	checkBasic[int64](t, dt.Int64, "int64", dt.ClassInteger, true)
	checkBasic[int](t, dt.Int, dt.Int.String(), dt.ClassInteger, true)
	checkBasic[float32](t, dt.Float32, "float32", dt.ClassFloat, true)
	checkBasic[float64](t, dt.Float64, "float64", dt.ClassFloat, true)
	checkBasic[celsius](t, dt.Float64, "float64", dt.ClassFloat, true)
	checkBasic[complex64](t, dt.Complex64, "complex64", dt.ClassComplex, true)
	checkBasic[complex128](t, dt.Complex128, "complex128", dt.ClassComplex, true)
	checkBasic[dt.Pair[int32, int32]](t, dt.Int32Int32, "int32int32", dt.ClassIntegerPair, true)
	checkBasic[dt.Pair[int64, int64]](t, dt.Int64Int64, "int64int64", dt.ClassIntegerPair, true)
	checkBasic[dt.Pair[float32, int32]](t, dt.Float32Int32, "float32int32", dt.ClassFloatPair, true)
	checkBasic[dt.Pair[float64, int64]](t, dt.Float64Int64, "float64int64", dt.ClassFloatPair, true)
}

func TestTwinsDifferByOneBit(t *testing.T) {
	for signed, unsigned := range map[dt.Basic]dt.Basic{dt.Int8: dt.Uint8, dt.Int16: dt.Uint16, dt.Int32: dt.Uint32, dt.Int64: dt.Uint64} {
		if bits.OnesCount8(uint8(signed^unsigned)) != 1 || dt.Compare(signed, unsigned) != dt.Different {
			t.Errorf("%v is %08b and %v is %08b", signed, uint8(signed), unsigned, uint8(unsigned))
		}
	}
}

func TestCompoundElementsAreNotTheirParts(t *testing.T) {
	type loc struct {
		Value float64
		Index int64
	}
	for whole, parts := range map[dt.Basic]dt.Type{dt.Complex128: must(dt.Contiguous(2, dt.Float64)), dt.Float64Int64: must(dt.Of[loc]())} {
		if got := dt.Compare(whole, parts); got != dt.Different {
			t.Errorf("%v and %v: %v", whole, parts, got)
		}
	}
}
