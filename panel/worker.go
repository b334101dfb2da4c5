package panel

import (
	"math"
	"slices"

	"github.com/gohpl/gohpl/internal/kernel"
)

// A worker is one thread's own state.
type worker struct {
	*kernel.Kernel
	spare []float64 // one slab
	best  candidate
	among []float64 // the entries that hold best; until locate, best.row is the first one's
	_     [128]byte // keeps the next worker off this one's cache lines
}

// A candidate is the best pivot seen. Rows count from the panel's first local row.
type candidate struct {
	magnitude float64 // negative if there is none
	row       int
}

// beats is MAXLOC's order: the larger magnitude, or else the lower row.
func (c candidate) beats(other candidate) bool {
	return c.magnitude > other.magnitude || c.magnitude == other.magnitude && c.row < other.row
}

// eliminate multiplies by the divisor's reciprocal, unless that has overflowed.
func (wk *worker) eliminate(n int, a []float64, st *step, u []float64) float64 {
	if !math.IsInf(st.inverse, 0) {
		return wk.Eliminate(n, a, slabRows, st.inverse, u)
	}
	for i := range a[:n] {
		a[i] /= st.divisor
	}
	return wk.Eliminate(n, a, slabRows, 1, u)
}

// offer proposes the entries of x, whose first is in the given row, as pivots.
// A NaN counts as zero, so there is always a winner.
func (wk *worker) offer(largest float64, x []float64, row int) {
	if c := (candidate{largest, row}); c.beats(wk.best) {
		wk.best, wk.among = c, x
	}
}

// locate finds the best candidate's own row.
func (wk *worker) locate() {
	if largest := wk.best.magnitude; largest > 0 {
		wk.best.row += slices.IndexFunc(wk.among, func(v float64) bool { return math.Abs(v) == largest })
	}
}
