package kernel

// Eliminate takes a step of Gaussian elimination on n rows of a, whose columns
// are contiguous and stride apart. It multiplies the first column by a number,
// and subtracts u[j] times the result from column j+1, with one rounding. It
// returns the second column's AbsMax, or 0 if u is empty.
func (kn *Kernel) Eliminate(n int, a []float64, stride int, by float64, u []float64) float64 {
	if n <= 0 {
		return 0
	}
	_ = a[len(u)*stride+n-1]
	whole := n / block * block
	largest := kn.eliminate(a[:whole], by, u, stride)
	if whole < n {
		largest = max(largest, eliminateGo(a[whole:n], by, u, stride))
	}
	return largest
}

// AbsMax returns the largest magnitude in x. It passes over NaNs, and returns
// 0 if x holds nothing else.
func (kn *Kernel) AbsMax(x []float64) float64 {
	whole := len(x) / block * block
	return max(kn.absMax(x[:whole]), absMaxGo(x[whole:]))
}

// SubtractVector computes y −= A·x for a row-major A. It reads four rows at a
// time, which gets more from memory than one does.
func (kn *Kernel) SubtractVector(y, a []float64, aRow int, x []float64) {
	if len(y) == 0 || len(x) == 0 {
		return
	}
	_ = a[(len(y)-1)*aRow+len(x)-1]
	whole := len(x) / block * block
	for i, rows := 0, block; i < len(y); i += rows {
		step := aRow
		if len(y)-i < block {
			rows, step = 1, 0
		}
		sums := kn.dots(x[:whole], a[i*aRow:], step)
		for r, sum := range sums[:rows] {
			for j := whole; j < len(x); j++ {
				sum += a[(i+r)*aRow+j] * x[j]
			}
			y[i+r] -= sum
		}
	}
}
