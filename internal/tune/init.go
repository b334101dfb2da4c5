package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/run"
	"github.com/gohpl/gohpl/launch"
)

// Init writes the HPL.dat that the rules choose: for the job's hosts if a
// launcher or a hostfile gives them, and otherwise for this host or for one
// that is elsewhere.
func Init(ctx context.Context, o *run.Options, t Target, e Elsewhere) error {
	if o.Local() && (e != Elsewhere{} || o.Launch.Transport != launch.TCP) {
		if err := t.check(); err != nil {
			return err
		}
		here, err := imagineSite(ctx, o, e)
		if err != nil {
			return err
		}
		if threads := max(o.Threads, 1); here.Slots*threads > here.Cores {
			o.Warn(fmt.Sprintf("a host has %s, too few for %s of %s",
				report.Count(here.Cores, "core"), report.Count(here.Slots, "rank"), report.Count(threads, "thread")))
		}
		return here.init(o, t)
	}
	return run.Start(ctx, o, localRanks(o.Threads), func(ctx context.Context, s *run.Session) error {
		if _, err := run.OnRoot(ctx, s, func() (bool, error) { return true, t.check() }); err != nil {
			return err
		}
		here, err := measureSite(ctx, o, s)
		if err != nil || !s.Root() {
			return err
		}
		return run.Orderly(here.init(o, t))
	})
}

func (s *site) init(o *run.Options, t Target) error {
	p, err := s.fill(t.Memory)
	if err != nil {
		return err
	}
	if err := t.write(o, p, "Written by gohpl init"); err != nil {
		return err
	}
	lines := []string{"Chose " + s.describeTest(p) + ".", s.describeMemory(p, t.Memory), s.describePrediction(p),
		"The prediction is for " + run.DescribeMachine(s.Machine) + "."}
	if o.Local() && s.Hosts > 1 {
		lines = append(lines, fmt.Sprintf("Have the launcher start %d ranks, %d on each host.", s.ranks, s.Slots))
	}
	return t.tell(o, s.Hosts, s.ranks, lines...)
}

func (s *site) describePrediction(p linpack.Params) string {
	expected := s.Predict(p)
	return fmt.Sprintf("Predicted, not measured: %s, at %s Gflops, which is %s of the peak.",
		run.Seconds(expected.Seconds), report.Number(expected.Gflops), report.Percent(expected.Efficiency))
}

// FirstRun chooses a test that takes this host about that long, says what it
// chose, and runs it.
func FirstRun(ctx context.Context, o *run.Options, length time.Duration) error {
	here, err := imagineSite(ctx, o, Elsewhere{})
	if err != nil {
		return err
	}
	p, err := here.lasting(length)
	if err != nil {
		return err
	}
	note(o, "There is no HPL.dat here, so gohpl chose %s.", here.describeTest(p))
	note(o, "%s", here.describePrediction(p))
	note(o, "For a full-size run, write an HPL.dat with gohpl init or gohpl tune.")
	return run.Tests(ctx, o, run.Request{Input: run.Input{File: hpldat.Single(hpldat.Test(p))}})
}

// lasting returns the rules' choice for a test of about that length, or the
// largest that fits if that is shorter.
func (s *site) lasting(length time.Duration) (linpack.Params, error) {
	largest, err := s.fill(Limit{})
	if err != nil {
		return largest, err
	}
	return wholeBlocks(s.defaults(max(s.OrderFor(largest, length.Seconds()), 1))), nil
}
