package panel

import (
	"slices"

	"github.com/gohpl/gohpl/internal/relay"
)

// whole, as a hop's End, stands for the entire panel.
const whole = -1

// maxHops bounds the length of the route's list of messages for any of q ranks.
func (r Route) maxHops(q int) int { return 3*r.pieces(q) + 2 }

// hops appends the messages of rank me among q, where the root is rank 0.
func (r Route) hops(route []relay.Hop, me, q int) []relay.Hop {
	half := (q + 1) / 2
	switch r {
	case Ring:
		return chains(route, me, q, 1)
	case RingModified:
		return chains(route, me, q, 1, 2)
	case TwoRing:
		return chains(route, me, q, 1, half)
	case TwoRingModified:
		return chains(route, me, q, 1, 2, half)
	case Long:
		return scatterRoll(route, me, q)
	}
	if me <= 1 {
		route = chains(route, me, min(q, 2), 1)
	}
	if me == 1 {
		return route
	}
	// The others close ranks, and rank 0 is still the root.
	first := len(route)
	route = scatterRoll(route, max(me-1, 0), r.pieces(q))
	for i := first; i < len(route); i++ {
		if route[i].Peer > 0 {
			route[i].Peer++
		}
	}
	return route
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
func chains(route []relay.Hop, me, q int, heads ...int) []relay.Hop {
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
func scatterRoll(route []relay.Hop, me, q int) []relay.Hop {
	route = relay.Scatter(route, me, q)
	scatter := len(route)
	route = relay.Roll(route, me, q)
	roll := slices.DeleteFunc(route[scatter:], func(h relay.Hop) bool {
		receiver := me
		if h.Dir == relay.Send {
			receiver = h.Peer
		}
		return receiver <= h.First && h.First < relay.SubtreeEnd(receiver, q)
	})
	return route[:scatter+len(roll)]
}
