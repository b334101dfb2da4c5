package panel

import (
	"math"
	"slices"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/internal/kernel"
)

// slabRows is the height of a slab. It is a multiple of every kernel's Rows and
// Cols and an odd number of cache lines, and at NB=256 a slab fits in an L2
// cache of 512 KiB.
const slabRows = 168

// A workspace holds a rank's rows of the panel that is being factored, in
// slabs: blocks of slabRows rows, each stored column by column. Transposed like
// this, a slab is an operand that the kernel takes as it is, and a column's
// entries are contiguous for the pivot search.
//
// A slab has the size of its rows in packed form. So the rows below the
// diagonal block are factored in L2's own memory, and packed in place.
//
// Tall steps are queued, and run when the next pivot search needs them. That
// makes one pass over the slabs, and one meeting of the threads, per column.
type workspace struct {
	threads  Threads
	workers  []worker
	head     []float64 // the slabs of the diagonal block
	slabSize int
	pass     func(thread int)     // runSteps, bound once
	merge    func(into, from int) // mergeCandidates, bound once

	panel              *Panel
	l2                 []float64
	matrix             *grid.Matrix
	firstRow, firstCol int // the panel's local position in matrix
	headRows           int // rows of the diagonal block that are here: all or none
	dead               int // those of them that have been pivots
	slabs, active      int
	steps              []step
}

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

type action uint8

const (
	actLoad action = iota
	actUpdate
	actDivide
	actSearch
	actPack
)

// A step is one thing to do to every slab.
type step struct {
	action   action
	cols, by span
	ahead    span // the columns of the next slab to prefetch
	divisor  float64
}

// A slab is the view of one block of rows.
type slab struct {
	data        []float64
	first, rows int
}

func (s slab) column(j int) []float64 { return s.data[j*slabRows:] }

func (w *workspace) init(name kernel.Name, l layout, memory []float64, threads Threads) error {
	*w = workspace{threads: threads, workers: make([]worker, threads.Count()), head: memory[:l.head], slabSize: l.slab}
	w.pass, w.merge = w.runSteps, w.mergeCandidates
	w.steps = make([]step, 0, 64)
	for i := range w.workers {
		kn, err := kernel.New(name)
		if err != nil {
			return err
		}
		w.workers[i] = worker{Kernel: kn, spare: memory[l.head+i*l.slab:][:l.slab]}
	}
	w.touch(memory[l.head:][:len(w.workers)*l.slab])
	w.touch(w.head)
	return nil
}

// touch clears slabs, each on the thread that will work on it, which puts its
// pages on that thread's NUMA node.
func (w *workspace) touch(slabs []float64) {
	w.threads.Run(len(w.workers), func(thread int) {
		for at := thread * w.slabSize; at < len(slabs); at += len(w.workers) * w.slabSize {
			clear(slabs[at:min(at+w.slabSize, len(slabs))])
		}
	}, nil)
}

func (w *workspace) shape() kernel.Shape { return w.workers[0].Shape }

// l1 returns L1's storage from entry (i, j) on.
func (w *workspace) l1(i, j int) []float64 { return w.panel.L1.Data[i*w.panel.L1.Stride+j:] }

// slab returns the i-th slab, counting L2's first.
func (w *workspace) slab(i int) slab {
	memory, first, end := w.l2, w.headRows, w.headRows+w.panel.Rows
	if below := ceilDiv(w.panel.Rows, slabRows); i >= below {
		memory, first, end, i = w.head, 0, w.headRows, i-below
	}
	first += i * slabRows
	size := slabRows * w.panel.Width
	return slab{memory[i*size:][:size], first, min(slabRows, end-first)}
}

// row returns the storage from a row's first entry on. Its entries are slabRows apart.
func (w *workspace) row(r int) []float64 {
	memory := w.head
	if r >= w.headRows {
		memory, r = w.l2, r-w.headRows
	}
	return memory[r/slabRows*slabRows*w.panel.Width+r%slabRows:]
}

// load starts on a panel, whose entries it will copy from a.
func (w *workspace) load(p *Panel, l2 []float64, a *grid.Matrix) {
	w.panel, w.l2, w.matrix = p, l2, a
	w.firstRow, w.firstCol = a.Rows.Count(p.First), a.Cols.Count(p.First)
	w.headRows, w.dead = a.Rows.Count(p.First+p.Width)-w.firstRow, 0
	w.slabs = ceilDiv(p.Rows, slabRows) + ceilDiv(w.headRows, slabRows)
	w.active = min(max(w.slabs/2, 1), len(w.workers)) // a lone slab does not repay waking a thread
	w.steps = append(w.steps[:0], step{action: actLoad})
}

// update queues A[:, cols] −= L[:, by] · U[by, cols].
func (w *workspace) update(cols, by span) {
	// Deeper than this, the cache lines of one tile's operands overflow L1.
	const deepest = 128
	if cols.size() == 0 {
		return
	}
	pieces := ceilDiv(by.size(), deepest)
	for i := range pieces {
		st := step{action: actUpdate, cols: cols, by: span{by.first + by.size()*i/pieces, by.first + by.size()*(i+1)/pieces}}
		if i == pieces-1 {
			st.ahead = span{by.first, cols.end}
		}
		w.steps = append(w.steps, st)
	}
}

// divide queues A[:, j] /= divisor.
func (w *workspace) divide(j int, divisor float64) {
	w.steps = append(w.steps, step{action: actDivide, cols: span{j, j + 1}, divisor: divisor})
}

// search returns this rank's candidate for the pivot of column j.
func (w *workspace) search(j int) candidate {
	w.flush(step{action: actSearch, cols: span{j, j + 1}})
	return w.workers[0].best
}

// pack ends the panel, and leaves L2 in the kernel's format.
func (w *workspace) pack() { w.flush(step{action: actPack}) }

func (w *workspace) flush(last step) {
	w.steps = append(w.steps, last)
	w.threads.Run(w.active, w.pass, w.merge)
	w.steps = w.steps[:0]
}

func (w *workspace) mergeCandidates(into, from int) {
	if other := w.workers[from].best; other.beats(w.workers[into].best) {
		w.workers[into].best = other
	}
}

func (w *workspace) runSteps(thread int) {
	wk := &w.workers[thread]
	wk.best, wk.among = candidate{magnitude: -1}, nil
	for i := thread; i < w.slabs; i += w.active {
		s, next := w.slab(i), w.slab(min(i+w.active, w.slabs-1))
		if live := max(w.dead-s.first, 0); live < s.rows {
			for n := range w.steps {
				w.runStep(wk, &w.steps[n], s, next, live)
			}
		}
	}
	wk.locate()
}

// runStep applies a step to a slab's rows from live on. Arithmetic runs on
// whole tiles: it may take in dead rows and the zeros past the end, which
// nothing reads. An update reads across columns, which no hardware prefetcher
// follows, so it fetches those of the thread's next slab.
func (w *workspace) runStep(wk *worker, st *step, s, next slab, live int) {
	width := w.panel.Width
	switch st.action {
	case actLoad:
		for j := 0; j < width && s.rows < slabRows; j++ {
			clear(s.column(j)[s.rows : ceilDiv(s.rows, kernel.TileMultiple)*kernel.TileMultiple])
		}
		wk.Transpose(s.rows, width, s.data, slabRows, w.matrix.From(w.firstRow+s.first, w.firstCol), w.matrix.Local.Stride)
	case actUpdate:
		from := live - live%wk.Cols
		wk.SubtractAhead(st.cols.size(), s.rows-from+(slabRows-s.rows)%wk.Cols, st.by.size(),
			kernel.Factor{Data: w.l1(st.by.first, st.cols.first), Row: 1, Col: w.panel.L1.Stride},
			wk.RowMajor(s.column(st.by.first)[from:], slabRows),
			wk.RowMajor(s.column(st.cols.first)[from:], slabRows),
			next.data[st.ahead.first*slabRows:st.ahead.end*slabRows])
	case actDivide:
		wk.divide(s.column(st.cols.first)[live:s.rows], st.divisor)
	case actSearch:
		wk.search(s.column(st.cols.first)[live:s.rows], s.first+live)
	case actPack:
		copy(wk.spare, s.data)
		wk.PackA(s.rows, width, s.data, wk.spare, slabRows)
	}
}

// divide multiplies by the reciprocal, unless that would overflow.
func (wk *worker) divide(x []float64, divisor float64) {
	if inverse := 1 / divisor; !math.IsInf(inverse, 0) {
		wk.Scale(x, inverse)
		return
	}
	for i := range x {
		x[i] /= divisor
	}
}

// search offers the entries of x, whose first is in the given row, as pivots.
// A NaN counts as zero, so there is always a winner.
func (wk *worker) search(x []float64, row int) {
	if c := (candidate{wk.AbsMax(x), row}); c.beats(wk.best) {
		wk.best, wk.among = c, x
	}
}

// locate finds the best candidate's own row.
func (wk *worker) locate() {
	if largest := wk.best.magnitude; largest > 0 {
		wk.best.row += slices.IndexFunc(wk.among, func(v float64) bool { return math.Abs(v) == largest })
	}
}
