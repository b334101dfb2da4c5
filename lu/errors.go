package lu

import (
	"errors"
	"fmt"
)

// ErrMemory means that some rank of the grid could not allocate its arena.
var ErrMemory = errors.New("lu: not enough memory")

// ErrStopped means that an [Observer] stopped the solve.
var ErrStopped = errors.New("lu: stopped before the end")

// A SingularError reports a pivot that is exactly zero. The factorization is
// complete, but the system has no unique solution.
type SingularError struct {
	Column int // of the first zero pivot
}

func (e *SingularError) Error() string {
	return fmt.Sprintf("lu: the matrix is singular: the pivot of column %d is zero", e.Column)
}
