package datatype_test

import (
	"bytes"
	"errors"
	"testing"

	dt "github.com/gohpl/gohpl/datatype"
)

// doubled returns a type of 2ⁿ elements, in which each node is used twice.
func doubled(n int) dt.Type {
	var typ dt.Type = dt.Byte
	for range n {
		typ = must(dt.Struct(
			dt.Field{Offset: 0, Count: 1, Type: typ},
			dt.Field{Offset: typ.Extent(), Count: 1, Type: dt.Int16},
			dt.Field{Offset: typ.Extent() + 3, Count: 1, Type: typ},
		))
	}
	return typ
}

func TestSharedNodesAreEncodedOnce(t *testing.T) {
	typ := doubled(24)
	data := must(dt.AppendType(nil, typ))
	if len(data) > 1000 || len(typ.String()) > 1000 || dt.Compare(must(dt.ParseType(data)), typ) != dt.SameLayout {
		t.Errorf("%d bytes encode %v", len(data), typ)
	}
	for n := range data {
		if _, err := dt.ParseType(data[:n]); !errors.Is(err, dt.ErrInvalid) {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
	if _, err := dt.ParseType(append(data, 0)); !errors.Is(err, dt.ErrInvalid) {
		t.Errorf("a trailing byte: %v", err)
	}
}

// Whatever decodes must be safe to receive into.
func FuzzParseType(f *testing.F) {
	for _, typ := range []dt.Type{
		dt.Float64, doubled(3), threeBlocks(0, 16, 2014), must(dt.Struct()),
		must(dt.Resized(-8, 8, must(dt.Vector(3, 2, -5, dt.Int32)))),
		must(dt.Darray([]dt.Distribution{{Size: 7, Block: 2, Procs: 2, Coord: 1}, {Size: 5, Procs: 2}}, dt.RowMajor, dt.Int16)),
	} {
		f.Add(must(dt.AppendType(nil, typ)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		typ, err := dt.ParseType(data)
		if err != nil {
			return
		}
		if again := must(dt.ParseType(must(dt.AppendType(nil, typ)))); dt.Compare(again, typ) != dt.SameLayout {
			t.Fatalf("%v came back as %v", typ, again)
		}
		mem := make([]byte, 4096)
		buf, err := dt.View(mem, 2, typ)
		if err != nil || buf.Accept(buf.Signature()) != nil {
			return
		}
		c := buf.Cursor()
		c.Unpack(bytes.Repeat([]byte{1}, buf.Size()))
		if got := bytes.Count(mem, []byte{1}); got != buf.Size() {
			t.Fatalf("2 of %v wrote %d bytes, want %d", typ, got, buf.Size())
		}
	})
}

func FuzzDecodeSignature(f *testing.F) {
	buf := must(dt.View(make([]byte, 4096), 3, threeBlocks(8, 24, 128)))
	for _, sig := range []dt.Signature{{}, buf.Signature(), must(dt.SignatureOf(1, dt.Int32))} {
		wire := make([]byte, dt.SignatureSize)
		sig.Encode(wire)
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sig, err := dt.DecodeSignature(data)
		if err != nil {
			return
		}
		var wire [dt.SignatureSize]byte
		if sig.Encode(wire[:]); !bytes.HasPrefix(data, wire[:]) || sig.Size() < 0 || sig.String() == "" {
			t.Fatalf("%x decoded as %v", data, sig)
		}
		for _, b := range []dt.Buffer{{}, buf, dt.Slice(make([]int32, 4))} {
			if b.Accept(sig) == nil && sig.Size() > b.Size() {
				t.Fatalf("%d bytes accept %v", b.Size(), sig)
			}
		}
	})
}
