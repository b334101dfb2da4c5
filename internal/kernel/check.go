package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Check runs every routine beside its portable twin, and reports the first
// whose results differ in any bit.
func (kn *Kernel) Check() error {
	const k = 39 // enters each loop of the packed routine
	m, n := 3*kn.Rows, 3*kn.Cols-1
	stride := max(k, m, n+1) + 1
	random := rand.New(rand.NewPCG(3, 4))
	a, b, c := sample(random, stride*stride), sample(random, stride*stride), sample(random, stride*stride)

	trials := []struct {
		name string
		run  func(kn *Kernel, c []float64)
	}{
		{"packed update", func(kn *Kernel, c []float64) { kn.Update(m, n, k, Operands{a, b}, Operands{}, c, stride) }},
		{"strided update", func(kn *Kernel, c []float64) {
			for rows := 1; rows <= kn.Rows; rows++ {
				kn.Subtract(rows, n, k, Factor{a, stride, 1}, kn.RowMajor(b, stride), kn.RowMajor(c, stride))
			}
		}},
		{"triangular solve", func(kn *Kernel, c []float64) { kn.SolveLower(m, n, a, stride, kn.RowMajor(c, stride)) }},
		{"dot product", func(kn *Kernel, c []float64) { c[0] = kn.Dot(a[:k], b) }},
		{"packing of A", func(kn *Kernel, c []float64) { kn.PackA(m, k, c, a, stride) }},
		{"packing of B", func(kn *Kernel, c []float64) { kn.PackRow(kn.PackedB(c, k), 1, b[:n]) }},
		{"transpose", func(kn *Kernel, c []float64) { kn.Transpose(m, n, c, stride, a, stride) }},
		{"scaling", func(kn *Kernel, c []float64) { kn.Scale(c[:k], a[0]) }},
		{"pivot search", func(kn *Kernel, c []float64) {
			for i := range k {
				c[i] = kn.AbsMax(a[i : 2*i])
			}
		}},
	}
	twin := assemble(kn.entry, portable(kn.Shape))
	for _, trial := range trials {
		got, want := slices.Clone(c), slices.Clone(c)
		trial.run(kn, got)
		trial.run(twin, want)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the %s kernel's %s differs from its portable twin", kn.name, trial.name)
		}
	}
	return nil
}
