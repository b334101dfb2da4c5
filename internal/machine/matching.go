package machine

import "slices"

// matching gives cores to ranks whose masks may overlap in any way. It is
// bipartite matching by augmenting paths, with several cores to a rank.
type matching struct {
	reach [][]int // each rank's possible cores, in order of preference
	owner []int   // each core's rank, or nobody
}

const nobody = -1

func newMatching(reach [][]int, cores int) *matching {
	return &matching{reach: reach, owner: slices.Repeat([]int{nobody}, cores)}
}

// grow gives a rank one more core, if it can without any other having fewer.
func (m *matching) grow(rank int) bool { return m.augment(rank, make([]bool, len(m.reach))) }

func (m *matching) augment(rank int, asked []bool) bool {
	asked[rank] = true
	for _, core := range m.reach[rank] {
		if m.owner[core] == nobody {
			m.owner[core] = rank
			return true
		}
	}
	// Take a core from a rank that can find another.
	for _, core := range m.reach[rank] {
		if other := m.owner[core]; !asked[other] && m.augment(other, asked) {
			m.owner[core] = rank
			return true
		}
	}
	return false
}

// heldBy returns the cores of some ranks, ascending.
func (m *matching) heldBy(ranks []int) []int {
	var cores []int
	for core, owner := range m.owner {
		if slices.Contains(ranks, owner) {
			cores = append(cores, core)
		}
	}
	return cores
}
