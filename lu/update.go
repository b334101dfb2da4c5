package lu

import (
	"context"
	"sync/atomic"

	"github.com/gohpl/gohpl/panel"
)

// update applies a panel to the global columns from first up to end:
//
//	[A12; A22] = P·[A12; A22];  U = L1⁻¹·A12;  A22 −= L2·U
//
// It cuts the columns into parts, and the next part's rows travel meanwhile.
func (s *Solver) update(ctx context.Context, p *panel.Panel, first, end int) error {
	first, end = s.a.Cols.Count(first), s.a.Cols.Count(end)
	if first == end {
		return nil
	}
	x, width := &s.exchange, partCols(end-first, s.grid.P)
	partAt := func(col int) span { return span{col, min(width, end-col)} }
	s.clock.enter(&s.progress.Phases.Exchange)
	x.plan(p, end-first)
	if err := x.start(ctx, 0, partAt(first)); err != nil {
		return err
	}
	for i, col := 0, first; col < end; i, col = i+1, col+width {
		if col+width < end {
			if err := x.start(ctx, i+1, partAt(col+width)); err != nil {
				return err
			}
		}
		if err := x.complete(ctx, i); err != nil {
			return err
		}
		if err := s.tiles.multiply(ctx, p, partAt(col)); err != nil {
			return err
		}
	}
	s.hashUpdated(p, span{first, end - first})
	return nil
}

// stripeRows returns the height of the stripes in which threads own the matrix.
// Stripes go round the threads, so each keeps its share as the matrix shrinks.
// They are tall enough to fill huge pages, but a thread has many.
func stripeRows(rows, threads int) int {
	const perThread, lowest, tallest = 20, 24, 480
	if threads == 1 {
		return tallest
	}
	return min(max(rows/threads/perThread/lowest, 1)*lowest, tallest)
}

// updateTiles is the product A22 −= L2·U for one part. A tile is one stripe of
// rows by one block of U's columns. A thread takes all its stripes under one
// block before the next block, so the block stays in its L2 cache.
type updateTiles struct {
	s *Solver

	ctx         context.Context
	panel       *panel.Panel
	part        span
	top         int // the local row where A22 starts
	blocks      int
	firstStripe int // the stripe that holds row top
	endStripe   int
	failed      atomic.Bool
	err         error // thread 0's
}

func (t *updateTiles) multiply(ctx context.Context, p *panel.Panel, pt span) error {
	s := t.s
	if p.Rows == 0 {
		return nil
	}
	s.clock.enter(&s.progress.Phases.Update)
	t.ctx, t.panel, t.part = ctx, p, pt
	t.top = s.a.Local.Rows - p.Rows
	t.firstStripe, t.endStripe = t.top/s.stripe, ceilDiv(s.a.Local.Rows, s.stripe)
	t.blocks = ceilDiv(pt.size, s.kernels[0].BlockCols(p.Width))
	s.team.Share(t)
	s.progress.UpdateFlops += 2 * float64(p.Rows) * float64(pt.size) * float64(p.Width)
	return t.err
}

// stripes returns a thread's first stripe in A22, and how many it has there.
func (t *updateTiles) stripes(owner int) (first, count int) {
	threads := t.s.Threads()
	first = t.firstStripe + (owner+threads-t.firstStripe%threads)%threads
	return first, ceilDiv(max(t.endStripe-first, 0), threads)
}

// Owned and Do implement team.Tiles.
func (t *updateTiles) Owned(owner int) int {
	_, count := t.stripes(owner)
	return count * t.blocks
}

func (t *updateTiles) Do(thread, owner, i int) {
	if t.failed.Load() {
		return
	}
	s, p, kn := t.s, t.panel, t.s.kernels[thread]
	first, count := t.stripes(owner)
	stripeOf := func(i int) int { return first + i%count*s.Threads() }
	stripe, block := stripeOf(i), i/count

	// Edges fall on whole micro-panels, and blocks are of nearly equal width.
	rowEdge := func(stripe int) int { return min(kn.PackedRows(max(stripe*s.stripe-t.top, 0)), p.Rows) }
	colEdge := func(block int) int { return min(kn.PackedCols(t.part.size*block/t.blocks), t.part.size) }
	row, col := rowEdge(stripe), colEdge(block)
	if m := rowEdge(stripe+1) - row; m > 0 {
		kn.Update(m, colEdge(block+1)-col, p.Width, p.L2[row*p.Width:], s.u[col*p.Width:],
			s.a.From(t.top+row, t.part.first+col), s.a.Local.Stride, p.L2[rowEdge(stripeOf(i+1))*p.Width:])
	}
	if thread == 0 {
		if t.err = s.poll(t.ctx); t.err != nil {
			t.failed.Store(true)
		}
	}
}

// poll keeps the messages moving while the rank computes. Nothing else does:
// Go's scheduler looks at the network too seldom when every thread is busy.
func (s *Solver) poll(ctx context.Context) error {
	if s.grid.All.Size() > 1 {
		defer s.clock.enter(s.clock.enter(&s.progress.Phases.Broadcast))
		if _, err := s.advance(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// advance moves every relay on, and reports whether one still owes a send.
func (s *Solver) advance() (owing bool, err error) {
	owing, err = s.panels.Advance()
	for i := 0; i < len(s.exchange.lanes) && err == nil; i++ {
		r := s.exchange.lanes[i].relay
		err = r.Advance()
		owing = owing || r.Owing()
	}
	return owing, err
}
