package kernel

import (
	"fmt"
	"slices"

	"github.com/gohpl/gohpl/internal/machine"
)

// A Name identifies a kernel.
type Name string

// The kernels.
const (
	AVX512  Name = "avx512"
	AVX2    Name = "avx2"
	NEON    Name = "neon"
	Generic Name = "generic"
)

// TileMultiple is a multiple of every kernel's Rows and Cols, for laying out
// memory before a kernel is chosen.
const TileMultiple = 24

// A Shape holds the sizes that are fixed for a kernel. Ranks rely on having
// the same ones, so none of them may depend on a cache.
type Shape struct {
	// Rows×Cols is the tile: as large as leaves registers for one row of B
	// and an entry of A.
	Rows, Cols int
	// NB is a good block size for large matrices: a multiple of Rows and
	// Cols whose micro-panel of A fits in half of a usual L1 cache.
	NB int
}

type entry struct {
	name Name
	Shape
	// l2Percent is the share of a core's L2 cache for the block of B that the
	// update reuses. The rest is for A and C, which stream past it.
	l2Percent int
}

// table lists the kernels, best first.
var table = []entry{
	{AVX512, Shape{Rows: 8, Cols: 24, NB: 336}, 50},
	{AVX2, Shape{Rows: 6, Cols: 8, NB: 240}, 56},
	{NEON, Shape{Rows: 6, Cols: 8, NB: 240}, 50},
	{Generic, Shape{Rows: 4, Cols: 4, NB: 128}, 50},
}

// Names lists every kernel, best first.
func Names() []Name {
	names := make([]Name, len(table))
	for i, e := range table {
		names[i] = e.name
	}
	return names
}

// Supported lists the kernels that this CPU and build can run, best first.
func Supported() []Name {
	return slices.DeleteFunc(Names(), func(name Name) bool {
		_, err := New(name)
		return err != nil
	})
}

// ShapeOf returns a kernel's shape, whether or not this CPU can run it.
func ShapeOf(name Name) (Shape, error) {
	e, err := lookUp(name)
	return e.Shape, err
}

func lookUp(name Name) (entry, error) {
	for _, e := range table {
		if e.name == name {
			return e, nil
		}
	}
	return entry{}, fmt.Errorf("unknown kernel %q: the kernels are %v", name, Names())
}

// BlockCols returns how many columns of a packed B of depth k to keep in L2
// while A streams past them. It is a multiple of Cols.
func (kn *Kernel) BlockCols(k int) int {
	const (
		fewestTiles = 4    // fewer cannot pay for fetching a micro-panel of A
		mostCols    = 1024 // more gain nothing, and make tiles of work too coarse
	)
	cols := min(machine.Caches().L2*kn.l2Percent/100/(8*max(k, 1)), mostCols)
	return max(cols/kn.Cols, fewestTiles) * kn.Cols
}
