package lu

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gohpl/gohpl/grid"
)

// Solve returns the x for which a·x = b, on every rank. Every rank of the grid
// must call it with the same system, though each reads only its own entries;
// a and b are not changed. A singular matrix gives a [*SingularError].
func Solve(ctx context.Context, g *grid.Grid, a mat.Matrix, b mat.Vector, o Options) (_ *mat.VecDense, err error) {
	n, cols := a.Dims()
	if n != cols || n != b.Len() {
		return nil, fmt.Errorf("lu: a %d×%d matrix and a vector of %d are not a square system", n, cols, b.Len())
	}
	if n == 0 {
		return &mat.VecDense{}, nil
	}
	s, err := New(ctx, g, n, o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := s.Close(); closeErr != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	s.Matrix().Fill(func(i, j int) float64 {
		if j == n {
			return b.AtVec(i)
		}
		return a.At(i, j)
	})
	if err := s.Solve(ctx); err != nil {
		return nil, err
	}
	x, err := s.Solution(ctx)
	if err != nil {
		return nil, err
	}
	return mat.NewVecDense(n, x), nil
}
