package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/launch"
)

// create opens a file for results, and fails now rather than after a test if it
// is unwritable or its disk is full.
func create(path string, mode int) (io.WriteCloser, error) {
	file, err := launch.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return nil, BadInput(err)
	}
	if err := report.CheckRoom(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SameFile reports whether two paths name one ordinary file, which may be yet to
// come. A terminal or a pipe holds nothing to lose, and may serve twice.
func SameFile(a, b string) bool {
	infoA, err := os.Stat(a)
	if err == nil {
		infoB, _ := os.Stat(b)
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	dirA, _ := os.Stat(filepath.Dir(a))
	dirB, _ := os.Stat(filepath.Dir(b))
	return filepath.Clean(a) == filepath.Clean(b) || filepath.Base(a) == filepath.Base(b) && os.SameFile(dirA, dirB)
}

// A Log appends records to the file of a -json flag. The zero Log drops them.
type Log struct {
	file io.Closer
	log  *report.Log
}

// OpenLog opens a log, or returns the zero Log for an empty path.
func OpenLog(path string) (Log, error) {
	if path == "" {
		return Log{}, nil
	}
	file, err := create(path, os.O_APPEND)
	if err != nil {
		return Log{}, fmt.Errorf("-json: %w", err)
	}
	return Log{file, report.NewLog(file)}, nil
}

// Append adds one record.
func (l Log) Append(r *linpack.Record) error {
	if l.log == nil {
		return nil
	}
	return l.log.Append(r)
}

// Close closes the file.
func (l Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// openLog opens a log on rank 0. The other ranks get the zero Log.
func (s *Session) openLog(ctx context.Context, path string) (log Log, err error) {
	_, err = OnRoot(ctx, s, func() (opened bool, err error) {
		log, err = OpenLog(path)
		return err == nil, err
	})
	return log, err
}

// results is where rank 0 puts the results of an ordinary run.
type results struct {
	log     Log
	file    io.Closer // nil unless HPL's text goes to a file
	text    *report.Text
	ranking report.Ranking
	best    *linpack.Record

	tests, failed, skipped int
}

// begin opens the outputs and writes the banner and the echo.
func (r *results) begin(s *Session, file *hpldat.File, logPath string) (err error) {
	// The log comes first, so that a mistake there does not cost the old text.
	if r.log, err = OpenLog(logPath); err != nil {
		return err
	}
	w := s.options.stdout()
	switch file.Device {
	case hpldat.Stdout:
	case hpldat.Stderr:
		w = s.options.stderr()
	case hpldat.OutputFile:
		out, err := create(file.Output, os.O_TRUNC)
		if err != nil {
			return fmt.Errorf("the output file on line 3 of the input: %w", err)
		}
		w, r.file = out, out
	}
	r.text = report.NewText(w)
	if err := r.text.Begin(s.options.Version, file); err != nil {
		return err
	}
	return r.text.Note("The job has " + s.describeJob() + ".")
}

// add writes one result to both outputs, even if one of them fails.
func (r *results) add(record *linpack.Record) error {
	r.tests++
	switch record.Status {
	case linpack.Failed:
		r.failed++
	case linpack.Skipped:
		r.skipped++
	}
	r.ranking.Add(record)
	if record.Hosts != nil && (r.best == nil || report.CompareRecords(record, r.best) < 0) {
		r.best = record
	}
	return errors.Join(r.log.Append(record), r.text.Record(record))
}

// end writes HPL's summary, and then the ranking and the best test's hosts to stderr.
func (r *results) end(stderr io.Writer) error {
	err := r.text.End()
	// Like warnings, these tables are not worth failing a run for.
	_ = r.ranking.Write(stderr)
	if r.best != nil {
		_ = report.Hosts(stderr, r.best)
	}
	return err
}

func (r *results) close() error {
	err := r.log.Close()
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

// verdict returns an error if any test failed or was skipped.
func (r *results) verdict() error {
	if r.failed+r.skipped == 0 {
		return nil
	}
	return fmt.Errorf("of %s, %d failed and %d could not run", report.Count(r.tests, "test"), r.failed, r.skipped)
}
