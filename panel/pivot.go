package panel

import (
	"context"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/datatype"
)

// The fields of a pivot message. After them come two rows of the panel: the
// candidate's, and the one on the diagonal.
const (
	fieldMagnitude   = iota // of the candidate; negative if the rank has no rows left
	fieldRow                // its global row
	fieldHasDiagonal        // 1 if the diagonal row is filled in
	fieldMark               // 1 to mark the panel
	fields
)

// A pivoter finds each column's pivot with one Allreduce. The operation
// compares as MAXLOC does and carries both rows along, so the search, the swap
// and the broadcast of the pivot row cost log₂P latencies together.
type pivoter struct {
	column  *comm.Comm
	op      comm.Op
	message []float64
	buffer  datatype.Buffer
	watch   func(received bool, message []float64)
	mark    float64 // as in fieldMark
}

func (p *pivoter) init(column *comm.Comm, width int, watch func(bool, []float64)) error {
	*p = pivoter{column: column, message: make([]float64, fields+2*width), watch: watch}
	unit, err := datatype.Contiguous(len(p.message), datatype.Float64)
	if err != nil {
		return err
	}
	if p.buffer, err = datatype.View(p.message, 1, unit); err != nil {
		return err
	}
	p.op, err = comm.NewOp(unit, comm.Associative|comm.Commutative, combinePivots)
	return err
}

// parts splits a message into its candidate and its two rows.
func parts(message []float64) (c candidate, pivotRow, diagonalRow []float64) {
	rows := message[fields:]
	return candidate{message[fieldMagnitude], int(message[fieldRow])}, rows[:len(rows)/2], rows[len(rows)/2:]
}

func combinePivots(acc, next []float64) {
	ours, pivotRow, diagonalRow := parts(acc)
	theirs, nextPivotRow, nextDiagonalRow := parts(next)
	if theirs.beats(ours) {
		acc[fieldMagnitude], acc[fieldRow] = next[fieldMagnitude], next[fieldRow]
		copy(pivotRow, nextPivotRow)
	}
	if next[fieldHasDiagonal] != 0 {
		acc[fieldHasDiagonal] = 1
		copy(diagonalRow, nextDiagonalRow)
	}
	acc[fieldMark] = max(acc[fieldMark], next[fieldMark])
}

// pivot eliminates column j: the pivot row goes to row j of L1, the diagonal
// row takes its place, and the column is divided by the pivot.
func (p *pivoter) pivot(ctx context.Context, w *workspace, j int) error {
	best, width := w.search(j), w.panel.Width
	pivotRow := w.l1(j, 0)[:width]
	var err error
	if p.column.Size() == 1 {
		swapAlone(pivotRow, w.row(best.row), w.row(j))
		best.row, err = best.row+w.firstRow, context.Cause(ctx)
	} else {
		best, err = p.swapAcross(ctx, w, j, best)
	}
	if err != nil {
		return err
	}
	w.panel.pivots[j], w.panel.pivots[width] = float64(best.row), p.mark
	w.dead = min(j+1, w.headRows)
	if pivotRow[j] != 0 {
		w.divide(j, pivotRow[j])
	}
	return nil
}

// swapAlone moves the rows of a rank that holds the whole panel, in one pass.
func swapAlone(l1, pivotRow, diagonalRow []float64) {
	for c := range l1 {
		l1[c], pivotRow[c*slabRows] = pivotRow[c*slabRows], diagonalRow[c*slabRows]
	}
}

// swapAcross moves the rows within the process column. It returns the winning
// candidate, with its global row.
func (p *pivoter) swapAcross(ctx context.Context, w *workspace, j int, own candidate) (candidate, error) {
	p.offer(w, j, own)
	if err := p.agree(ctx); err != nil {
		return own, err
	}
	winner, pivotRow, diagonalRow := parts(p.message)
	width, rows := w.panel.Width, w.matrix.Rows
	copy(w.l1(j, 0), pivotRow[:width])
	p.mark = p.message[fieldMark]
	if rows.Owns(winner.row) {
		place := w.row(rows.Count(winner.row) - w.firstRow)
		for c, v := range diagonalRow[:width] {
			place[c*slabRows] = v
		}
	}
	return winner, nil
}

// offer fills in the message with what this rank knows of column j.
func (p *pivoter) offer(w *workspace, j int, best candidate) {
	clear(p.message)
	_, pivotRow, diagonalRow := parts(p.message)
	gather := func(dst, row []float64) {
		for c := range dst[:w.panel.Width] {
			dst[c] = row[c*slabRows]
		}
	}
	p.message[fieldMagnitude] = best.magnitude
	if best.magnitude >= 0 {
		p.message[fieldRow] = float64(w.matrix.Rows.Global(w.firstRow + best.row))
		gather(pivotRow, w.row(best.row))
	}
	if w.headRows > 0 {
		p.message[fieldHasDiagonal] = 1
		gather(diagonalRow, w.row(j))
	}
	p.message[fieldMark] = p.mark
}

// agree replaces the message with the whole process column's.
func (p *pivoter) agree(ctx context.Context) error {
	if p.watch != nil {
		p.watch(false, p.message)
		defer p.watch(true, p.message)
	}
	return p.column.Allreduce(ctx, p.buffer, p.buffer, p.op)
}
