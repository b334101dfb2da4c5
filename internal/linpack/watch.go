package linpack

import (
	"time"

	"github.com/gohpl/gohpl/lu"
)

// A record has at most about maxSamples samples of the rate, and none so short
// that it would show the steps' granularity rather than the machine.
const (
	maxSamples     = 50
	shortestSample = 20 * time.Millisecond
)

// A watch follows one rank's solve from step to step, without allocating.
type watch struct {
	start, end time.Time
	startup    lu.Phases // the phases up to the end of the first step
	samples    []Sample
	laggard    *laggard

	// The end of the step before.
	elapsed time.Duration
	done    float64
}

func newWatch(j *Job, working int) watch {
	return watch{samples: make([]Sample, 0, maxSamples+2), laggard: newLaggard(j, working)}
}

// step is the solver's observer.
func (t *test) step(p lu.Progress) (stop bool) {
	if t.config.Tamper != nil {
		t.config.Tamper(t.members[t.Comm.Rank()], t.solver.Matrix(), p)
	}
	if p.Step == 0 {
		return false
	}
	w := &t.watch
	if p.Step == 1 {
		w.startup = p.Phases
	}
	elapsed, done := time.Since(w.start), doneShare(t.N, p.Columns)
	took := elapsed - w.elapsed
	slowest := w.laggard.update(updateRate(p), elapsed)
	if t.Comm.Rank() == 0 && done > w.done {
		w.sample(t.N, elapsed, done)
		if t.control.Progress != nil {
			total := project(t.Params, elapsed.Seconds(), []rankResult{{Progress: p, Startup: w.startup}})
			t.control.Progress(Progress{
				Done: done, Elapsed: elapsed, Left: time.Duration(total*float64(time.Second)) - elapsed,
				Gflops: gflops(t.N, done-w.done, took.Seconds()), Projected: gflops(t.N, 1, total),
				SlowestHost: slowest,
			})
		}
	}
	w.elapsed, w.done = elapsed, done

	// The solver goes on for Depth steps after it is asked to stop.
	lead := took.Seconds() * (float64(t.Depth) + 0.5)
	return t.control.StopAfter > 0 && elapsed.Seconds()+lead >= t.control.StopAfter.Seconds()
}

func (w *watch) sample(n int, elapsed time.Duration, done float64) {
	var last Sample
	if len(w.samples) > 0 {
		last = w.samples[len(w.samples)-1]
	}
	seconds := elapsed.Seconds() - last.Seconds
	if seconds >= shortestSample.Seconds() && (done-last.Done >= 1.0/maxSamples || done == 1) {
		w.samples = append(w.samples, Sample{elapsed.Seconds(), done, gflops(n, done-last.Done, seconds)})
	}
}

// doneShare returns the share of the operations that eliminate the first columns.
func doneShare(n, columns int) float64 {
	if columns >= n {
		return 1
	}
	left := float64(n-columns) / float64(n)
	return 1 - left*left*left
}

// gflops returns the rate of doing a share of a solve's operations in that time.
func gflops(n int, share, seconds float64) float64 {
	if seconds <= 0 {
		return 0
	}
	return share * Flops(n) / seconds / 1e9
}

// updateRate returns a rank's Gflops in the trailing update, or 0 if it had none.
func updateRate(p lu.Progress) float64 {
	if p.Phases.Update <= 0 {
		return 0
	}
	return p.UpdateFlops / p.Phases.Update.Seconds() / 1e9
}
