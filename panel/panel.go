package panel

import "gonum.org/v1/gonum/blas/blas64"

// A Panel is one rank's view of a factored panel. It points into the arena,
// and is valid until the Pipeline starts the panel that takes its place.
type Panel struct {
	First, Width int // its first global row and column, and its column count
	// L1 is the factored diagonal block: L1 below the diagonal, U1 on and above.
	L1 blas64.General
	// L2 holds this process row's Rows rows below the diagonal block, in the
	// kernel's packed format. That format is opaque, and may change.
	L2   []float64
	Rows int

	// pivots holds Width global row numbers, then the mark. A float64 holds
	// any row number exactly, and keeps the arena of one type.
	pivots []float64
}

// Pivot returns the global row that was exchanged with row First+i.
func (p *Panel) Pivot(i int) int { return int(p.pivots[i]) }

// Marked reports whether any rank that factored the panel marked it.
func (p *Panel) Marked() bool { return p.pivots[p.Width] != 0 }
