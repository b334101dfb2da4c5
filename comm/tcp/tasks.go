package tcp

import (
	"context"
	"net"
	"sync"
	"time"
)

// tasks is a set of goroutines that may be added to while another waits for it.
type tasks struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// start runs f in a goroutine, unless wait has been called.
func (t *tasks) start(f func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.running.Go(f)
	}
	return !t.closed
}

func (t *tasks) wait() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.running.Wait()
}

// pause sleeps for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// within runs an exchange on conn, which it closes if ctx ends or the limit
// passes first.
func within(ctx context.Context, conn net.Conn, limit time.Duration, exchange func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errNoAnswer)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { conn.Close() })
	err := exchange()
	if !spare() {
		return context.Cause(ctx)
	}
	return err
}
