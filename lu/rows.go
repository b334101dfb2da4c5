package lu

import "github.com/gohpl/gohpl/internal/kernel"

// A rowJob is something to do with the pivot rows of a part.
type rowJob uint8

const (
	// stageRows copies the rows that other ranks need to the staging area.
	stageRows rowJob = iota
	// solveRows exchanges the rows, and packs and solves U, in one pass.
	solveRows
)

// A rowPass shares a rowJob among the threads, in blocks of columns that stay
// in a core's L2 cache from the exchange through the triangular solve.
type rowPass struct {
	x *exchange

	job           rowJob
	lane          *lane
	width, blocks int
}

func (r *rowPass) run(job rowJob, l *lane) {
	s := r.x.s
	kn, cols := s.kernels[0], l.part.size
	blocks := roundUp(ceilDiv(cols, kn.BlockCols(r.x.panel.Width)), s.Threads())
	r.job, r.lane, r.width = job, l, kn.PackedCols(ceilDiv(cols, blocks))
	r.blocks = ceilDiv(cols, r.width)
	s.team.Share(r)
}

// Owned and Do implement team.Tiles.
func (r *rowPass) Owned(owner int) int { return ceilDiv(max(r.blocks-owner, 0), r.x.s.Threads()) }

func (r *rowPass) Do(thread, owner, i int) {
	s := r.x.s
	first := (owner + i*s.Threads()) * r.width
	b := rowBlock{r.x, s.kernels[thread], r.lane, first, min(r.width, r.lane.part.size-first)}
	if r.job == stageRows {
		b.stage()
	} else {
		b.solve()
	}
}

// A rowBlock is some columns of a part.
type rowBlock struct {
	*exchange
	kernel      *kernel.Kernel
	lane        *lane
	first, cols int
}

// row returns the block's piece of a local row or, if that is elsewhere, of a
// staging row. It returns nil if both are.
func (b *rowBlock) row(local, staged int) []float64 {
	switch {
	case local != elsewhere:
		return b.s.a.From(local, b.lane.part.first+b.first)[:b.cols]
	case staged != elsewhere:
		return b.lane.rows(staged, staged+1)[b.first:][:b.cols]
	}
	return nil
}

// prefetch fetches the local rows of a move a little after the i-th. They lie
// far apart, where no hardware prefetcher looks.
func (b *rowBlock) prefetch(i int) {
	const distance = 2
	if i+distance < len(b.moves) {
		m := b.moves[i+distance]
		b.kernel.Prefetch(b.row(m.source, elsewhere))
		b.kernel.Prefetch(b.row(m.filler, elsewhere))
	}
}

func (b *rowBlock) stage() {
	for i, m := range b.moves {
		b.prefetch(i)
		copy(b.row(elsewhere, m.staged), b.row(m.source, elsewhere))
		copy(b.row(elsewhere, m.stagedFiller), b.row(m.filler, elsewhere))
	}
}

func (b *rowBlock) solve() {
	kn, p := b.kernel, b.panel
	u := kn.PackedB(b.s.u[b.first*p.Width:], p.Width)
	for i, m := range b.moves {
		b.prefetch(i)
		source := b.row(m.source, m.staged)
		kn.PackRow(u, i, source)
		if m.source != elsewhere {
			copy(source, b.row(m.filler, m.stagedFiller))
		}
	}
	kn.SolveLower(p.Width, kn.PackedCols(b.cols), p.L1.Data, p.L1.Stride, u)
	if rows := b.s.a.Rows; rows.Proc == b.root {
		top := rows.Count(p.First)
		for i := range p.Width {
			kn.UnpackRow(b.row(top+i, elsewhere), u, i)
		}
	}
}
