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
