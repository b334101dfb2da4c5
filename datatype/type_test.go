package datatype_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"unsafe"

	dt "github.com/gohpl/gohpl/datatype"
)

// Spelled out, these types would take terabytes.
func TestHugeRegularTypesStaySmall(t *testing.T) {
	const n = 1 << 20
	flat := must(dt.Vector(n*n, 1, 2, dt.Float64))
	nested := must(dt.HVector(n, 1, 16*n, must(dt.Vector(n, 1, 2, dt.Float64))))
	pairs := must(dt.HVector(n*n/2, 1, 32, must(dt.Indexed([]int{1, 1}, []int{0, 2}, dt.Float64))))
	split := must(dt.Struct(
		dt.Field{Offset: 0, Count: 1, Type: must(dt.Vector(n*n-7, 1, 2, dt.Float64))},
		dt.Field{Offset: 16 * (n*n - 7), Count: 1, Type: must(dt.Vector(7, 1, 2, dt.Float64))},
	))
	for _, twin := range []dt.Type{nested, pairs, split} {
		if dt.Compare(flat, twin) != dt.SameLayout || dt.Hash(flat) != dt.Hash(twin) {
			t.Errorf("%v differs from %v", twin, flat)
		}
	}
	if got := dt.Compare(flat, must(dt.Contiguous(n*n, dt.Float64))); got != dt.SameSignature {
		t.Errorf("strided and contiguous: %v", got)
	}
}

func TestEvenlySpacedBlocksBecomeOneLoop(t *testing.T) {
	displs := make([]int, 100_000)
	for i := range displs {
		displs[i] = 5 * i
	}
	if got, want := must(dt.IndexedBlock(2, displs, dt.Int32)).String(), "{100000×{2×int32} every 20}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Hash is promised not to change between versions or machines.
func TestHashIsStable(t *testing.T) {
	for want, typ := range map[uint64]dt.Type{
		0x629ed6a83dfa6364: dt.Float64,
		0x56f46bcddb2affab: must(dt.Vector(3, 2, 5, dt.Int32)),
	} {
		if got := dt.Hash(typ); got != want {
			t.Errorf("%v hashes to %#x, want %#x", typ, got, want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestBadArgumentsAreErrors(t *testing.T) {
	const huge = math.MaxInt
	mem := make([]float64, 8)
	backward := must(dt.Vector(2, 1, -1, dt.Float64))
	cursor := dt.Slice(mem).Cursor()
	for want, cases := range map[error]map[string]error{
		dt.ErrInvalid: {
			"nil type":           errorOf(dt.Contiguous(1, nil)),
			"unknown basic":      errorOf(dt.Contiguous(1, dt.Basic(0xff))),
			"negative count":     errorOf(dt.Vector(-1, 1, 1, dt.Byte)),
			"negative block":     errorOf(dt.IndexedBlock(-1, nil, dt.Byte)),
			"unequal lists":      errorOf(dt.Indexed([]int{1}, nil, dt.Byte)),
			"negative field":     errorOf(dt.Struct(dt.Field{Count: -1, Type: dt.Byte})),
			"field without type": errorOf(dt.Struct(dt.Field{})),
			"negative extent":    errorOf(dt.Resized(0, -1, dt.Byte)),
			"box outside":        errorOf(dt.Subarray([]dt.Range{{Size: 4, Start: 3, Len: 2}}, dt.RowMajor, dt.Byte)),
			"unknown order":      errorOf(dt.Subarray(nil, 2, dt.Byte)),
			"no processes":       errorOf(dt.Darray([]dt.Distribution{{Size: 4}}, dt.RowMajor, dt.Byte)),
			"negative view":      errorOf(dt.View(mem, -1, dt.Byte)),
			"view without type":  errorOf(dt.View(mem, 1, nil)),
			"encoding nil":       errorOf(dt.AppendType(nil, nil)),
		},
		dt.ErrOverflow: {
			"size":         errorOf(dt.Contiguous(huge/4, dt.Float64)),
			"wraps to 0":   errorOf(dt.Contiguous(huge/4+1, dt.Float64)),
			"stride":       errorOf(dt.Vector(2, 1, huge, dt.Float64)),
			"least stride": errorOf(dt.HVector(2, 1, math.MinInt, dt.Byte)),
			"displacement": errorOf(dt.IndexedBlock(1, []int{huge/4 + 1}, dt.Float64)),
			"offset":       errorOf(dt.Struct(dt.Field{Offset: huge, Count: 1, Type: dt.Byte})),
			"bounds":       errorOf(dt.Resized(huge, huge, dt.Byte)),
			"array":        errorOf(dt.Subarray([]dt.Range{{Size: huge / 16}, {Size: 64}}, dt.RowMajor, dt.Byte)),
			"view":         errorOf(dt.View(mem, huge/4+1, dt.Float64)),
			"signature":    errorOf(dt.SignatureOf(huge, dt.Float64)),
		},
		dt.ErrBounds: {
			"past the end":     errorOf(dt.View(mem, 9, dt.Float64)),
			"before the start": errorOf(dt.View(mem, 1, backward)),
			"within capacity":  errorOf(dt.View(mem[:4], 5, dt.Float64)),
			"items":            errorOf(dt.Slice(mem).Items(7, 2)),
			"huge items":       errorOf(dt.Slice(mem).Items(huge, huge)),
			"seek":             cursor.SeekTo(65),
		},
	} {
		for name, err := range cases {
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
	if got := dt.Compare(nil, nil); got != dt.Different {
		t.Errorf("two nil types: %v", got)
	}
}

func TestNestingIsBounded(t *testing.T) {
	var typ dt.Type = dt.Byte
	for depth := range 1000 {
		next, err := dt.Struct(dt.Field{Offset: 0, Count: 1, Type: dt.Int16}, dt.Field{Offset: 3, Count: 1, Type: typ})
		if err != nil {
			if !errors.Is(err, dt.ErrInvalid) || depth != 200 {
				t.Fatalf("at depth %d: %v", depth, err)
			}
			return
		}
		typ = next
	}
	t.Error("no limit")
}

func TestGoStructs(t *testing.T) {
	type inner struct {
		on bool
		z  complex128
	}
	type outer struct {
		ID   int16
		_    int16
		Pos  [2]float32
		In   [2]inner
		Best dt.Pair[float64, int64]
		Last byte
	}
	var v outer
	at := func(p unsafe.Pointer) int { return int(uintptr(p) - uintptr(unsafe.Pointer(&v))) }
	want := model{upper: int(unsafe.Sizeof(v)), elements: []element{
		{dt.Int16, at(unsafe.Pointer(&v.ID))},
		{dt.Float32, at(unsafe.Pointer(&v.Pos[0]))}, {dt.Float32, at(unsafe.Pointer(&v.Pos[1]))},
		{dt.Bool, at(unsafe.Pointer(&v.In[0].on))}, {dt.Complex128, at(unsafe.Pointer(&v.In[0].z))},
		{dt.Bool, at(unsafe.Pointer(&v.In[1].on))}, {dt.Complex128, at(unsafe.Pointer(&v.In[1].z))},
		{dt.Float64Int64, at(unsafe.Pointer(&v.Best))},
		{dt.Byte, at(unsafe.Pointer(&v.Last))},
	}}.spell()
	if got := must(dt.Of[outer]()); dt.Compare(got, want) != dt.SameLayout {
		t.Errorf("got %v, want %v", got, want)
	}
	src := []outer{{ID: 1, Last: 2}, {ID: 3, Pos: [2]float32{4, 5}, In: [2]inner{{}, {true, 6i}}, Last: 7}}
	var dst [2]outer
	if _, err := dt.Copy(must(dt.Values(dst[:])), must(dt.Values(src))); err != nil || dst != [2]outer(src) {
		t.Errorf("copied %v as %v, %v", src, dst, err)
	}
}

func TestPointersAreRefused(t *testing.T) {
	type deep struct{ Rows [2]struct{ Name string } }
	for field, err := range map[string]error{
		".Rows[].Name": errorOf(dt.Of[deep]()),
		".P":           errorOf(dt.Of[struct{ P *int }]()),
		".S":           errorOf(dt.Values([]struct{ S []int }{})),
		".M":           errorOf(dt.Of[struct{ M map[int]int }]()),
		".C":           errorOf(dt.Of[struct{ C chan int }]()),
		".F":           errorOf(dt.Of[struct{ F func() }]()),
		".E":           errorOf(dt.Of[struct{ E error }]()),
		".U":           errorOf(dt.Of[struct{ U unsafe.Pointer }]()),
		".A":           errorOf(dt.Of[struct{ A uintptr }]()),
		"._":           errorOf(dt.ViewValues(make([]struct{ _ *int }, 1), 1, dt.Byte)),
	} {
		if !errors.Is(err, dt.ErrInvalid) || !strings.Contains(err.Error(), field+" is a") {
			t.Errorf("field %s: %v", field, err)
		}
	}
}
