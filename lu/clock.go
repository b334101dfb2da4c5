package lu

import "time"

// A clock charges every moment of a solve to one phase.
type clock struct {
	phase *time.Duration
	since time.Time
}

// enter starts charging a phase, or none if it is nil, and returns the one
// that was being charged.
func (c *clock) enter(phase *time.Duration) (left *time.Duration) {
	now := time.Now()
	if c.phase != nil {
		*c.phase += now.Sub(c.since)
	}
	left, c.phase, c.since = c.phase, phase, now
	return left
}
