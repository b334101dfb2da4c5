package comm

import "math/bits"

// A butterfly is the fixed tree of associative operations. Ranks 0 and 1, 2 and
// 3, and so on are combined first, as many pairs as leaves a power of two of
// seats. Then neighboring seats are combined, then neighboring pairs of seats,
// and so on. For six ranks that is ((0·1)·(2·3))·(4·5). Every algorithm in this
// file brackets in this one way, so all give the same bits.
type butterfly struct {
	seats, pairs int
	root         int // a rank, or toAll
}

func (b butterfly) seatOf(rank int) int { return max(rank/2, rank-b.pairs) }

// rankAt returns the rank that holds a seat: of a pair the root, or the first.
func (b butterfly) rankAt(seat int) int {
	switch {
	case seat >= b.pairs:
		return seat + b.pairs
	case b.root == 2*seat+1:
		return b.root
	}
	return 2 * seat
}

// keeps reports whether a seat is on the root's side in the step of a distance.
func (b butterfly) keeps(seat, distance int) bool {
	return b.root == toAll || (seat^b.seatOf(b.root))&distance == 0
}

// reduceTree reduces along the butterfly.
func (r *reduction) reduceTree(root int) {
	b := butterfly{seats: 1 << (bits.Len(uint(r.Size())) - 1), root: root}
	b.pairs = r.Size() - b.seats
	seat, mate := b.seatOf(r.rank), r.rank^1
	paired := seat < b.pairs

	if b.rankAt(seat) != r.rank {
		if r.send(raw(r.acc), mate); root == toAll {
			r.recv(raw(r.acc), mate)
		}
		return
	}
	if paired {
		r.recv(raw(r.spare), mate)
		r.combine(0, len(r.acc), mate < r.rank)
	}
	if len(r.acc) < longReduction {
		r.doubling(b, seat)
	} else {
		r.halving(b, seat, 1, 0, len(r.acc))
	}
	if paired && root == toAll {
		r.send(raw(r.acc), mate)
	}
}

// doubling exchanges whole operands: (α + nβ) log p.
func (r *reduction) doubling(b butterfly, seat int) {
	for distance := 1; distance < b.seats; distance *= 2 {
		other := b.rankAt(seat ^ distance)
		switch {
		case b.root == toAll:
			r.exchange(raw(r.acc), other, raw(r.spare), other)
		case b.keeps(seat, distance):
			r.recv(raw(r.spare), other)
		default:
			r.send(raw(r.acc), other)
			return
		}
		r.combine(0, len(r.acc), other < r.rank)
	}
}

// halving is Rabenseifner's algorithm on bytes [lo, hi). Two seats each reduce
// one half, and put the halves together afterwards: 2α log p + 2nβ. It reports
// whether this seat has the result for the range.
func (r *reduction) halving(b butterfly, seat, distance, lo, hi int) bool {
	if distance == b.seats {
		return true
	}
	other := b.rankAt(seat ^ distance)
	mid := r.op.boundary(r.like, (lo+hi)/2)
	myLo, myHi, theirLo, theirHi := lo, mid, mid, hi
	if other < r.rank {
		myLo, myHi, theirLo, theirHi = mid, hi, lo, mid
	}
	r.exchange(raw(r.acc[theirLo:theirHi]), other, raw(r.spare[myLo:myHi]), other)
	r.combine(myLo, myHi, other < r.rank)
	if !r.halving(b, seat, 2*distance, myLo, myHi) {
		return false
	}

	mine, theirs := raw(r.acc[myLo:myHi]), raw(r.acc[theirLo:theirHi])
	switch {
	case b.root == toAll:
		r.exchange(mine, other, theirs, other)
	case b.keeps(seat, distance):
		r.recv(theirs, other)
	default:
		r.send(mine, other)
		return false
	}
	return true
}
