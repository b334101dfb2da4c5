package datatype_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	dt "github.com/gohpl/gohpl/datatype"
)

// againstCopy reports the rate of f as a percentage of that of one plain copy
// of as many bytes. The two take turns, and the median ratio counts, so that a
// busy machine affects both alike.
func againstCopy(b *testing.B, size int, f func()) {
	dst, src := pattern(size, 1), pattern(size, 2)
	timed := func(f func()) float64 {
		f() // brings its memory back into the caches
		repeats := max(1, 4<<20/size)
		start := time.Now()
		for range repeats {
			f()
		}
		return time.Since(start).Seconds() / float64(repeats)
	}
	var shares, rates []float64
	for b.Loop() {
		plain, typed := timed(func() { copy(dst, src) }), timed(f)
		shares, rates = append(shares, 100*plain/typed), append(rates, float64(size)/typed/1e9)
	}
	slices.Sort(shares)
	slices.Sort(rates)
	b.ReportMetric(shares[len(shares)/2], "%copy")
	b.ReportMetric(rates[len(rates)/2], "GB/s")
	b.ReportMetric(0, "ns/op")
}

// eachLayout runs a benchmark on blocks of float64 that are a cache line apart,
// for data that fits in the second-level cache, in the last, and in none.
func eachLayout(b *testing.B, run func(b *testing.B, view func() dt.Buffer)) {
	for _, size := range []int{128 << 10, 4 << 20, 64 << 20} {
		for _, block := range []int{8, 64, 512, 1000, 4096, 32768} {
			b.Run(fmt.Sprintf("size=%dKiB/block=%d", size>>10, block), func(b *testing.B) {
				typ := must(dt.HVector(size/block, block/8, block+min(block, 64), dt.Float64))
				run(b, func() dt.Buffer { return must(dt.View(pattern(typ.Extent(), 3), 1, typ)) })
			})
		}
	}
}

func benchmarkStream(move func(*dt.Cursor, []byte) int) func(*testing.B, func() dt.Buffer) {
	return func(b *testing.B, view func() dt.Buffer) {
		buf := view()
		stream, c := pattern(buf.Size(), 4), new(dt.Cursor)
		againstCopy(b, buf.Size(), func() {
			*c = buf.Cursor()
			move(c, stream)
		})
	}
}

func BenchmarkPack(b *testing.B)   { eachLayout(b, benchmarkStream((*dt.Cursor).Pack)) }
func BenchmarkUnpack(b *testing.B) { eachLayout(b, benchmarkStream((*dt.Cursor).Unpack)) }

func BenchmarkCopyLayouts(b *testing.B) {
	eachLayout(b, func(b *testing.B, view func() dt.Buffer) {
		dst, src := view(), view()
		againstCopy(b, src.Size(), func() { must(dt.Copy(dst, src)) })
	})
}

// The blocks have 512 bytes and uneven gaps.
func BenchmarkPackIndexed(b *testing.B) {
	for _, size := range []int{128 << 10, 4 << 20, 64 << 20} {
		b.Run(fmt.Sprintf("size=%dKiB", size>>10), func(b *testing.B) {
			displs := scattered(size / 512)
			for i := range displs {
				displs[i] += 64 * i
			}
			typ := must(dt.IndexedBlock(64, displs, dt.Float64))
			benchmarkStream((*dt.Cursor).Pack)(b, func() dt.Buffer { return must(dt.View(pattern(8*72*len(displs), 3), 1, typ)) })
		})
	}
}

// This is the package's whole part in a short message.
func BenchmarkShortMessage(b *testing.B) {
	dst, src := make([]float64, 1), make([]float64, 1)
	for b.Loop() {
		to, from := dt.Slice(dst), dt.Slice(src)
		if err := to.Accept(from.Signature()); err != nil {
			b.Fatal(err)
		}
		must(dt.Copy(to, from))
	}
}

func BenchmarkCacheHit(b *testing.B) {
	cache, displs := dt.NewCache(1), scattered(5000)
	for b.Loop() {
		must(cache.IndexedBlock(1, displs, dt.Float64))
	}
}
