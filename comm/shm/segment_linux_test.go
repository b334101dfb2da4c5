package shm_test

import (
	"testing"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/shm"
)

// segments connects the given ranks through one segment.
func segments(t testing.TB, ranks []int) []*shm.Segment {
	t.Helper()
	first, err := shm.Create(ranks, shm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	all := []*shm.Segment{first}
	for _, rank := range ranks[1:] {
		s, err := shm.Attach(first.Address(), ranks, rank, shm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func upTo(n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}

// guarded is a segment on a system that forbids reading other processes.
type guarded struct{ *shm.Segment }

func (guarded) ReadRemote(int, []byte, uint64) bool { return false }

func TestSegment(t *testing.T) {
	commtest.Run(t, func(t *testing.T, n int) (job [][]comm.Transport) {
		for _, s := range segments(t, upTo(n)) {
			job = append(job, []comm.Transport{s})
		}
		return job
	})
}

// TestSegmentMixed gives the even ranks a segment that cannot read remotely, and
// leaves the other pairs to a second transport.
func TestSegmentMixed(t *testing.T) {
	commtest.Run(t, func(t *testing.T, n int) (job [][]comm.Transport) {
		var even []int
		for rank, transport := range shm.New(n) {
			job = append(job, []comm.Transport{transport})
			if rank%2 == 0 {
				even = append(even, rank)
			}
		}
		for i, s := range segments(t, even) {
			job[even[i]] = append([]comm.Transport{guarded{s}}, job[even[i]]...)
		}
		return job
	})
}
