package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
)

// A Request says which tests to run, and what to report beside HPL's text.
type Request struct {
	Input
	JSON      string        // a file to append the records to
	Progress  bool          // show progress from the start of each test
	StopAfter time.Duration // see [linpack.Control]
}

// Tests runs the tests of a request in netlib's order. It returns an error if
// any failed or was skipped, once it has run the rest.
func Tests(ctx context.Context, o *Options, req Request) error {
	input, err := req.prepare(o)
	if err != nil {
		return err
	}
	return Start(ctx, o, input.ranks, func(ctx context.Context, s *Session) (err error) {
		plan, err := input.share(ctx, s)
		if err != nil {
			return err
		}
		file, err := plan.complete(s.Comm.Size(), s.Kernel)
		if err != nil {
			return err
		}
		var out results
		defer closing(&err, out.close)
		_, err = OnRoot(ctx, s, func() (bool, error) { return true, out.begin(s, file, req.JSON) })
		if err != nil {
			return err
		}
		return s.runTests(ctx, file, req, &out)
	})
}

func (s *Session) runTests(ctx context.Context, file *hpldat.File, req Request, out *results) error {
	display := report.NewProgress(s.options.stderr())
	for test := range file.Tests() {
		p := linpack.Params(test)
		s.Warn(s.ExcessThreads(p)...)
		record, err := s.Run(ctx, p, linpack.Control{
			StopAfter: req.StopAfter,
			Progress:  showProgress(display, testLabel(p), req.Progress),
			Interrupted: func(record linpack.Record) {
				display.Clear()
				if err := errors.Join(out.add(&record), out.end(s.options.stderr())); err != nil {
					s.Warn(err.Error())
				}
			},
		})
		if err != nil {
			return err
		}
		if !s.Root() {
			continue
		}
		display.Clear()
		if err := out.add(&record); err != nil {
			return err
		}
		s.explain(&record, file.Device)
	}
	if !s.Root() {
		return nil
	}
	return Orderly(errors.Join(out.end(s.options.stderr()), out.verdict()))
}

// explain warns of what the user may not have learnt about a test otherwise.
func (s *Session) explain(r *linpack.Record, device hpldat.Device) {
	if r.Status == linpack.Skipped && device == hpldat.OutputFile {
		s.options.Warn("skipped a test: " + r.Reason)
	}
	s.warnOfTest(r)
	for _, host := range r.SlowHosts {
		s.Warn(fmt.Sprintf("%s is clearly slower than the other hosts", host))
	}
}
