//go:build mpi

package mpi

import "time"

// MPI moves data only inside its calls, and cannot wake anyone. The keeper is a
// goroutine that makes those calls while the rank computes or sleeps.
const (
	shortestNap = 10 * time.Microsecond
	longestNap  = time.Millisecond
	// napShare makes each nap this fraction of the wait so far, which bounds
	// the time that napping adds to a wait.
	napShare = 16
	// slowestCheck is how soon a failure elsewhere is noticed.
	slowestCheck = 50 * time.Millisecond
)

func (t *transport) keep() {
	interval := max(min(t.timeout/beatsPerTimeout, slowestCheck), time.Millisecond)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	timer := time.NewTimer(longestNap)
	always := make(chan struct{})
	close(always)

	var again <-chan struct{} // always, while there is work
	var since time.Time
	for {
		select {
		case <-t.closing:
			return
		case <-ticker.C:
			t.supervise(interval)
		case <-t.nudge:
			again, since = always, time.Now()
		case <-again:
			if t.armed.Load() {
				nap(min(max(time.Since(since)/napShare, shortestNap), longestNap))
			} else {
				// The rank is awake, and will probably do this itself.
				t.doze(timer)
			}
			if !t.advance() {
				again = nil
			}
		}
	}
}

// doze waits for the longest nap, or until the rank arms.
func (t *transport) doze(timer *time.Timer) {
	timer.Reset(longestNap)
	for !t.armed.Load() {
		select {
		case <-timer.C:
			return
		case <-t.nudge:
		}
	}
}

// advance drives MPI once, wakes the rank if it has cause to, and reports
// whether the keeper is still needed.
func (t *transport) advance() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if freed := t.reap(); freed && t.full || t.armed.Load() && t.arrived() {
		t.full = false
		t.armed.Store(false)
		t.endpoint.Wake()
	}
	return t.err == nil && (t.armed.Load() || len(t.sending) > 0)
}
