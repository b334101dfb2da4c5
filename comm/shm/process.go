package shm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gohpl/gohpl/comm"
)

const (
	// processRing is the size of a data ring within one process. Only short
	// messages pass through it.
	processRing = 128 << 10
	// processEager is about where one copy after a handshake overtakes two
	// copies without.
	processEager = 16 << 10
)

// A family is the ranks of one process.
type family struct {
	endpoints []atomic.Pointer[comm.Endpoint]
	failure   atomic.Pointer[error]
}

// A sibling is one rank's transport to its family.
type sibling struct {
	port
	family *family
	_      [line]byte // siblings are allocated side by side
}

// New returns a transport for each of the n ranks of a job that lives in this
// process. Rank i takes element i.
func New(n int) []comm.Transport {
	n = max(n, 0)
	f := &family{endpoints: make([]atomic.Pointer[comm.Endpoint], n)}
	inboxes, ranks := make([]inbox, n), make([]int, n)
	for i := range n {
		inboxes[i] = inbox{control: new(control), data: make([]byte, processRing)}
		ranks[i] = i
	}
	wake := func(i int) { f.endpoints[i].Load().Wake() }
	transports := make([]comm.Transport, n)
	for i := range n {
		transports[i] = &sibling{port: newPort(inboxes, ranks, i, wake), family: f}
	}
	return transports
}

func (s *sibling) Open(e *comm.Endpoint) error {
	s.endpoint = e
	s.family.endpoints[s.self].Store(e)
	if failure := s.family.failure.Load(); failure != nil {
		e.Fail(*failure)
	}
	return nil
}

func (s *sibling) Reaches(peer int) bool                 { return peer >= 0 && peer < len(s.inboxes) }
func (s *sibling) EagerLimit() int                       { return processEager }
func (s *sibling) Write(peer int, head, body []byte) int { return s.write(peer, head, body) }
func (s *sibling) Poll() bool                            { return s.poll() }
func (s *sibling) Arm()                                  { s.arm() }
func (s *sibling) Neighbor(peer int) *comm.Endpoint      { return s.family.endpoints[peer].Load() }

func (s *sibling) Close(cause error) error {
	if cause == nil {
		return nil
	}
	s.family.failure.CompareAndSwap(nil, &cause)
	for i := range s.family.endpoints {
		if e := s.Neighbor(i); e != nil {
			e.Fail(*s.family.failure.Load())
		}
	}
	return nil
}

// Run calls f on n ranks, each a goroutine of this process, and waits for them
// all. If one returns an error, the others' calls fail, and Run returns that
// first failure as a [*comm.RankError]. It suits tests and small programs;
// package launch also places ranks on cores, in processes and on hosts.
func Run(ctx context.Context, n int, f func(ctx context.Context, c *comm.Comm) error) error {
	if n < 1 {
		return fmt.Errorf("shm: a job needs at least one rank, not %d", n)
	}
	spin := n <= min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	var (
		ranks sync.WaitGroup
		once  sync.Once
		first error
	)
	fail := func(rank int, err error) {
		once.Do(func() {
			if first = err; !errors.As(err, new(*comm.RankError)) {
				first = &comm.RankError{Rank: rank, Err: err}
			}
		})
	}
	for rank, t := range New(n) {
		ranks.Go(func() {
			c, err := comm.New(comm.Config{Rank: rank, Size: n, Transports: []comm.Transport{t}, Spin: spin})
			if err != nil {
				fail(rank, err)
				return
			}
			// This outcome stands if f ends its goroutine, as testing's Fatal does.
			err = errors.New("its goroutine exited")
			defer func() {
				if err != nil {
					fail(rank, err)
					c.Abort(err)
				}
			}()
			if err = f(ctx, c); err == nil {
				err = c.Close(ctx)
			}
		})
	}
	ranks.Wait()
	return first
}
