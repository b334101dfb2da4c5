package kernel

// Scale multiplies x by a number.
func (kn *Kernel) Scale(x []float64, by float64) {
	whole := len(x) / block * block
	kn.scale(x[:whole], by)
	scaleGo(x[whole:], by)
}

// AbsMax returns the largest magnitude in x. It passes over NaNs, and returns
// 0 if x holds nothing else.
func (kn *Kernel) AbsMax(x []float64) float64 {
	whole := len(x) / block * block
	return max(kn.absMax(x[:whole]), absMaxGo(x[whole:]))
}

// Dot returns the sum of the products of x's entries with y's first ones.
func (kn *Kernel) Dot(x, y []float64) float64 {
	whole := len(x) / block * block
	sum := kn.dot(x[:whole], y[:whole])
	for i := whole; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}
