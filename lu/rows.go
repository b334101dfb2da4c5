package lu

// row returns a part's piece of a local row or, if that is elsewhere, of a
// staging row. It returns nil if both are.
func (x *exchange) row(l *lane, local, staged int) []float64 {
	switch {
	case local != elsewhere:
		return x.s.a.From(local, l.part.first)[:l.part.size]
	case staged != elsewhere:
		return l.rows(staged, staged+1)
	}
	return nil
}

// dealt returns how many of n tiles a thread owns when they go round the team.
func (s *Solver) dealt(n, owner int) int { return ceilDiv(max(n-owner, 0), s.Threads()) }

// stageTiles copies the rows that other ranks need to a lane's staging area.
// A tile is one move.
type stageTiles struct {
	x    *exchange
	lane *lane
}

func (t *stageTiles) run(l *lane) {
	t.lane = l
	t.x.s.team.Share(t)
}

// Owned and Do implement team.Tiles.
func (t *stageTiles) Owned(owner int) int { return t.x.s.dealt(len(t.x.moves), owner) }

func (t *stageTiles) Do(_, owner, i int) {
	x, l := t.x, t.lane
	m := x.moves[owner+i*x.s.Threads()]
	copy(x.row(l, elsewhere, m.staged), x.row(l, m.source, elsewhere))
	copy(x.row(l, elsewhere, m.stagedFiller), x.row(l, m.filler, elsewhere))
}

// solveTiles exchanges a part's rows, packs them and solves for U, in one pass.
// A tile is a block of columns, which stays in a core's L2 cache throughout.
type solveTiles struct {
	x     *exchange
	lane  *lane
	width int
}

func (t *solveTiles) run(l *lane) {
	s := t.x.s
	kn, cols := s.kernels[0], l.part.size
	blocks := roundUp(ceilDiv(cols, kn.BlockCols(t.x.panel.Width)), s.Threads())
	t.lane, t.width = l, kn.PackedCols(ceilDiv(cols, blocks))
	s.team.Share(t)
}

// Owned and Do implement team.Tiles.
func (t *solveTiles) Owned(owner int) int {
	return t.x.s.dealt(ceilDiv(t.lane.part.size, t.width), owner)
}

func (t *solveTiles) Do(thread, owner, i int) {
	x, s := t.x, t.x.s
	kn, p := s.kernels[thread], x.panel
	first := (owner + i*s.Threads()) * t.width
	cols := span{first, min(t.width, t.lane.part.size-first)}
	// ends returns the block's piece of a row of U and, if that leaves a hole
	// on this rank, of the row that fills it.
	ends := func(m move) (source, filler []float64) {
		if filler = x.row(t.lane, m.filler, m.stagedFiller); filler != nil && m.source != elsewhere {
			return cols.of(x.row(t.lane, m.source, m.staged)), cols.of(filler)
		}
		return cols.of(x.row(t.lane, m.source, m.staged)), nil
	}

	// The rows lie far apart, where no hardware prefetcher looks.
	ahead := func(i int) int { return min(i+2, p.Width-1) }

	u := kn.PackedB(s.u[first*p.Width:], p.Width)
	for i, m := range x.moves {
		source, filler := ends(x.moves[ahead(i)])
		kn.Prefetch(source)
		kn.Prefetch(filler)

		source, filler = ends(m)
		kn.PackRow(u, i, source)
		copy(source, filler)
	}
	kn.SolveLower(p.Width, kn.PackedCols(cols.size), p.L1.Data, p.L1.Stride, u)
	if rows := s.a.Rows; rows.Proc == x.root {
		top := rows.Count(p.First)
		for i := range p.Width {
			kn.Prefetch(cols.of(x.row(t.lane, top+ahead(i), elsewhere)))
			kn.UnpackRow(cols.of(x.row(t.lane, top+i, elsewhere)), u, i)
		}
	}
}
