package datatype_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	dt "github.com/gohpl/gohpl/datatype"
)

// threeBlocks is one int32, two float64 and four float64.
func threeBlocks(a, b, c int) dt.Type {
	return must(dt.Struct(
		dt.Field{Offset: a, Count: 1, Type: dt.Int32},
		dt.Field{Offset: b, Count: 2, Type: dt.Float64},
		dt.Field{Offset: c, Count: 4, Type: dt.Float64},
	))
}

func TestBlocksLandAtTheReceiversDisplacements(t *testing.T) {
	far, near := pattern(2046, 1), make([]byte, 160)
	farBuf, nearBuf := must(dt.View(far, 1, threeBlocks(0, 16, 2014))), must(dt.View(near, 1, threeBlocks(8, 24, 128)))
	want := make([]byte, len(near))
	copy(want[8:], far[0:4])
	copy(want[24:], far[16:32])
	copy(want[128:], far[2014:])
	if n, err := dt.Copy(nearBuf, farBuf); n != 52 || err != nil || !bytes.Equal(near, want) {
		t.Fatalf("copied %d bytes, %v: %v", n, err, near)
	}
	want = slices.Clone(far)
	clear(far[2014:])
	if _, err := dt.Copy(farBuf, nearBuf); err != nil || !bytes.Equal(far, want) {
		t.Errorf("the way back to the unaligned block: %v", err)
	}
}

func TestTransposeIsWritable(t *testing.T) {
	column := must(dt.Resized(0, 8, must(dt.Vector(2, 1, 3, dt.Float64))))
	mem := make([]float64, 7)
	if _, err := dt.Copy(must(dt.View(mem, 3, column)), dt.Slice([]float64{1, 2, 3, 4, 5, 6})); err != nil || !slices.Equal(mem, []float64{1, 3, 5, 2, 4, 6, 0}) {
		t.Errorf("got %v, %v", mem, err)
	}
	if err := must(dt.View(mem, 4, column)).Writable(); !errors.Is(err, dt.ErrOverlap) {
		t.Errorf("a fourth column runs into the first: %v", err)
	}
}

func TestSignaturesPrint(t *testing.T) {
	mixed := threeBlocks(0, 8, 32)
	long := must(dt.Struct(dt.Field{Count: 1 << 25, Type: dt.Byte}, dt.Field{Offset: 1 << 25, Count: 1, Type: dt.Bool}))
	for want, sig := range map[string]dt.Signature{
		"[]":                  {},
		"[100000000×float64]": must(dt.SignatureOf(100_000_000, dt.Float64)),
		"[int32, 6×float64]":  must(dt.SignatureOf(1, mixed)),
		"[≥16777215×uint8, bool, … 33554433 bytes in all, hash ":         must(dt.SignatureOf(1, long)),
		"[int32, 6×float64, int32, 6×float64, … 156 bytes in all, hash ": must(dt.SignatureOf(3, mixed)),
	} {
		if !strings.HasPrefix(sig.String(), want) {
			t.Errorf("got %v, want %s", sig, want)
		}
	}
}

func TestZeroValuesAreEmpty(t *testing.T) {
	var buf dt.Buffer
	var c dt.Cursor
	data := []byte{1}
	if c.Pack(data)+c.Unpack(data)+len(c.Next(1))+buf.Count()+buf.Size() != 0 || buf.Signature() != dt.Slice([]int{}).Signature() {
		t.Error("a zero Buffer or Cursor holds data")
	}
	if n, err := dt.Copy(dt.Slice(data), buf); n != 0 || err != nil {
		t.Errorf("from the zero Buffer: %d, %v", n, err)
	}
	if _, err := dt.Copy(buf, dt.Slice(data)); !errors.Is(err, dt.ErrTruncated) {
		t.Errorf("into the zero Buffer: %v", err)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	type point struct{ X, Y float32 }
	a, b, points := make([]float64, 400), make([]float64, 400), make([]point, 3)
	sent, wanted := threeBlocks(0, 16, 2014), threeBlocks(8, 24, 128)
	stream, wire := make([]byte, 64), make([]byte, 0, 256)
	cache := dt.NewCache(4)
	for name, f := range map[string]func(){
		"plain copy": func() { must(dt.Copy(dt.Slice(a), dt.Slice(b))) },
		"typed copy": func() { must(dt.Copy(must(dt.View(a, 3, wanted)), must(dt.View(b, 1, sent)))) },
		"basic view": func() { must(must(dt.View(a, 4, dt.Int32)).Items(1, 2)) },
		"Go structs": func() { must(dt.Values(points)) },
		"compare":    func() { dt.Compare(sent, wanted); dt.Hash(dt.Int32) },
		"cursor": func() {
			c := must(dt.View(a, 3, wanted)).Cursor()
			c.Pack(stream)
			c.Unpack(stream)
			c.NextElements(8)
		},
		"cache hit": func() {
			must(cache.Struct(dt.Field{Count: 1, Type: sent}, dt.Field{Offset: 4096, Count: 2, Type: dt.Int64}))
		},
		"round trip": func() { must(cache.ParseType(must(dt.AppendType(wire, sent)))) },
	} {
		if n := testing.AllocsPerRun(20, f); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

// A transfer larger than the caches takes a path of its own.
func TestLargeTransfers(t *testing.T) {
	const count, block, pitch = 9000, 1000, 1012
	even, uneven := make([]int, count), make([]int, count)
	for i := range count {
		even[i], uneven[i] = i*pitch+4, i*pitch+i*i%11
	}
	view := func(mem []byte, displs []int) dt.Buffer {
		return must(dt.View(mem, 1, must(dt.IndexedBlock(block, displs, dt.Byte))))
	}
	data := pattern(count*block, 1)
	for _, route := range [][2][]int{{even, uneven}, {uneven, even}} {
		first, second, back := make([]byte, count*pitch), make([]byte, count*pitch), make([]byte, len(data))
		must(dt.Copy(view(first, route[0]), dt.Slice(data)))
		must(dt.Copy(view(second, route[1]), view(first, route[0])))
		must(dt.Copy(dt.Slice(back), view(second, route[1])))
		for hop, got := range [][]byte{first, second} {
			want := make([]byte, len(got))
			for i, at := range route[hop] {
				copy(want[at:], data[i*block:][:block])
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("copy %d is wrong", hop)
			}
		}
		if !bytes.Equal(back, data) {
			t.Fatal("the packed data is wrong")
		}
	}
}
