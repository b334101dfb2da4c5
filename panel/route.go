package panel

import (
	"slices"

	"github.com/gohpl/gohpl/internal/relay"
)

// whole, as a hop's End, stands for the entire panel.
const whole = -1

// hops returns the messages of rank me among q, where the root is rank 0.
func (r Route) hops(me, q int) []relay.Hop {
	half := (q + 1) / 2
	switch r {
	case Ring:
		return chains(me, q, 1)
	case RingModified:
		return chains(me, q, 1, 2)
	case TwoRing:
		return chains(me, q, 1, half)
	case TwoRingModified:
		return chains(me, q, 1, 2, half)
	case Long:
		return scatterRoll(me, q)
	}
	var first []relay.Hop
	if me <= 1 {
		first = chains(me, min(q, 2), 1)
	}
	if me == 1 {
		return first
	}
	// The others close ranks, and rank 0 is still the root.
	rest := scatterRoll(max(me-1, 0), r.pieces(q))
	for i := range rest {
		if rest[i].Peer > 0 {
			rest[i].Peer++
		}
	}
	return append(first, rest...)
}

// pieces returns how many pieces the route cuts a panel into.
func (r Route) pieces(q int) int {
	switch r {
	case Long:
		return q
	case LongModified:
		return max(q-1, 1)
	}
	return 1
}

// chains sends the whole panel from the root to each head, and on from rank to
// rank until the next head. A chain of length n takes n times the panel's
// transfer time, but each of its ranks sends only once.
func chains(me, q int, heads ...int) []relay.Hop {
	var route []relay.Hop
	for rank := 1; rank < q; rank++ {
		from := rank - 1
		if slices.Contains(heads, rank) {
			from = 0
		}
		switch me {
		case from:
			route = append(route, relay.Hop{Dir: relay.Send, Peer: rank, End: whole})
		case rank:
			route = append(route, relay.Hop{Dir: relay.Receive, Peer: from, End: whole})
		}
	}
	return route
}

// scatterRoll takes log₂q + q−1 latencies, and twice the panel's transfer time
// whatever q is. The roll leaves out what the scatter has already delivered.
func scatterRoll(me, q int) []relay.Hop {
	roll := slices.DeleteFunc(relay.Roll(nil, me, q), func(h relay.Hop) bool {
		receiver := me
		if h.Dir == relay.Send {
			receiver = h.Peer
		}
		return receiver <= h.First && h.First < relay.SubtreeEnd(receiver, q)
	})
	return append(relay.Scatter(nil, me, q), roll...)
}
