package lu

import "github.com/gohpl/gohpl/panel"

// A permutation is the net effect of a panel's row exchanges. Row i of U comes
// from global row source[i]. If that is below the diagonal block, the hole is
// filled by row filler[i], which is always one of the block's own.
type permutation struct {
	source, filler []int
	taken          map[int]int // a source below the block → its row of U
}

// noFiller is the filler of a source within the diagonal block.
const noFiller = -1

func newPermutation(nb int) permutation {
	return permutation{make([]int, nb), make([]int, nb), make(map[int]int, nb)}
}

// compose plays the panel's exchanges through on row numbers.
func (m *permutation) compose(p *panel.Panel) {
	m.source, m.filler = m.source[:p.Width], m.filler[:p.Width]
	clear(m.taken)
	for i := range m.source {
		m.source[i], m.filler[i] = p.First+i, noFiller
	}
	for i := range m.source {
		pivot := p.Pivot(i)
		var held *int // the number of the row that is now in the pivot's place
		if earlier, again := m.taken[pivot]; again {
			held = &m.filler[earlier]
		} else if pivot < p.First+p.Width {
			held = &m.source[pivot-p.First]
		} else {
			m.taken[pivot], m.filler[i] = i, pivot
			held = &m.filler[i]
		}
		m.source[i], *held = *held, m.source[i]
	}
}
