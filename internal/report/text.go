package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/gohpl/gohpl/internal/linpack"
)

var (
	doubleRule = strings.Repeat("=", 80) + "\n"
	singleRule = strings.Repeat("-", 80) + "\n"
)

// These parts of HPL's lines are both written and looked for.
const (
	rowHeader     = "T/V                N    NB     P     Q               Time                 Gflops"
	startLabel    = "HPL_pdgesv() start time "
	endLabel      = "HPL_pdgesv() end time   "
	residualLabel = "||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)="
)

// Text writes netlib HPL's output: Begin, then Record for each test, then End.
// Each call is one Write, so a result appears whole as its test ends.
type Text struct {
	w         io.Writer
	unchecked bool // the threshold turns the check off
	headed    bool // the header has been written
	counts    map[linpack.Status]int
}

// NewText returns a Text that writes to w, which must not be [Guarded].
func NewText(w io.Writer) *Text { return &Text{w: w, counts: map[linpack.Status]int{}} }

// Note writes a remark of gohpl's own, guarded, as one line.
func (t *Text) Note(line string) error { return t.write(Guard(line) + "\n") }

// Record writes one test's result. Only a test that ran to its end gets a row.
func (t *Text) Record(r *linpack.Record) error {
	t.counts[r.Status]++
	if r.Status == linpack.Unchecked {
		t.unchecked = true
	}
	test := fmt.Sprintf("N=%d, NB=%d, grid %s, variant %s", r.N, r.NB, Grid(r), ShortVariant(r.Variant))
	switch r.Status {
	case linpack.Skipped:
		return t.remark("Skipped %s: %s", test, r.Reason)
	case linpack.Interrupted:
		return t.remark("Interrupted %s%s, at %s Gflops so far: %s", test, howFar(r.Partial), Number(r.Gflops), r.Reason)
	case linpack.Projected:
		return t.remark("Stopped %s%s. Projected, not measured: %s Gflops in %s s.",
			test, howFar(r.Partial), Number(r.Gflops), Number(r.Seconds))
	default:
		return t.result(r)
	}
}

func howFar(p *linpack.Partial) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf(" after %s s and %s of the work", Number(p.Seconds), Percent(p.Done))
}

func (t *Text) remark(format string, args ...any) error {
	return t.write(doubleRule + Guard(fmt.Sprintf(format, args...)) + "\n")
}

func (t *Text) result(r *linpack.Record) error {
	var b strings.Builder
	if r.Checked() || !t.headed {
		b.WriteString(doubleRule + rowHeader + "\n" + singleRule)
		t.headed = true
	}
	fmt.Fprintf(&b, "%s%12d %5d %5d %5d %18.2f    %19.4e\n", r.Variant, r.N, r.NB, r.P, r.Q, r.Seconds, r.Gflops)
	fmt.Fprintf(&b, "%s%s\n\n%s%s\n\n", startLabel, r.Start.Format(time.ANSIC), endLabel, r.End.Format(time.ANSIC))
	if r.Status == linpack.Unchecked {
		return t.write(b.String())
	}
	verdict, residual := "PASSED", r.Residual
	if r.Status == linpack.Failed {
		verdict = "FAILED"
		if r.Norms == nil { // it failed before any residual was taken
			residual = linpack.Float(math.NaN())
		}
	}
	fmt.Fprintf(&b, "%s%s %16s ...... %s\n", singleRule, residualLabel, cFloat("%.8e", residual), verdict)
	if r.Status == linpack.Failed && !math.IsNaN(float64(residual)) {
		writeNorms(&b, r.Norms)
	}
	if r.Reason != "" {
		fmt.Fprintln(&b, Guard(r.Reason))
	}
	return t.write(b.String())
}

func writeNorms(b *strings.Builder, n *linpack.Norms) {
	const leader = " . . . . . . . . . . . . . . . . . . . . . . . = "
	for _, norm := range []struct {
		name  string
		value linpack.Float
	}{
		{"||Ax-b||_oo ", n.RInf}, {"||A||_oo", n.AInf}, {"||A||_1 ", n.AOne},
		{"||x||_oo", n.XInf}, {"||x||_1 ", n.XOne}, {"||b||_oo", n.BInf},
	} {
		fmt.Fprintf(b, "%s%s%18s\n", norm.name, leader[len(norm.name):], cFloat("%.6f", norm.value))
	}
}

// cFloat formats x as C does, which spells "nan" and "inf" in lower case.
func cFloat(format string, x linpack.Float) string {
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf(format, float64(x)), "+"))
}

// End writes the summary. Its counts are netlib's, so tests that stopped early
// are not among them, and get a line of their own.
func (t *Text) End() error {
	var b strings.Builder
	passed, failed := t.counts[linpack.Passed], t.counts[linpack.Failed]
	unchecked, skipped := t.counts[linpack.Unchecked], t.counts[linpack.Skipped]
	count := func(n int, what string) { fmt.Fprintf(&b, "%15d tests %s\n", n, what) }
	fmt.Fprintf(&b, "%s\nFinished %6d tests with the following results:\n", doubleRule, passed+failed+unchecked+skipped)
	if t.unchecked {
		count(unchecked, "completed without checking,")
	} else {
		count(passed, "completed and passed residual checks,")
	}
	if !t.unchecked || failed > 0 {
		count(failed, "completed and failed residual checks,")
	}
	count(skipped, "skipped because of illegal input values.")
	if early := t.counts[linpack.Projected] + t.counts[linpack.Interrupted]; early > 0 {
		fmt.Fprintf(&b, "Besides these, %s stopped before the end.\n", Count(early, "test"))
	}
	b.WriteString(singleRule + "\nEnd of Tests.\n" + doubleRule)
	return t.write(b.String())
}

func (t *Text) write(text string) error {
	_, err := io.WriteString(t.w, text)
	return err
}
