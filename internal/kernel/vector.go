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

// Dot returns the sum of the products of x's entries with y's first ones.
// Meanwhile it prefetches what lies some entries ahead of each of x's.
func (kn *Kernel) Dot(x, y []float64, ahead int) float64 {
	whole := len(x) / block * block
	sum := kn.dot(x[:whole], y[:whole], ahead)
	for i := whole; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}
