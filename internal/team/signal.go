package team

import (
	"sync/atomic"
	"time"
)

// padding keeps what follows it off the cache line, and the neighbouring line
// that CPUs fetch with it, of what precedes it.
type padding [128]byte

// A signal counts events from one thread to another.
type signal struct {
	posted atomic.Uint64
	parked atomic.Bool
	wake   chan struct{}
	_      padding
	seen   uint64 // the waiter's own
	_      padding
}

func (s *signal) post() {
	s.posted.Add(1)
	if s.parked.Load() {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

// await returns after the next post. It spins for up to patience first,
// because waking a parked thread takes longer than most waits last.
func (s *signal) await(patience time.Duration) {
	s.seen++
	if patience > 0 {
		const loadsPerClockReading = 2000
		for start := time.Now(); time.Since(start) < patience; {
			for range loadsPerClockReading {
				if s.posted.Load() >= s.seen {
					return
				}
			}
		}
	}
	s.parked.Store(true)
	for s.posted.Load() < s.seen {
		<-s.wake
	}
	s.parked.Store(false)
}
