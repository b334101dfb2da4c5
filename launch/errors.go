package launch

import (
	"errors"
	"fmt"
)

// ErrInterrupted is the cause of the ranks' context, and Run's error, once any
// rank has received SIGINT or SIGTERM.
var ErrInterrupted = errors.New("interrupted")

// ErrReported matches, with errors.Is, an error of Run that the user has already
// been told about, by this process or by another of the job. A program should
// exit with a failure status without printing it, so that a job of a thousand
// ranks gives its reason once.
var ErrReported = errors.New("already reported")

// A RankError says which rank broke a job, and how.
type RankError struct {
	Rank int
	Host string
	// Err is the cause. Only its text survives the way from another process.
	Err error
}

func (e *RankError) Error() string {
	return fmt.Sprintf("rank %d on %s: %v", e.Rank, e.Host, e.Err)
}

// Unwrap returns the cause.
func (e *RankError) Unwrap() error { return e.Err }

// An ExitError is the failure status of a rank 0 that ran in another process.
// That process has given its own reason, so the error matches [ErrReported], and
// the caller should exit with the same status.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("rank 0 exited with status %d", e.Code) }

// Is reports whether target is ErrReported.
func (e *ExitError) Is(target error) bool { return target == ErrReported }

// reported marks an error as one that matches ErrReported.
type reported struct{ error }

func (e reported) Is(target error) bool { return target == ErrReported }
func (e reported) Unwrap() error        { return e.error }
