package linpack

import (
	"context"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/lu"
)

// peakTime returns how long the FMA-only loop runs on each side of a solve. It
// is 0 for a solve that is itself only milliseconds long.
func peakTime(n int) time.Duration {
	switch {
	case n < 1000:
		return 0
	case n < 6000:
		return shortPeak
	}
	return 5 * shortPeak
}

const shortPeak = 20 * time.Millisecond

// measurePeak returns this rank's part, in Gflops, of what an FMA-only loop
// reaches on all the threads of the ranks of c at once.
func (j *Job) measurePeak(ctx context.Context, c *comm.Comm, s *lu.Solver, d time.Duration) (float64, error) {
	// Threads that took turns on a core might each see all of it, so no more
	// of a host's threads run the loop than it has cores.
	spare := j.HostOf(c.Rank()).Cores
	neighbors := j.neighbors(c.Size())
	for _, rank := range neighbors {
		if rank < c.Rank() {
			spare -= max(j.config.Threads, 1)
		}
	}
	kernels := make([]*kernel.Kernel, max(0, min(s.Threads(), spare)))
	for i := range kernels {
		var err error
		if kernels[i], err = kernel.New(j.peakKernel); err != nil {
			return 0, err
		}
	}
	if err := c.Barrier(ctx); err != nil {
		return 0, err
	}
	rates := make([]float64, len(kernels))
	s.Parallel(func(thread int) {
		if thread < len(kernels) {
			rates[thread] = kernels[thread].Peak(d)
		}
	})
	return floats.Sum(rates), c.Barrier(ctx)
}
