package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/machine"
)

// measureTime is the length of one timing of a kernel.
const measureTime = 100 * time.Millisecond

// onCores runs a measurement of a kernel on every core of the job at once, and
// returns the sum over this rank's cores. It is 0 if the rank lacks the kernel.
func (s *Session) onCores(ctx context.Context, name kernel.Name, measure func(*kernel.Kernel) float64) (float64, error) {
	cpus := s.Rank.CPUs
	if host := s.HostOf(s.Comm.Rank()); len(host.Ranks) > host.Cores {
		cpus = s.Rank.CPUsAmong(host.Ranks[:host.Cores])
	}
	if threads := s.options.Threads; threads > 0 {
		cpus = cpus[:min(threads, len(cpus))]
	}
	if !slices.Contains(kernel.Supported(), name) {
		cpus = nil
	}
	if err := s.Comm.Barrier(ctx); err != nil {
		return 0, err
	}
	rates, errs := make([]float64, len(cpus)), make([]error, len(cpus))
	var threads sync.WaitGroup
	for i, cpu := range cpus {
		threads.Go(func() {
			unpin, _ := machine.Pin(cpu) // unpinned, the figure is only noisier
			defer unpin()
			var k *kernel.Kernel
			if k, errs[i] = kernel.New(name); errs[i] == nil {
				rates[i] = measure(k)
			}
		})
	}
	threads.Wait()
	return floats.Sum(rates), errors.Join(errs...)
}

func peak(k *kernel.Kernel) float64 { return k.Peak(measureTime) }
