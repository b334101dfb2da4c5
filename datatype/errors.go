package datatype

import (
	"errors"
	"fmt"
)

// The package's errors wrap one of these, or are a [*MismatchError].
var (
	// ErrInvalid marks an argument or an encoding that describes no type.
	ErrInvalid = errors.New("datatype: invalid type")
	// ErrOverflow marks a size or a displacement too large to compute with.
	ErrOverflow = errors.New("datatype: size or displacement overflows")
	// ErrBounds marks a layout that reaches outside its memory.
	ErrBounds = errors.New("datatype: layout leaves its buffer")
	// ErrOverlap marks a destination that names some byte twice.
	ErrOverlap = errors.New("datatype: receiving layout overlaps itself")
	// ErrTruncated marks the MismatchError of a message longer than its
	// destination.
	ErrTruncated = errors.New("datatype: message is longer than the receiving buffer")
)

// MismatchError reports a message whose elements are not those that its
// destination holds.
type MismatchError struct {
	Sent, Expected Signature
}

// Error shows both signatures.
func (e *MismatchError) Error() string {
	text := fmt.Sprintf("datatype: signature mismatch: sent %v, but the receiver expects %v", e.Sent, e.Expected)
	if e.Is(ErrTruncated) {
		text += fmt.Sprintf(" (%d bytes do not fit in %d)", e.Sent.size, e.Expected.size)
	}
	return text
}

// Is lets errors.Is find ErrTruncated in a mismatch whose message is too long.
func (e *MismatchError) Is(target error) bool {
	return target == ErrTruncated && e.Sent.size > e.Expected.size
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
