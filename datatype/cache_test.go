package datatype_test

import (
	"runtime"
	"sync"
	"testing"

	dt "github.com/gohpl/gohpl/datatype"
)

// scattered returns n ascending displacements with no regular spacing.
func scattered(n int) []int {
	displs := make([]int, n)
	for i, jitter := range pattern(n, 7) {
		displs[i] = 8*i + int(jitter%7)
	}
	return displs
}

func TestCacheIsKeyedByValue(t *testing.T) {
	cache, displs := dt.NewCache(8), scattered(5000)
	first := must(cache.IndexedBlock(1, displs, must(dt.Vector(2, 1, 3, dt.Float64))))
	for range 100 {
		unit := must(dt.Indexed([]int{1, 1}, []int{0, 3}, dt.Float64))
		if must(cache.IndexedBlock(1, scattered(5000), unit)) != first {
			t.Fatal("an equal unit gave another composite")
		}
	}
	if got, want := cache.Stats(), (dt.CacheStats{Hits: 100, Misses: 1, Len: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// Each call differs from the others in one argument, so a key that leaves one
// out returns a wrong type.
func TestCacheTellsCallsApart(t *testing.T) {
	build := func(c *dt.Cache) []dt.Type {
		var types []dt.Type
		elems := []dt.Type{dt.Int64, dt.Float64, must(dt.Resized(0, 16, dt.Int64)), must(dt.Resized(8, 16, dt.Int64))}
		for i := range 8 * len(elems) {
			x, y, z, elem := 2+i&1, 2+i>>1&1, 4+i>>2&1, elems[i>>3]
			types = append(types,
				must(c.Contiguous(x, elem)),
				must(c.Vector(x, y, z, elem)),
				must(c.HVector(x, y, z, elem)),
				must(c.Indexed([]int{x, y}, []int{0, z}, elem)),
				must(c.IndexedBlock(x, []int{y, z}, elem)),
				must(c.Struct(dt.Field{Offset: x, Count: y, Type: elem}, dt.Field{Offset: 99, Count: z, Type: dt.Byte})),
				must(c.Resized(x, y, elem)),
				must(c.Subarray([]dt.Range{{Size: z, Start: 1, Len: y}, {Size: 3, Len: 1}}, dt.Order(x&1), elem)),
				must(c.Darray([]dt.Distribution{{Size: z, Block: 1, Procs: y}, {Size: 3, Procs: 2}}, dt.Order(x&1), elem)),
				must(c.ParseType(must(dt.AppendType(nil, elem)))),
			)
		}
		return types
	}
	cache := dt.NewCache(1000)
	fresh, cold, warm := build(nil), build(cache), build(cache)
	for i, want := range fresh {
		if dt.Compare(cold[i], want) != dt.SameLayout || warm[i] != cold[i] {
			t.Errorf("call %d gave %v and then %v, want %v", i, cold[i], warm[i], want)
		}
	}
}

func TestCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	cache := dt.NewCache(2)
	get := func(stride int) dt.Type { return must(cache.Vector(2, 1, stride, dt.Byte)) }
	kept, evicted := get(2), get(3)
	get(2)
	get(4)
	if get(2) != kept || get(3) == evicted {
		t.Error("the wrong type was evicted")
	}
	var got [2]byte
	if _, err := dt.Copy(dt.Slice(got[:]), must(dt.View([]byte{1, 2, 3, 4}, 1, evicted))); err != nil || got != [2]byte{1, 4} {
		t.Errorf("the evicted type selects %v, %v", got, err)
	}
}

func TestCacheLetsEvictedTypesGo(t *testing.T) {
	cache, displs := dt.NewCache(4), scattered(2000)
	heapAfter := func(from, to int) uint64 {
		for i := from; i < to; i++ {
			must(cache.IndexedBlock(1, displs, must(dt.Contiguous(i, dt.Byte))))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	// Kept, the later types would take 8 MB.
	if before, after := heapAfter(1, 10), heapAfter(10, 210); after > before+1<<20 || cache.Stats().Len != 4 {
		t.Errorf("the heap grew from %d to %d bytes, with %+v", before, after, cache.Stats())
	}
}

func TestCacheIsSafeForConcurrentUse(t *testing.T) {
	cache, displs := dt.NewCache(4), scattered(500)
	results := make([]dt.Type, 8)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			results[i] = must(cache.IndexedBlock(1, displs, dt.Int32))
			must(dt.AppendType(nil, results[i]))
			if err := must(dt.View(make([]int32, 8*len(displs)), 1, results[i])).Writable(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for _, got := range results {
		if got != results[0] {
			t.Error("concurrent callers got different objects")
		}
	}
	if s := cache.Stats(); s.Hits+s.Misses != 8 || s.Len != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestCacheKeepsNoErrorsAndNothingWithoutRoom(t *testing.T) {
	cache, none := dt.NewCache(1), dt.NewCache(0)
	if _, err := cache.Contiguous(1, nil); err == nil || cache.Stats().Len != 0 {
		t.Errorf("a nil element: %v, %+v", err, cache.Stats())
	}
	must(none.Contiguous(2, dt.Byte))
	must(none.Contiguous(2, dt.Byte))
	if got := none.Stats(); got != (dt.CacheStats{Misses: 2}) {
		t.Errorf("with no capacity: %+v", got)
	}
}
