package linpack

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/lu"
)

// Control steers and watches one test. The zero Control runs it to its end.
type Control struct {
	// StopAfter, if positive, ends the solve at the step nearest to that time,
	// but not before its first few, and projects the score. A solve that is
	// over sooner is an ordinary test. All ranks must give the same value.
	StopAfter time.Duration
	// Progress is called on rank 0 after each step, inside the timed part.
	Progress func(Progress)
	// Hash is [lu.Observer.Hash] for this rank.
	Hash func(lu.Hash)
	// Interrupted receives, on rank 0, the record of a test that ends in an
	// error. It is called before the matrix is freed, which can take longer
	// than a launcher waits between SIGTERM and SIGKILL.
	Interrupted func(Record)
}

// Run runs one test on the job's first P·Q ranks, while the rest sit it out.
// Every rank must call it with the same parameters, and gets the same record.
//
// A test that fails or is skipped is not an error. An error means that the job
// was interrupted or has broken, and can run nothing more.
func (j *Job) Run(ctx context.Context, p Params, control Control) (Record, error) {
	t := &test{Job: j, Params: p, control: control}
	record, err := t.run(ctx)
	if err != nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		record = t.interrupted(err)
		if j.Comm.Rank() == 0 && control.Interrupted != nil {
			control.Interrupted(record)
		}
	}
	return record, errors.Join(err, t.release())
}

// A test is one rank's state during [Job.Run].
type test struct {
	*Job
	Params
	control Control

	solver *lu.Solver // nil until allocated, and once released
	watch  watch
	share  rankResult
}

// A rankResult is what one rank of the grid contributes to a test's record.
type rankResult struct {
	Threads, Cores int
	Memory         int64
	NoMemory       string // why the solver could not be allocated
	Singular       string
	Stopped        bool

	Seconds     float64
	Progress    lu.Progress
	Startup     lu.Phases // the phases up to the end of the first step
	Peak        float64
	Energy      *machine.Energy
	Fingerprint Fingerprint
	Norms       Norms
}

func (t *test) run(ctx context.Context) (Record, error) {
	if size := t.Comm.Size(); t.P > size/t.Q {
		return t.skipped(fmt.Sprintf("a %d x %d grid needs %.0f ranks, and the job has %d%s",
			t.P, t.Q, float64(t.P)*float64(t.Q), size, t.config.RankAdvice)), nil
	}
	if !t.config.Overcommit {
		if reason, err := t.lackOfMemory(ctx, t.Params); err != nil || reason != "" {
			return t.skipped(reason), err
		}
	}
	g, err := grid.New(ctx, t.Comm, t.P, t.Q, t.PMap)
	if err != nil {
		return Record{}, err
	}
	if g != nil {
		if err := t.work(ctx, g); err != nil {
			return Record{}, err
		}
	}
	// Every rank frees its memory before any learns the result, so the next
	// test's check finds it free.
	if err := t.release(); err != nil {
		return Record{}, err
	}
	return share.Decide(ctx, t.Comm, t.share, func(all []rankResult) Record { return t.summarize(all[:t.P*t.Q]) })
}

// work is the part of a test that only the ranks of its grid do.
func (t *test) work(ctx context.Context, g *grid.Grid) error {
	o := t.Options()
	o.Kernel = string(t.Kernel)
	o.CPUs, o.Threads = t.resources(g.All.Size())
	o.Observer = lu.Observer{Step: t.step, Hash: t.control.Hash}
	t.share.Threads, t.share.Cores = o.Threads, len(o.CPUs)
	t.share.Memory = Memory(t.Params, t.Kernel, o.Threads, g.All.Rank())

	solver, err := lu.New(ctx, g, t.N, o)
	if errors.Is(err, lu.ErrMemory) {
		t.share.NoMemory = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	t.solver = solver
	if err := generate(ctx, solver, t.N); err != nil {
		return err
	}
	if err := t.solveBetweenPeaks(ctx, g); err != nil || t.share.Stopped || t.share.Singular != "" {
		return err
	}
	fingerprint, err := solver.Fingerprint(ctx)
	t.share.Fingerprint = Fingerprint(fingerprint)
	if err == nil && t.Checked() {
		t.share.Norms, err = check(ctx, g, solver, t.N)
	}
	return err
}

// solveBetweenPeaks measures the peak before and after the solve, and keeps the
// higher figure, since interference only ever lowers it. A tiny test reuses the
// figure of an earlier one on as many ranks.
func (t *test) solveBetweenPeaks(ctx context.Context, g *grid.Grid) error {
	d, working := peakTime(t.N), g.All.Size()
	before, known := t.peaks[working]
	var after float64
	var err error
	if d > 0 || !known {
		if before, err = t.measurePeak(ctx, g.All, t.solver, max(d, shortPeak)); err != nil {
			return err
		}
	}
	if err := t.solve(ctx, g); err != nil {
		return err
	}
	if d > 0 {
		if after, err = t.measurePeak(ctx, g.All, t.solver, d); err != nil {
			return err
		}
	}
	t.share.Peak = max(before, after)
	t.peaks[working] = t.share.Peak
	return nil
}

// solve is the timed part.
func (t *test) solve(ctx context.Context, g *grid.Grid) error {
	t.watch = newWatch(t.Job, g.All.Size())
	var meter *machine.EnergyMeter
	if err := g.All.Barrier(ctx); err != nil { // so that no meter counts the wait for a late rank
		return err
	}
	if t.neighbors(g.All.Size())[0] == g.All.Rank() {
		meter = startEnergy()
	}
	err := g.All.Barrier(ctx)
	if err == nil {
		t.watch.start = time.Now()
		err = t.solver.Solve(ctx)
		t.watch.end = time.Now()
	}
	if energy, ok := meter.Stop(); ok {
		t.share.Energy = &energy
	}
	t.share.Seconds = t.watch.end.Sub(t.watch.start).Seconds()
	t.share.Progress, t.share.Startup = t.solver.Progress(), t.watch.startup

	var singular *lu.SingularError
	switch {
	case errors.Is(err, lu.ErrStopped):
		t.share.Stopped = true
	case errors.As(err, &singular):
		t.share.Singular = singular.Error()
	case err != nil:
		return err
	}
	return t.watch.laggard.finish(ctx)
}

var startEnergy = machine.Local().StartEnergy

func (t *test) release() error {
	solver := t.solver
	if solver == nil {
		return nil
	}
	t.solver = nil
	return solver.Close()
}
