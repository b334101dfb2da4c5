package team

import "sync/atomic"

// Tiles is work that comes in independent pieces, each with a thread that
// should do it if it has the time.
type Tiles interface {
	// Owned returns how many tiles a thread owns.
	Owned(owner int) int
	// Do does the i-th tile of owner on the given thread.
	Do(thread, owner, i int)
}

// sharing is the state of a call to Share.
type sharing struct {
	tiles       Tiles
	drainQueues func(thread int) // Team.drain, bound once so that Share allocates nothing
}

// Share does every tile once. Each thread does its own in order, and then
// steals others' from the end, so that a slow core does not hold up the rest.
func (t *Team) Share(tiles Tiles) {
	t.tiles = tiles
	t.Run(len(t.members), t.drainQueues, nil)
}

func (t *Team) drain(thread int) {
	m := &t.members[thread]
	m.queue.fill(t.tiles.Owned(thread))
	for i, ok := m.queue.pop(front); ok; i, ok = m.queue.pop(front) {
		t.tiles.Do(thread, thread, i)
	}
	for _, victim := range m.victims {
		q := &t.members[victim].queue
		for i, ok := q.pop(back); ok; i, ok = q.pop(back) {
			t.tiles.Do(thread, victim, i)
		}
	}
}

// victims orders the other threads for a thief: those on its NUMA node first.
// Each thief starts after itself, so that thieves spread out.
func victims(thief int, nodes []int) []int {
	var near, far []int
	for step := 1; step < len(nodes); step++ {
		if other := (thief + step) % len(nodes); nodes[other] == nodes[thief] {
			near = append(near, other)
		} else {
			far = append(far, other)
		}
	}
	return append(near, far...)
}

// A queue holds a range of tile numbers: its start in the low half of one
// word, and its end in the high half.
type queue struct {
	bounds atomic.Uint64
	_      padding
}

type side bool

const (
	front side = true
	back  side = false
)

func (q *queue) fill(n int) { q.bounds.Store(uint64(n) << 32) }

func (q *queue) pop(from side) (i int, ok bool) {
	for {
		old := q.bounds.Load()
		first, end := int(uint32(old)), int(old>>32)
		switch {
		case first >= end:
			return 0, false
		case from == front && q.bounds.CompareAndSwap(old, old+1):
			return first, true
		case from == back && q.bounds.CompareAndSwap(old, old-1<<32):
			return end - 1, true
		}
	}
}
