package comm

import (
	"errors"
	"fmt"
)

var (
	// ErrArgument marks a call with a rank, tag or buffer that makes no sense.
	ErrArgument = errors.New("comm: invalid argument")
	// ErrOp marks an operation that is not defined for its operands.
	ErrOp = errors.New("comm: invalid operation")
	// ErrFinished marks a wait for a rank that has already called [Comm.Close].
	ErrFinished = errors.New("comm: the other rank has finished")
	// ErrClosed marks a call after this rank's [Comm.Close].
	ErrClosed = errors.New("comm: the communicator is closed")
	// ErrProtocol marks bytes from a peer that no rank would have sent.
	ErrProtocol = errors.New("comm: malformed traffic")
)

// A RankError says that the job has failed because of one rank. From then on,
// every call on every rank returns it.
type RankError struct {
	Rank int // in the whole job
	Err  error
}

// Error names the rank and the cause.
func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

// Unwrap returns the cause.
func (e *RankError) Unwrap() error { return e.Err }

// errorf returns an error of the given kind with details.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}
