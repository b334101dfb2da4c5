package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gohpl/gohpl/internal/linpack"
)

const tornWarning = "skipped a record that is cut short"

// recordStart is how gohpl begins every record.
const recordStart = `{"schema"`

// jsonLine reads the records on a line. There are several where something was
// appended to a file that lacked its final newline, or had a torn last line.
func (in *reader) jsonLine(line string) error {
	parts := []string{line}
	if !json.Valid([]byte(line)) {
		parts = strings.Split(strings.ReplaceAll(line, recordStart, "\n"+recordStart), "\n")
	}
	for _, part := range parts {
		if err := in.jsonValues(strings.TrimRight(part, "\ufeff\x00")); err != nil {
			return err
		}
	}
	return nil
}

func (in *reader) jsonValues(line string) error {
	values := json.NewDecoder(strings.NewReader(line))
	for {
		var raw json.RawMessage
		switch err := values.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			// Not only the last line: a later run may have appended since.
			in.warn(in.line, tornWarning)
			return nil
		case err != nil:
			return fmt.Errorf("damaged record: %w", err)
		}
		record, err := parseRecord(raw)
		if err != nil {
			return err
		}
		in.closeRow()
		in.Records = append(in.Records, record)
	}
}

func parseRecord(raw json.RawMessage) (linpack.Record, error) {
	// The schema comes first, since a newer one may change any other key's type.
	var r linpack.Record
	var keys map[string]json.RawMessage
	if json.Unmarshal(raw, &keys) != nil || json.Unmarshal(keys["schema"], &r.Schema) != nil || r.Schema < 1 {
		return r, fmt.Errorf(`"schema" must be a positive integer, not %.40s`, keys["schema"])
	}
	if r.Schema > linpack.Schema {
		return r, fmt.Errorf("the record has schema %d, and this gohpl reads up to schema %d: use a newer gohpl",
			r.Schema, linpack.Schema)
	}
	for _, key := range []string{"n", "nb", "p", "q", "status", "seconds", "gflops"} {
		if value, ok := keys[key]; !ok || string(value) == "null" {
			return r, fmt.Errorf("the record lacks %q", key)
		}
	}
	if err := json.Unmarshal(raw, &r); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return r, fmt.Errorf("%q cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "Params."), wrong.Value)
		}
		if wrong, ok := errors.AsType[*time.ParseError](err); ok {
			return r, fmt.Errorf("the time %q is not in the form 2026-03-14T09:26:53+01:00", wrong.Value)
		}
		return r, err
	}
	if !slices.Contains(standing, r.Status) {
		return r, fmt.Errorf("unknown status %.40q", r.Status)
	}
	return r, checkFigures(&r)
}

// maxFigure is far above any time or rate, and its inverse far below, which
// keeps their sums and ratios finite.
const maxFigure = 1e30

// checkFigures refuses a test that no run can have produced.
func checkFigures(r *linpack.Record) error {
	// A test that never started, as on a dead host, may have no block size or grid.
	if least := min(r.NB, r.P, r.Q); r.N < 0 || least < 0 || least == 0 && Scored(r) {
		return fmt.Errorf("no test can have N=%d and NB=%d on a %s grid", r.N, r.NB, Grid(r))
	}
	possible := func(x float64) bool { return x == 0 || x > 1/maxFigure && x < maxFigure }
	for _, s := range append([]linpack.Sample{{Seconds: r.Seconds, Gflops: r.Gflops}}, r.Samples...) {
		if !possible(s.Seconds) || !possible(s.Gflops) {
			return fmt.Errorf("%g Gflops in %g s is not a possible result", s.Gflops, s.Seconds)
		}
	}
	for _, phase := range ListPhases(r.Phases) {
		// A phase that is found by subtraction may be a rounding error below 0.
		if !possible(math.Abs(phase.Seconds)) {
			return fmt.Errorf("%g s is not a possible time for the %s phase", phase.Seconds, phase.Name)
		}
	}
	return nil
}
