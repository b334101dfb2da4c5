package team

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gohpl/gohpl/internal/machine"
)

const (
	// fanOut is how many threads each thread starts and waits for.
	fanOut = 4
	// spinTime outlasts a tile of the update, and so most waits.
	spinTime = 2 * time.Millisecond
)

// A Team is a fixed set of threads.
type Team struct {
	members  []member
	patience time.Duration
	unpin    func()
	exited   sync.WaitGroup
	sharing

	// The current job. A nil work dismisses the team.
	active int
	work   func(thread int)
	merge  func(into, from int)
}

type member struct {
	start, done signal
	queue       queue
	victims     []int // whom it steals from, nearest first
	fault       error // a panic in it or below it, on its way to thread 0
}

// New starts a team of n threads. If there are at least n CPUs, thread i is
// pinned to cpus[i].
func New(n int, cpus []int) (*Team, error) {
	t := &Team{members: make([]member, n), unpin: func() {}}
	t.drainQueues = t.drain
	pinned := len(cpus) >= n
	nodes := make([]int, n)
	if pinned {
		for i := range nodes {
			nodes[i] = machine.NodeOf(cpus[i])
		}
		if runtime.GOMAXPROCS(0) >= n {
			t.patience = spinTime
		}
	}
	for i := range t.members {
		m := &t.members[i]
		m.start.wake, m.done.wake = make(chan struct{}, 1), make(chan struct{}, 1)
		m.victims = victims(i, nodes)
	}

	failures := make([]error, n)
	pin := func(i int) (unpin func()) {
		if pinned {
			if unpin, failures[i] = machine.Pin(cpus[i]); failures[i] == nil {
				return unpin
			}
		}
		return func() {}
	}
	for i := 1; i < n; i++ {
		t.exited.Go(func() {
			defer pin(i)()
			t.serve(i)
		})
	}
	t.unpin = pin(0)
	t.Run(n, func(int) {}, nil) // every thread has now tried to pin itself
	if err := errors.Join(failures...); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Count returns the number of threads.
func (t *Team) Count() int { return len(t.members) }

// Run calls work on threads 0 to n−1 at once, and waits for them. If merge is
// not nil, it is called once for every thread from but 0, on a thread into with
// a lower number, after all merges into from. A panic on any thread is raised
// again on thread 0.
func (t *Team) Run(n int, work func(thread int), merge func(into, from int)) {
	t.active, t.work, t.merge = n, work, merge
	t.take(0)
	if fault := t.members[0].fault; fault != nil {
		panic(fault)
	}
}

// Close ends the threads and unpins the caller.
func (t *Team) Close() {
	t.active, t.work = len(t.members), nil
	t.startChildren(0)
	t.exited.Wait()
	t.unpin()
}

func (t *Team) serve(thread int) {
	m := &t.members[thread]
	for m.start.await(t.patience); t.work != nil; m.start.await(t.patience) {
		t.take(thread)
		m.done.post()
	}
	t.startChildren(thread)
}

func (t *Team) startChildren(thread int) (first, end int) {
	first, end = thread*fanOut+1, min((thread+1)*fanOut+1, t.active)
	for child := first; child < end; child++ {
		t.members[child].start.post()
	}
	return first, end
}

// take does the part of the job that falls to a thread and those below it.
func (t *Team) take(thread int) {
	m := &t.members[thread]
	m.fault = nil
	first, end := t.startChildren(thread)
	t.guardedWork(thread)
	for child := first; child < end; child++ {
		t.members[child].done.await(t.patience)
		if fault := t.members[child].fault; fault != nil {
			m.fault = fault
		} else if t.merge != nil {
			t.merge(thread, child)
		}
	}
}

func (t *Team) guardedWork(thread int) {
	defer func() {
		if cause := recover(); cause != nil {
			t.members[thread].fault = fmt.Errorf("thread %d: %v\n%s", thread, cause, debug.Stack())
		}
	}()
	t.work(thread)
}
