package grid

import (
	"gonum.org/v1/gonum/blas/blas64"
)

// A Matrix is one rank's part of a distributed matrix. Local entry (i, j) is
// global entry (Rows.Global(i), Cols.Global(j)).
type Matrix struct {
	Rows, Cols Axis
	Local      blas64.General // row-major; may have no rows or no columns
}

// Row returns local row i.
func (m *Matrix) Row(i int) []float64 {
	return m.Local.Data[i*m.Local.Stride:][:m.Local.Cols]
}

// From returns the storage from local entry (i, j) on.
func (m *Matrix) From(i, j int) []float64 {
	return m.Local.Data[min(i*m.Local.Stride+j, len(m.Local.Data)):]
}

// Fill sets each local entry to at(i, j), where i and j are its global indices.
func (m *Matrix) Fill(at func(i, j int) float64) {
	for i := range m.Local.Rows {
		row, global := m.Row(i), m.Rows.Global(i)
		for j := range row {
			row[j] = at(global, m.Cols.Global(j))
		}
	}
}
