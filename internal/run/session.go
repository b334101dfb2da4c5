package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/launch"
)

// Options say how to start a job, and where its words go.
type Options struct {
	Launch launch.Options // but for Ranks, Version, Threads and Warn, which are filled in
	linpack.Config
	// Stdout and Stderr default to the process's own.
	Stdout, Stderr io.Writer
}

func (o *Options) stdout() io.Writer { return cmp.Or[io.Writer](o.Stdout, os.Stdout) }
func (o *Options) stderr() io.Writer { return cmp.Or[io.Writer](o.Stderr, os.Stderr) }

// Warn prints a warning.
func (o *Options) Warn(message string) {
	fmt.Fprintln(o.stderr(), report.Guard("gohpl: warning: "+message))
}

// Local reports whether gohpl itself chooses the number of ranks, because
// neither a launcher nor a hostfile does.
func (o *Options) Local() bool {
	return launch.Self().Launcher == "" && o.Launch.Hostfile == "" && o.Launch.Hosts == nil
}

// rankAdvice returns the end of a sentence about a grid that the job is too small for.
func (o *Options) rankAdvice() string {
	if !o.Local() && (launch.Self().Launcher != "parent" || o.Launch.Hostfile != "") {
		return ""
	}
	return fmt.Sprintf("; gohpl starts at most %d ranks by itself, so use a launcher", maxLocalRanks)
}

func (o *Options) launchOptions(ranks int) launch.Options {
	lo := o.Launch
	lo.Ranks, lo.Version, lo.Threads, lo.Warn, lo.Stderr = ranks, o.Version, o.Threads, o.Warn, o.Stderr
	return lo
}

// A Session is one rank's view of a running job.
type Session struct {
	*linpack.Job
	Rank *launch.Rank

	options *Options
	warned  map[string]bool
	spoken  []string // the topics of the launch's own warnings
}

// Start starts a job, of that many ranks if it is [Options.Local], and calls f
// on each rank once they have agreed on a kernel.
func Start(ctx context.Context, o *Options, ranks int, f func(context.Context, *Session) error) error {
	return startRanks(ctx, o, ranks, func(ctx context.Context, s *Session) error {
		var err error
		config := o.Config
		config.RankAdvice = o.rankAdvice()
		s.Job, err = linpack.Join(ctx, s.Rank, s.Rank.Comm, config)
		if refusal, ok := errors.AsType[*linpack.KernelError](err); ok {
			if refusal.Faulty {
				return Orderly(err)
			}
			return Orderly(BadInput(fmt.Errorf("-kernel: %w", err)))
		}
		if err != nil {
			return err
		}
		s.Warn(s.Warnings...)
		return f(ctx, s)
	})
}

// startRanks is [Start] for sessions that have no Job yet.
func startRanks(ctx context.Context, o *Options, ranks int, f func(context.Context, *Session) error) error {
	if o.Launch.Hostfile != "" && launch.Self().Launcher == "" {
		if _, err := launch.ReadHostfile(o.Launch.Hostfile); err != nil {
			return BadInput(err)
		}
	}
	var verdict error
	var spoken []string
	options := o.launchOptions(ranks)
	options.Warn = func(message string) {
		o.Warn(message)
		if topic := coreTopic(message); topic != "" {
			spoken = append(spoken, topic)
		}
	}
	err := launch.Run(ctx, options, func(ctx context.Context, r *launch.Rank) error {
		s := &Session{Rank: r, options: o, warned: map[string]bool{}, spoken: spoken}
		err := f(ctx, s)
		if _, ok := errors.AsType[orderlyError](err); !ok {
			return err
		}
		if s.Root() {
			verdict = err
		}
		return nil
	})
	return cmp.Or(err, verdict)
}

// Root reports whether this is rank 0, which does the job's input and output.
func (s *Session) Root() bool { return s.Rank.Comm.Rank() == 0 }

// Warn prints each of rank 0's warnings the first time that it is given.
func (s *Session) Warn(messages ...string) {
	for _, message := range messages {
		if s.Root() && !s.warned[message] {
			s.warned[message] = true
			s.options.Warn(message)
		}
	}
}

// coreTopic returns the subject of a warning that both the launch and a test's
// record may give, each in its own words, or "" for any other warning.
func coreTopic(warning string) string {
	for _, topic := range []string{"ranks outnumber", "unequal cores"} {
		if strings.Contains(warning, topic) {
			return topic
		}
	}
	return ""
}

// warnOfTest prints those of a record's warnings that are news.
func (s *Session) warnOfTest(r *linpack.Record) {
	for _, warning := range r.Warnings {
		if !slices.Contains(s.spoken, coreTopic(warning)) {
			s.Warn(warning)
		}
	}
}

// OnRoot calls f on rank 0 and returns its result on every rank. If f fails,
// every rank gets an [Orderly] error.
func OnRoot[T any](ctx context.Context, s *Session, f func() (T, error)) (T, error) {
	var outcome struct {
		Value  T
		Failed bool
	}
	var failure error
	if s.Root() {
		outcome.Value, failure = f()
		outcome.Failed = failure != nil
	}
	outcome, err := share.FromRoot(ctx, s.Rank.Comm, outcome)
	if err == nil && outcome.Failed {
		err = Orderly(cmp.Or(failure, launch.ErrReported))
	}
	return outcome.Value, err
}

// describeJob says where the job runs and how its ranks talk.
func (s *Session) describeJob() string {
	line := fmt.Sprintf("%s on %s, kernel %s, transport %s",
		report.Count(s.Comm.Size(), "rank"), report.Count(len(s.Hosts), "host"), s.Kernel, s.Transport())
	if s.Rank.Interface != "" {
		speed := "link speed unknown"
		if s.Rank.LinkMbps > 0 {
			speed = fmt.Sprintf("%d Mbit/s", s.Rank.LinkMbps)
		}
		line += fmt.Sprintf(", interface %s (%s)", s.Rank.Interface, speed)
	}
	return line
}
