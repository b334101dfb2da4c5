package comm

import (
	"cmp"

	"github.com/gohpl/gohpl/datatype"
)

// The predefined operations apply to each basic element of a buffer, whatever
// its type. Using one on an element it is not defined for is an [ErrOp]. All
// declare both laws, except that Replace is not commutative.
var (
	// Sum adds integers, floats and complex numbers. Integers wrap around.
	Sum = predefine("Sum", Associative|Commutative)
	// Prod multiplies integers, floats and complex numbers.
	Prod = predefine("Prod", Associative|Commutative)
	// Max is Go's max of integers and floats: a NaN wins.
	Max = predefine("Max", Associative|Commutative)
	// Min is Go's min of integers and floats: a NaN wins.
	Min = predefine("Min", Associative|Commutative)
	// MaxLoc keeps the [datatype.Pair] with the greater value. A NaN wins,
	// and a tie goes to the lower index.
	MaxLoc = predefine("MaxLoc", Associative|Commutative)
	// MinLoc is MaxLoc for the lesser value.
	MinLoc = predefine("MinLoc", Associative|Commutative)
	// And is logical on bools and bitwise on integers.
	And = predefine("And", Associative|Commutative)
	// Or is logical on bools and bitwise on integers.
	Or = predefine("Or", Associative|Commutative)
	// Xor is logical on bools and bitwise on integers.
	Xor = predefine("Xor", Associative|Commutative)
	// Replace keeps the later operand, of any type.
	Replace = predefine("Replace", Associative)
)

// predefined lists them in the order by which windows number them.
var predefined = []Op{Sum, Prod, Max, Min, MaxLoc, MinLoc, And, Or, Xor, Replace}

func predefine(name string, laws Laws) Op {
	return Op{def: &operation{name: name, laws: laws, kernels: make(map[datatype.Basic]kernel)}}
}

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	ordered interface{ integer | float32 | float64 }
	number  interface {
		ordered | complex64 | complex128
	}
)

func init() {
	defineInteger[int8]()
	defineInteger[int16]()
	defineInteger[int32]()
	defineInteger[int64]()
	defineInteger[uint8]()
	defineInteger[uint16]()
	defineInteger[uint32]()
	defineInteger[uint64]()
	defineOrdered[float32]()
	defineOrdered[float64]()
	defineNumber[complex64]()
	defineNumber[complex128]()
	definePair[int32, int32](datatype.Int32Int32)
	definePair[int64, int64](datatype.Int64Int64)
	definePair[float32, int32](datatype.Float32Int32)
	definePair[float64, int64](datatype.Float64Int64)
	// A bool is a byte that holds 0 or 1.
	for _, op := range []Op{And, Or, Xor, Replace} {
		op.def.kernels[datatype.Bool] = op.def.kernels[datatype.Uint8]
	}
}

// define gives op a kernel for a basic type, whose Go type is T.
func define[T any](op Op, basic datatype.Basic, f func(acc, next []T)) {
	op.def.kernels[basic] = func(acc, next []byte) { f(elements[T](acc), elements[T](next)) }
	Replace.def.kernels[basic] = func(acc, next []byte) { copy(acc, next) }
}

func defineNumber[T number]() {
	basic := datatype.BasicOf[T]()
	define(Sum, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] += v
		}
	})
	define(Prod, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] *= v
		}
	})
}

func defineOrdered[T ordered]() {
	defineNumber[T]()
	basic := datatype.BasicOf[T]()
	define(Max, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] = max(acc[i], v)
		}
	})
	define(Min, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] = min(acc[i], v)
		}
	})
}

func defineInteger[T integer]() {
	defineOrdered[T]()
	basic := datatype.BasicOf[T]()
	define(And, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] &= v
		}
	})
	define(Or, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] |= v
		}
	})
	define(Xor, basic, func(acc, next []T) {
		for i, v := range next[:len(acc)] {
			acc[i] ^= v
		}
	})
}

func definePair[V int32 | int64 | float32 | float64, I int32 | int64](basic datatype.Basic) {
	// cmp.Compare puts NaN first, which suits MinLoc. MaxLoc must turn the
	// order round for numbers only.
	keep := func(greater bool) func(acc, next []datatype.Pair[V, I]) {
		return func(acc, next []datatype.Pair[V, I]) {
			for i, v := range next {
				order := cmp.Compare(v.Value, acc[i].Value)
				if greater && (v.Value < acc[i].Value || v.Value > acc[i].Value) {
					order = -order
				}
				if order < 0 || order == 0 && v.Index < acc[i].Index {
					acc[i] = v
				}
			}
		}
	}
	define(MaxLoc, basic, keep(true))
	define(MinLoc, basic, keep(false))
}
