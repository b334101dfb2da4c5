package datatype

import (
	"hash/maphash"
	"sync/atomic"
	"unsafe"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Cache keeps the types most recently built through it. Its methods are the
// package's constructors. They look up their arguments by value, so a caller
// who rebuilds an equal element type, in whatever way, gets the same composite
// back. A hit builds and allocates nothing.
//
// A Cache is safe for concurrent use. An evicted type stays valid for whoever
// holds it. A nil or zero Cache keeps nothing, and builds every type afresh.
type Cache struct {
	types        *lru.Cache[cacheKey, Type]
	hits, misses atomic.Uint64
}

// CacheStats counts a cache's use.
type CacheStats struct {
	Hits, Misses uint64
	Len          int // types held now
}

// NewCache returns a cache that holds up to capacity types, and so none if
// capacity < 1.
func NewCache(capacity int) *Cache {
	types, err := lru.New[cacheKey, Type](capacity)
	if err != nil { // the capacity is not positive
		return &Cache{}
	}
	return &Cache{types: types}
}

// Stats returns the counts so far.
func (c *Cache) Stats() CacheStats {
	if c == nil {
		return CacheStats{}
	}
	stats := CacheStats{Hits: c.hits.Load(), Misses: c.misses.Load()}
	if c.types != nil {
		stats.Len = c.types.Len()
	}
	return stats
}

// Contiguous is the cached [Contiguous].
func (c *Cache) Contiguous(count int, elem Type) (Type, error) {
	return c.HVector(1, count, 0, elem)
}

// Vector is the cached [Vector].
func (c *Cache) Vector(count, blockLen, stride int, elem Type) (Type, error) {
	key := keyOf("vector", elem, count, blockLen, stride)
	return c.get(key, func() (Type, error) { return Vector(count, blockLen, stride, elem) })
}

// HVector is the cached [HVector].
func (c *Cache) HVector(count, blockLen, byteStride int, elem Type) (Type, error) {
	key := keyOf("hvector", elem, count, blockLen, byteStride)
	return c.get(key, func() (Type, error) { return HVector(count, blockLen, byteStride, elem) })
}

// Indexed is the cached [Indexed].
func (c *Cache) Indexed(blockLens, displs []int, elem Type) (Type, error) {
	key := extend(extend(keyOf("indexed", elem), blockLens), displs)
	return c.get(key, func() (Type, error) { return Indexed(blockLens, displs, elem) })
}

// IndexedBlock is the cached [IndexedBlock].
func (c *Cache) IndexedBlock(blockLen int, displs []int, elem Type) (Type, error) {
	key := extend(keyOf("indexed block", elem, blockLen), displs)
	return c.get(key, func() (Type, error) { return IndexedBlock(blockLen, displs, elem) })
}

// Struct is the cached [Struct].
func (c *Cache) Struct(fields ...Field) (Type, error) {
	key := cacheKey{constructor: "struct"}
	for _, f := range fields {
		key = extend(extend(key, []int{f.Offset, f.Count}), []identity{identityOf(f.Type)})
	}
	return c.get(key, func() (Type, error) { return Struct(fields...) })
}

// Resized is the cached [Resized].
func (c *Cache) Resized(lower, extent int, elem Type) (Type, error) {
	key := keyOf("resized", elem, lower, extent)
	return c.get(key, func() (Type, error) { return Resized(lower, extent, elem) })
}

// Subarray is the cached [Subarray].
func (c *Cache) Subarray(dims []Range, order Order, elem Type) (Type, error) {
	key := extend(keyOf("subarray", elem, int(order)), dims)
	return c.get(key, func() (Type, error) { return Subarray(dims, order, elem) })
}

// Darray is the cached [Darray].
func (c *Cache) Darray(dims []Distribution, order Order, elem Type) (Type, error) {
	key := extend(keyOf("darray", elem, int(order)), dims)
	return c.get(key, func() (Type, error) { return Darray(dims, order, elem) })
}

// ParseType is the cached [ParseType].
func (c *Cache) ParseType(data []byte) (Type, error) {
	key := extend(cacheKey{constructor: "parse"}, data)
	return c.get(key, func() (Type, error) { return ParseType(data) })
}

// get returns the type under key, and builds it if need be. Callers that miss
// at once all get the type of the first to finish.
func (c *Cache) get(key cacheKey, build func() (Type, error)) (Type, error) {
	if c == nil {
		return build()
	}
	if c.types != nil {
		if t, ok := c.types.Get(key); ok {
			c.hits.Add(1)
			return t, nil
		}
	}
	c.misses.Add(1)
	t, err := build()
	if err != nil || c.types == nil {
		return t, err
	}
	if first, found, _ := c.types.PeekOrAdd(key, t); found {
		return first, nil
	}
	return t, nil
}

// cacheKey names a constructor's call. Its size does not grow with the
// arguments, of which it keeps a 128-bit hash.
type cacheKey struct {
	constructor string
	arguments   [2]uint64
}

var keySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func keyOf(constructor string, elem Type, args ...int) cacheKey {
	return extend(extend(cacheKey{constructor: constructor}, args), []identity{identityOf(elem)})
}

// extend returns the key with a list of arguments added. The types in T's
// constraint have neither pointers nor padding, so their bytes are their value.
func extend[T byte | int | Range | Distribution | identity](key cacheKey, list []T) cacheKey {
	for i, seed := range keySeeds {
		link := []uint64{key.arguments[i], uint64(len(list)), maphash.Bytes(seed, bytesOf(list))}
		key.arguments[i] = maphash.Bytes(seed, bytesOf(link))
	}
	return key
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}
