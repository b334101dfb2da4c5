package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/lu"
	"github.com/gohpl/gohpl/panel"
)

// An axis is one parameter that the search varies while the others stand still.
type axis struct {
	name   string
	weight float64 // its share of the time, by how much it usually matters
	// finalists is how many of its runners-up are compared again at the real N.
	finalists int
	// values returns p with each of the values worth trying.
	values func(s *site, p linpack.Params) []linpack.Params
	// adopt gives p the value that from has, and show names that value.
	adopt func(p *linpack.Params, from linpack.Params)
	show  func(p linpack.Params) string
}

// axes are in the order of the search: each may depend on those before it.
var axes = []axis{
	{
		name: "grid", weight: 3, finalists: 1, values: (*site).grids,
		adopt: func(p *linpack.Params, from linpack.Params) { p.P, p.Q = from.P, from.Q },
		show:  func(p linpack.Params) string { return fmt.Sprintf("%dx%d", p.P, p.Q) },
	},
	listed("PMAP", 1, 0, func(p *linpack.Params) *grid.Order { return &p.PMap }, func(s *site, p linpack.Params) []grid.Order {
		return when(s.Hosts > 1 && min(p.P, p.Q) > 1, grid.RowMajor, grid.ColumnMajor)
	}),
	listed("NB", 4, 2, func(p *linpack.Params) *int { return &p.NB }, (*site).blockSizes),
	listed("DEPTH", 1.5, 0, func(p *linpack.Params) *int { return &p.Depth }, func(_ *site, p linpack.Params) []int {
		return append([]int{0, 1}, when(p.Q > 1, 2)...)
	}),
	listed("BCAST", 1.5, 0, func(p *linpack.Params) *panel.Route { return &p.Bcast }, func(_ *site, p linpack.Params) []panel.Route {
		// In a short row several routes are one and the same.
		return slices.Concat(when(p.Q > 1, panel.RingModified, panel.Long), when(p.Q > 2, panel.Ring, panel.LongModified),
			when(p.Q > 4, panel.TwoRing, panel.TwoRingModified))
	}),
	listed("SWAP", 1.5, 0, func(p *linpack.Params) *lu.Swap { return &p.Swap }, func(_ *site, p linpack.Params) []lu.Swap {
		return when(p.P > 1, lu.BinaryExchange, lu.SpreadRoll, lu.Mixed)
	}),
	listed("RFACT", 1, 0, func(p *linpack.Params) *panel.Form { return &p.RFact }, always(forms...)),
	listed("NBMIN", 1, 0, func(p *linpack.Params) *int { return &p.NBMin }, always(2, 4, 8, 16)),
	listed("PFACT", 1, 0, func(p *linpack.Params) *panel.Form { return &p.PFact }, always(forms...)),
	listed("NDIV", 1, 0, func(p *linpack.Params) *int { return &p.NDiv }, always(2, 3, 4)),
}

var forms = []panel.Form{panel.LeftLooking, panel.Crout, panel.RightLooking}

// listed returns the axis of one field of the parameters.
func listed[T ~int | ~uint8](name string, weight float64, finalists int, field func(*linpack.Params) *T, list func(*site, linpack.Params) []T) axis {
	return axis{
		name: name, weight: weight, finalists: finalists,
		values: func(s *site, p linpack.Params) (all []linpack.Params) {
			for _, value := range list(s, p) {
				*field(&p) = value
				all = append(all, p)
			}
			return all
		},
		adopt: func(p *linpack.Params, from linpack.Params) { *field(p) = *field(&from) },
		show:  func(p linpack.Params) string { return fmt.Sprintf("%d", *field(&p)) },
	}
}

func when[T any](applies bool, values ...T) []T {
	if applies {
		return values
	}
	return nil
}

func always[T any](values ...T) func(*site, linpack.Params) []T {
	return func(*site, linpack.Params) []T { return values }
}

// blockSizes returns sizes on both sides of p's, and the kernel's own.
func (s *site) blockSizes(p linpack.Params) []int {
	var sizes []int
	for _, ratio := range []float64{0.5, 0.75, 1.25, 1.6} {
		sizes = append(sizes, wholeTiles(ratio*float64(p.NB)))
	}
	if shape, _ := kernel.ShapeOf(s.kernel); shape.NB <= 2*p.NB {
		sizes = append(sizes, shape.NB)
	}
	return sizes
}

// grids returns, for each split between ranks and threads, the few shapes that
// the model likes best.
func (s *site) grids(p linpack.Params) (all []linpack.Params) {
	const fewest, overall = 2, 6
	for _, ranks := range s.splits {
		var shapes []linpack.Params
		for _, rows := range divisors(ranks) {
			p.P, p.Q = rows, ranks/rows
			shapes = append(shapes, p)
		}
		s.sortByPrediction(shapes)
		all = append(all, shapes[:min(len(shapes), max(fewest, overall/len(s.splits)))]...)
	}
	return all
}

func divisors(n int) (all []int) {
	for d := 1; d <= n; d++ {
		if n%d == 0 {
			all = append(all, d)
		}
	}
	return all
}

func (s *site) sortByPrediction(all []linpack.Params) {
	slices.SortStableFunc(all, func(a, b linpack.Params) int { return cmp.Compare(s.Predict(a).Seconds, s.Predict(b).Seconds) })
}

// challengers returns the other values of an axis, but for those to which the
// model gives no chance.
func (s *site) challengers(a axis, p linpack.Params) []linpack.Params {
	// The margin is twice what the model is expected to miss by.
	const margin, most = 1.2, 8
	all := distinct(append([]linpack.Params{p}, a.values(s, p)...))
	s.sortByPrediction(all)
	limit := margin * s.Predict(all[0]).Seconds
	all = slices.DeleteFunc(all, func(c linpack.Params) bool { return c == p || s.Predict(c).Seconds > limit })
	return all[:min(len(all), most)]
}

// distinct drops the repeats from a list, and keeps its order.
func distinct(all []linpack.Params) (kept []linpack.Params) {
	for _, p := range all {
		if !slices.Contains(kept, p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// roomToVary returns the largest N at which p and each of its challengers are
// within the limit. It is the one N at which all are compared.
func (s *site) roomToVary(p linpack.Params, l Limit) int {
	n := p.N
	for _, a := range axes {
		for _, c := range s.challengers(a, p) {
			// A challenger whose buffers crowd out the matrix is left behind instead.
			if room, _ := s.largestN(c, l); room >= p.N*9/10 {
				n = min(n, room)
			}
		}
	}
	return n
}

func withN(p linpack.Params, n int) linpack.Params {
	p.N = n
	return p
}
