package run

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/lu"
)

// A BurnIn says what [Burn] repeats, and for how long.
type BurnIn struct {
	Request // without a Path or an N, the size is chosen to suit For
	For     time.Duration
}

const (
	// A burn-in whose first repeats all differ gives up after this many.
	maxUnconfirmed = 4
	// A chosen N takes about 1/plannedRepeats of the time, and at most
	// burnMemoryShare of any host's memory.
	plannedRepeats  = 12
	burnMemoryShare = 0.8
	probeN          = 2000
)

// Burn repeats one solve, and returns an error if any repeat fails its check or
// differs from the others in a single bit.
func Burn(ctx context.Context, o *Options, b BurnIn) error {
	o.Command = "burn"
	if b.Path == "" {
		b.File = openDefaults()
		b.File.N = []int{probeN}
	}
	input, err := b.prepare(o)
	if err != nil {
		return err
	}
	if b.Path == "" && b.P == nil && o.Local() {
		input.ranks = rankPerShare(o) // so that blame falls on a core
	}
	return Start(ctx, o, input.ranks, func(ctx context.Context, s *Session) (err error) {
		deadline := time.Now().Add(b.For)
		plan, err := input.share(ctx, s)
		if err != nil {
			return err
		}
		s.Warn(onlyFirstTest(plan)...)
		log, err := s.openLog(ctx, b.JSON)
		if err != nil {
			return err
		}
		defer closing(&err, log.Close)
		file, err := plan.complete(s.Comm.Size(), s.Kernel)
		if err != nil {
			return err
		}
		p, tally := first(file), newTally(s, log)
		if b.Path == "" && b.N == nil {
			if p.N, err = s.sizeBurn(ctx, p, b.For, tally); err != nil {
				return err
			}
		}
		run := burn{Session: s, params: p, eager: b.Progress, tally: tally}
		run.tally.say("Repeating N=%d, NB=%d on a %dx%d grid for %s. The job has %s.", p.N, p.NB, p.P, p.Q, b.For, s.describeJob())
		err = run.until(ctx, deadline)
		// Repeats that nothing has confirmed or refuted are results all the same.
		for _, r := range run.unconfirmed {
			run.tally.add(r)
		}
		verdict := run.tally.conclude()
		if err != nil {
			return errors.Join(err, verdict)
		}
		return Orderly(verdict)
	})
}

// sizeBurn chooses N from the rate of a short solve, and from the hosts' memory.
func (s *Session) sizeBurn(ctx context.Context, p linpack.Params, total time.Duration, t *tally) (int, error) {
	probe, err := s.Run(ctx, p, linpack.Control{})
	if probe.Status == linpack.Failed {
		t.sizingFailed(&probe)
	}
	if err != nil || probe.Gflops == 0 {
		return p.N, err
	}
	// A small solve runs far below the rate of a large one on a large job.
	rate := 1e9 * max(probe.Gflops, probe.PeakGflops/2)
	n := int(math.Cbrt(1.5 * rate * total.Seconds() / plannedRepeats))
	return max(p.NB, min(n, s.LargestN(p, burnMemoryShare))/p.NB*p.NB), nil
}

// burn is one rank's state during [Burn].
type burn struct {
	*Session
	params linpack.Params
	eager  bool
	tally  *tally

	// The first repeat may be the bad one, so a repeat becomes the reference
	// only once another has matched it. Until then none can be judged.
	reference   *repeat
	unconfirmed []*repeat
}

// until repeats the solve while another fits before rank 0's deadline, and in
// any case until two repeats agree.
func (b *burn) until(ctx context.Context, deadline time.Time) error {
	b.Warn(b.ExcessThreads(b.params)...)
	display := report.NewProgress(b.options.stderr())
	for number, more := 1, true; more; number++ {
		began := time.Now()
		r := &repeat{number: number}
		if b.reference != nil {
			r.hashes = make([]lu.Hash, 0, len(b.reference.hashes))
		}
		var err error
		r.record, err = b.Run(ctx, b.params, linpack.Control{
			Progress: showProgress(display, testLabel(b.params), b.eager),
			Hash:     func(h lu.Hash) { r.hashes = append(r.hashes, h) },
		})
		display.Clear()
		if err != nil || r.record.Status == linpack.Skipped {
			b.unconfirmed = append(b.unconfirmed, r)
			return err
		}
		if err := b.judge(ctx, r); err != nil {
			return err
		}
		if len(b.unconfirmed) == maxUnconfirmed {
			return b.condemn(ctx)
		}
		more = b.tally.err == nil && (b.reference == nil || time.Since(began) < time.Until(deadline))
		if more, err = share.FromRoot(ctx, b.Comm, more); err != nil {
			return err
		}
	}
	return nil
}

// judge counts a repeat, and any before it that it helps to judge.
func (b *burn) judge(ctx context.Context, r *repeat) error {
	if b.reference != nil {
		return b.count(ctx, r, b.reference)
	}
	earlier := b.unconfirmed
	b.unconfirmed = append(b.unconfirmed, r)
	for _, candidate := range earlier {
		d, err := b.compare(ctx, r, candidate)
		if err != nil {
			return err
		}
		if d.Reason == "" {
			b.reference = candidate
			break
		}
		// Say so at once, since the next repeat may be hours away.
		b.tally.differs(r, candidate, d)
	}
	for b.reference != nil && len(b.unconfirmed) > 0 {
		if err := b.count(ctx, b.unconfirmed[0], b.reference); err != nil {
			return err
		}
		b.unconfirmed = b.unconfirmed[1:]
	}
	return nil
}

// condemn fails all the repeats, when no two of them agree.
func (b *burn) condemn(ctx context.Context) error {
	all := b.unconfirmed
	b.unconfirmed = nil
	for i, r := range all {
		if err := b.count(ctx, r, all[(i+1)%len(all)]); err != nil {
			return err
		}
	}
	return nil
}

func (b *burn) count(ctx context.Context, r, reference *repeat) error {
	d, err := b.compare(ctx, r, reference)
	if err != nil {
		return err
	}
	if d.Reason != "" {
		r.record.Status, r.record.Reason, r.record.Culprit = linpack.Failed, d.Reason, d.Culprit
	}
	b.tally.add(r)
	return nil
}
