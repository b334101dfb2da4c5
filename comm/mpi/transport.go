//go:build mpi

package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gohpl/gohpl/comm"
)

const (
	// chunkSize is long enough to hide a rendezvous, and short enough to stay
	// in the L2 cache between its copies.
	chunkSize = 256 << 10
	// window is how many chunks may be on their way to one peer, and how many
	// receives are posted. So one poll can move 4 MiB.
	window = 16
	// maxSends bounds the chunks on their way to all peers together.
	maxSends = 8 * window
	// eagerLimit keeps a message and its header within one chunk.
	eagerLimit = chunkSize / 2

	defaultTimeout = time.Minute
	// finalizePause lets every rank leave the last barrier before any starts
	// to close its connections. Without it, MPICH 4.0 on UCX's TCP usually
	// hangs in MPI_Finalize.
	finalizePause = 200 * time.Millisecond
	// leastFinalizeLimit keeps a short timeout from failing a large job whose
	// library merely takes long to shut down.
	leastFinalizeLimit = 20 * time.Second
)

// transport carries each stream as a series of MPI messages, which MPI keeps in
// order.
type transport struct {
	lib     *library
	timeout time.Duration
	host    string

	armed   atomic.Bool
	nudge   chan struct{} // tells the keeper that there is work
	closing chan struct{}
	keeper  sync.WaitGroup

	// mu serializes MPI calls between the rank and the keeper.
	mu       sync.Mutex
	endpoint *comm.Endpoint
	err      error // from MPI, after which nothing is called but MPI_Abort
	// MPI matches the receives in the order in which they were posted, so
	// taking them round the ring keeps each stream in order.
	receives [window]*slot
	next     int // the oldest receive
	sending  []*slot
	spare    []*slot
	full     bool // a Write was cut short since the last send finished
	control  control
}

func start(opts Options) (*Job, error) {
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("mpi: the timeout %v is negative", opts.Timeout)
	}
	lib, err := openLibrary()
	if err != nil {
		return nil, err
	}
	t := &transport{
		lib:     lib,
		timeout: cmp.Or(opts.Timeout, defaultTimeout),
		nudge:   make(chan struct{}, 1),
		closing: make(chan struct{}),
	}
	t.host, _ = os.Hostname() // without one, messages give the rank alone
	return &Job{lib.rank, lib.size, lib.name, t}, nil
}

// ok records the outcome of an MPI call, and reports whether all is still well.
func (t *transport) ok(err error) bool {
	if err != nil && t.err == nil {
		t.err = err
		t.endpoint.Fail(&comm.RankError{Rank: t.lib.rank, Err: err})
	}
	return t.err == nil
}

func (t *transport) Open(e *comm.Endpoint) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.endpoint != nil {
		return errors.New("mpi: the transport has been opened before")
	}
	t.endpoint = e
	for i := range t.receives {
		t.receives[i] = newSlot(chunkSize)
		if err := t.receives[i].receive(dataTag); err != nil {
			return err
		}
	}
	if err := t.control.open(); err != nil {
		return err
	}
	t.keeper.Go(t.keep)
	return nil
}

func (t *transport) Reaches(peer int) bool { return peer >= 0 && peer < t.lib.size }

func (t *transport) EagerLimit() int { return eagerLimit }

func (t *transport) Write(peer int, head, body []byte) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reap()
	room := window
	for _, s := range t.sending {
		if s.peer == peer {
			room--
		}
	}
	taken := 0
	for ; len(head)+len(body) > 0 && t.err == nil; room-- {
		if room == 0 || len(t.sending) == maxSends {
			t.full = true
			break
		}
		s := t.spareSlot()
		fromHead := copy(s.data, head)
		fromBody := copy(s.data[fromHead:], body)
		head, body = head[fromHead:], body[fromBody:]
		taken += fromHead + fromBody
		if t.ok(s.send(fromHead+fromBody, peer, dataTag)) && s.done() {
			t.spare = append(t.spare, s)
			room++
		} else {
			t.sending = append(t.sending, s)
			t.wakeKeeper()
		}
	}
	return taken
}

// spareSlot returns the slot that was used last, which is warmest.
func (t *transport) spareSlot() *slot {
	if len(t.spare) == 0 {
		return newSlot(chunkSize)
	}
	s := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	return s
}

// reap frees the slots of finished sends, and reports whether there were any.
func (t *transport) reap() bool {
	before := len(t.sending)
	t.sending = slices.DeleteFunc(t.sending, func(s *slot) bool {
		if t.err != nil || !t.ok(s.testSend()) || !s.done() {
			return false
		}
		t.spare = append(t.spare, s)
		return true
	})
	return len(t.sending) < before
}

func (t *transport) Poll() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.drain(t.endpoint.Deliver)
}

// drain delivers the chunks that have arrived, and reports whether there were any.
func (t *transport) drain(deliver func(peer int, data []byte)) bool {
	found := false
	for range 2 * window {
		if !t.arrived() {
			break
		}
		s := t.receives[t.next]
		deliver(s.received())
		t.ok(s.receive(dataTag))
		t.next = (t.next + 1) % window
		found = true
	}
	return found
}

func (t *transport) arrived() bool {
	s := t.receives[t.next]
	return t.err == nil && t.ok(s.testReceive()) && s.done()
}

func (t *transport) Arm() {
	t.armed.Store(true)
	t.wakeKeeper()
}

func (t *transport) wakeKeeper() {
	select {
	case t.nudge <- struct{}{}:
	default:
	}
}

// Close leaves unfinished sends to finalize, which has to wait for the other
// ranks anyway.
func (t *transport) Close(cause error) error {
	close(t.closing)
	t.keeper.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	if cause != nil && t.endpoint != nil {
		t.announce(cause)
	}
	return nil
}

func (t *transport) finalize() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.endpoint != nil {
		if err := t.settle(); err != nil {
			return err
		}
	}
	time.Sleep(finalizePause)
	return t.lib.close(max(t.timeout, leastFinalizeLimit))
}

// settle leaves no operation pending, as MPI_Finalize requires. Each rank
// finishes its sends and then enters a barrier, and receives all the while.
func (t *transport) settle() error {
	deadline := time.Now().Add(t.timeout)
	await := func(done func() bool) error {
		for t.err == nil && !done() {
			t.drain(func(int, []byte) {})
			t.hearHeartbeats()
			if time.Now().After(deadline) {
				return fmt.Errorf("the other ranks did not reach MPI_Finalize within %v", t.timeout)
			}
			nap(longestNap / 10)
		}
		return t.err
	}
	sent := func() bool {
		t.reap()
		return t.ok(t.control.beat.testSend()) && t.control.beat.done() && len(t.sending) == 0
	}
	if err := await(sent); err != nil {
		return err
	}
	barrier := newSlot(1)
	t.ok(barrier.barrier())
	if err := await(func() bool { return t.ok(barrier.testSend()) && barrier.done() }); err != nil {
		return err
	}
	for _, s := range append(t.receives[:], t.control.pulse, t.control.failure) {
		t.ok(s.cancelReceive())
	}
	return t.err
}

func (t *transport) abort(status int) {
	// If a call is stuck in MPI, or MPI_Abort itself is, exiting makes the
	// launcher end the job all the same.
	time.AfterFunc(announcePatience, func() { os.Exit(status) })
	t.mu.Lock()
	abortWorld(status)
	os.Exit(status)
}
