package datatype_test

import (
	"bytes"
	"errors"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	dt "github.com/gohpl/gohpl/datatype"
)

// The properties repeat from run to run; -rapid.seed=0 explores new cases.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func TestTypesEqualTheirSpelledOutForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ, m := drawType(t, 3)
		lower, lo, hi := dt.Bounds(typ)
		offsets := m.bytes()
		if typ.Size() != len(offsets) || typ.Extent() != m.extent() || lower != m.lower {
			t.Fatalf("%v has size %d, extent %d and lower bound %d; want %d, %d and %d", typ, typ.Size(), typ.Extent(), lower, len(offsets), m.extent(), m.lower)
		}
		if len(offsets) > 0 && (lo != slices.Min(offsets) || hi != slices.Max(offsets)+1) {
			t.Fatalf("%v has true bounds [%d, %d)", typ, lo, hi)
		}
		for name, twin := range map[string]dt.Type{"spelled out": m.spell(), "decoded": must(dt.ParseType(must(dt.AppendType(nil, typ))))} {
			if got := dt.Compare(typ, twin); got != dt.SameLayout || dt.Hash(typ) != dt.Hash(twin) {
				t.Fatalf("%v and its %s form %v: %v", typ, name, twin, got)
			}
		}
	})
}

func TestCompareSeesEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ, m := drawType(t, 3)
		if len(m.elements) == 0 {
			return
		}
		other := model{slices.Clone(m.elements), m.lower, m.upper}
		i, j := between(t, 0, len(m.elements)-1), between(t, 0, len(m.elements)-1)
		switch between(t, 0, 4) {
		case 0:
			other.elements[i].at++
		case 1:
			other.elements[i].basic = rapid.SampledFrom(someBasics).Draw(t, "basic")
		case 2:
			other.elements[i], other.elements[j] = other.elements[j], other.elements[i]
		case 3:
			other.elements = slices.Delete(other.elements, i, i+1)
		case 4:
			other.upper++
		}
		want := dt.SameLayout
		if !slices.Equal(m.signature(), other.signature()) {
			want = dt.Different
		} else if !slices.Equal(m.elements, other.elements) || m.upper != other.upper {
			want = dt.SameSignature
		}
		changed := other.spell()
		if got := dt.Compare(typ, changed); got != want || (dt.Hash(typ) == dt.Hash(changed)) != (want == dt.SameLayout) {
			t.Fatalf("%v and %v: %v, want %v", typ, changed, got, want)
		}
	})
}

func TestPackResumesAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		want := s.pack(s.mem)
		c := s.buf.Cursor()
		for pos, step := 0, 0; step < 30; step++ {
			limit := between(t, 0, len(want)+3)
			expect := want[pos:min(pos+limit, len(want))]
			var got []byte
			switch between(t, 0, 2) {
			case 0:
				got = make([]byte, limit)
				got = got[:c.Pack(got)]
			case 1:
				for run := c.Next(limit); len(run) > 0; run = c.Next(limit - len(got)) {
					got = append(got, run...)
				}
			case 2:
				pos, expect = between(t, 0, len(want)), nil
				if err := c.SeekTo(pos); err != nil {
					t.Fatal(err)
				}
			}
			if !bytes.Equal(got, expect) {
				t.Fatalf("%v from %d on: got %v, want %v", s.buf.Type(), pos, got, expect)
			}
			if pos += len(got); c.Offset() != pos || c.Remaining() != len(want)-pos {
				t.Fatalf("the cursor is at %d with %d left, want %d of %d", c.Offset(), c.Remaining(), pos, len(want))
			}
		}
		if data, ok := s.buf.Bytes(); ok && !bytes.Equal(data, want) {
			t.Fatalf("Bytes of %v is not its packed form", s.buf.Type())
		}
	})
}

func TestUnpackWritesOnlyItsOwnBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		packed := pattern(between(t, 0, s.buf.Size()), -1)
		want := s.unpack(s.mem, packed)
		for c := s.buf.Cursor(); len(packed) > 0; {
			packed = packed[c.Unpack(packed[:between(t, (len(packed)+9)/10, len(packed))]):]
		}
		if !bytes.Equal(s.mem, want) {
			t.Fatalf("unpacking into %v gave %v, want %v", s.buf.Type(), s.mem, want)
		}
	})
}

func TestBoundsAndOverlapAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		if len(s.mem) == 0 {
			return
		}
		if _, err := dt.View(s.mem[1:], s.buf.Count(), s.buf.Type()); !errors.Is(err, dt.ErrBounds) {
			t.Fatalf("%v in memory that is a byte short: %v", s.buf.Type(), err)
		}
		// Several counts of one type, since it remembers earlier answers.
		perItem := len(s.elements) / s.buf.Count()
		for range 4 {
			first := between(t, 0, s.buf.Count())
			count := between(t, 0, s.buf.Count()-first)
			items, m := must(s.buf.Items(first, count)), model{elements: s.elements[first*perItem : (first+count)*perItem]}
			if err := items.Writable(); errors.Is(err, dt.ErrOverlap) != m.overlaps() {
				t.Fatalf("%d of %v: Writable is %v", count, s.buf.Type(), err)
			}
			got, c := make([]byte, items.Size()), items.Cursor()
			if c.Pack(got); !bytes.Equal(got, m.pack(s.mem)) {
				t.Fatalf("%d items from %d on of %v hold the wrong data", count, first, s.buf.Type())
			}
		}
	})
}

// drawRelative returns a buffer of the first elements of s, with random gaps.
func drawRelative(t *rapid.T, s sample, elements int) sample {
	var m model
	gapEvery, gap := between(t, 1, 9), between(t, 0, 9)
	for i, e := range s.elements[:elements] {
		if i%gapEvery == 0 {
			m.upper += gap
		}
		m.elements = append(m.elements, element{e.basic, m.upper})
		m.upper += e.basic.Size()
	}
	return newSample(m.spell(), m, 1)
}

func TestCopyMatchesPackThenUnpack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawSample(t)
		prefix, whole := drawRelative(t, a, between(t, 0, len(a.elements))), drawRelative(t, a, len(a.elements))
		other := drawSample(t)
		for _, pair := range [][2]sample{{whole, a}, {a, prefix}, {prefix, a}, {a, other}} {
			dst, src := pair[0], pair[1]
			copy(dst.mem, pattern(len(dst.mem), between(t, 0, 99)))
			want := slices.Clone(dst.mem)
			n, err := dt.Copy(dst.buf, src.buf)
			var mismatch *dt.MismatchError
			switch {
			case len(src.elements) > len(dst.elements) || !slices.Equal(src.signature(), dst.signature()[:len(src.elements)]):
				if !errors.As(err, &mismatch) || errors.Is(err, dt.ErrTruncated) != (src.buf.Size() > dst.buf.Size()) {
					t.Fatalf("%v into %v: %v", src.buf.Type(), dst.buf.Type(), err)
				}
			case dst.overlaps():
				if !errors.Is(err, dt.ErrOverlap) {
					t.Fatalf("into %v, which overlaps: %v", dst.buf.Type(), err)
				}
			case err != nil || n != src.buf.Size():
				t.Fatalf("%v into %v: %d bytes, %v", src.buf.Type(), dst.buf.Type(), n, err)
			default:
				want = dst.unpack(want, src.pack(src.mem))
			}
			if !bytes.Equal(dst.mem, want) {
				t.Fatalf("%v into %v gave %v, want %v", src.buf.Type(), dst.buf.Type(), dst.mem, want)
			}
		}
	})
}

func TestCopyFromResumesAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dst, src := drawSample(t), drawSample(t)
		total := min(dst.buf.Size(), src.buf.Size())
		want := dst.unpack(dst.mem, src.pack(src.mem)[:total])
		to, from := dst.buf.Cursor(), src.buf.Cursor()
		for left := total; left > 0; {
			limit := between(t, (left+9)/10, left+3)
			if n := to.CopyFrom(&from, limit); n != min(limit, left) {
				t.Fatalf("copied %d bytes of %d, with a limit of %d", n, left, limit)
			}
			left -= limit
		}
		if !bytes.Equal(dst.mem, want) {
			t.Fatalf("%v into %v gave %v, want %v", src.buf.Type(), dst.buf.Type(), dst.mem, want)
		}
	})
}

func TestSignaturesSurviveTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		sig := s.buf.Signature()
		var wire [dt.SignatureSize]byte
		sig.Encode(wire[:])
		if got := must(dt.DecodeSignature(wire[:])); got != sig || sig.Size() != len(s.bytes()) {
			t.Fatalf("%v came back as %v", sig, got)
		}
		if got := must(dt.SignatureOf(1, s.spell())); got != sig {
			t.Fatalf("%v spelled out is %v", sig, got)
		}
	})
}

func TestWalksVisitEveryElement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		var packed, inPlace []dt.Basic
		for pos := 0; pos < s.buf.Size(); {
			basic, size := s.buf.RunAt(pos)
			packed, pos = append(packed, slices.Repeat([]dt.Basic{basic}, size/basic.Size())...), pos+size
		}
		var data []byte
		for c := s.buf.Cursor(); c.Remaining() > 0; {
			basic, run := c.NextElements(c.Remaining())
			inPlace, data = append(inPlace, slices.Repeat([]dt.Basic{basic}, len(run)/basic.Size())...), append(data, run...)
		}
		if want := s.signature(); !slices.Equal(packed, want) || !slices.Equal(inPlace, want) || !bytes.Equal(data, s.pack(s.mem)) {
			t.Fatalf("%v: RunAt saw %v and NextElements %v, want %v", s.buf.Type(), packed, inPlace, want)
		}
		if _, ok := s.buf.Basic(); len(packed) > 0 && ok != (len(slices.Compact(packed)) == 1) {
			t.Fatalf("%v: Basic says %v", s.buf.Type(), ok)
		}
	})
}
