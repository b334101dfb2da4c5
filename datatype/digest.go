package datatype

import "math/bits"

// Types are compared through polynomial hashes of their spelled-out element
// lists. Such a hash depends on the list alone, yet the hash of a joined,
// shifted or repeated list follows from the hashes of its pieces, so no list
// is ever spelled out. Two different lists of n elements agree at no more
// than n of the 2⁶¹ points where the polynomials might be evaluated, and two
// points are used.

const prime = 1<<61 - 1

// residue holds one value modulo prime for each of the two points.
type residue [2]uint64

var (
	one = residue{1, 1}
	// radix holds the points. Changing it changes every Hash and Signature.
	radix = residue{0x03f6a8885a308d31, 0x1b7e151628aed2a6}
)

func residueOf(v int) residue {
	r := int64(v) % prime
	if r < 0 {
		r += prime
	}
	return residue{uint64(r), uint64(r)}
}

func (a residue) add(b residue) residue { return residue{reduce(a[0] + b[0]), reduce(a[1] + b[1])} }
func (a residue) mul(b residue) residue { return residue{mulMod(a[0], b[0]), mulMod(a[1], b[1])} }

// reduce returns v modulo prime, for v below twice that.
func reduce(v uint64) uint64 { return min(v, v-prime) }

func mulMod(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return reduce((hi<<3 | lo>>61) + lo&prime)
}

// sequence summarizes a list of n basic types b₀, b₁, ….
type sequence struct {
	power residue // radixⁿ
	hash  residue // Σ bᵢ·radixⁱ
	head  head
}

var emptySequence = sequence{power: one}

// then returns the summary of s followed by t.
func (s sequence) then(t sequence) sequence {
	return sequence{s.power.mul(t.power), s.hash.add(s.power.mul(t.hash)), s.head.then(t.head)}
}

// times returns the summary of count copies of s, by doubling.
func (s sequence) times(count int) sequence {
	if count == 0 {
		return emptySequence
	}
	all := s
	for bit := bits.Len(uint(count)) - 2; bit >= 0; bit-- {
		all = all.then(all)
		if count>>bit&1 != 0 {
			all = all.then(s)
		}
	}
	return all
}

// placement summarizes a list of n displacements d₀, d₁, ….
type placement struct {
	power residue // radixⁿ
	ones  residue // Σ radixⁱ, which a shift by one byte adds to hash
	hash  residue // Σ dᵢ·radixⁱ
}

// then returns the summary of p followed by q, with q shifted by offset.
func (p placement) then(q placement, offset int) placement {
	shifted := q.hash.add(q.ones.mul(residueOf(offset)))
	return placement{p.power.mul(q.power), p.ones.add(p.power.mul(q.ones)), p.hash.add(p.power.mul(shifted))}
}

// times returns the summary of count ≥ 1 copies of p, stride bytes apart.
func (p placement) times(count, stride int) placement {
	all := p
	for bit := bits.Len(uint(count)) - 2; bit >= 0; bit-- {
		copies := count >> (bit + 1)
		all = all.then(all, copies*stride)
		if count>>bit&1 != 0 {
			all = all.then(p, 2*copies*stride)
		}
	}
	return all
}
