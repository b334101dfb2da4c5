package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gohpl/gohpl/internal/linpack"
)

// Scored reports whether a test ran to its end without failing, so that its
// rate is a score.
func Scored(r *linpack.Record) bool {
	return r.Status == linpack.Passed || r.Status == linpack.Unchecked
}

// standing lists the statuses from the most to the least trustworthy rate.
var standing = []linpack.Status{
	linpack.Passed, linpack.Unchecked, linpack.Projected, linpack.Interrupted, linpack.Failed, linpack.Skipped,
}

// CompareRecords orders tests from best to worst: scores by rate, and then
// projections, interrupted tests and failures, however fast those were.
func CompareRecords(a, b *linpack.Record) int {
	class := func(r *linpack.Record) int {
		if Scored(r) {
			return 0
		}
		return slices.Index(standing, r.Status)
	}
	return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(b.Gflops, a.Gflops))
}

// Grid writes a test's process grid, such as "2x3".
func Grid(r *linpack.Record) string { return fmt.Sprintf("%dx%d", r.P, r.Q) }

// rankingRows is how many tests a Ranking shows.
const rankingRows = 20

// Ranking is the table that ends a run of several tests. It keeps only the best
// ones, so its memory does not grow. The zero Ranking is empty.
type Ranking struct {
	best  []linpack.Record
	total int
}

// Add enters a test, unless it was skipped.
func (k *Ranking) Add(r *linpack.Record) {
	if r.Status == linpack.Skipped {
		return
	}
	k.total++
	k.best = append(k.best, *r)
	slices.SortStableFunc(k.best, func(a, b linpack.Record) int { return CompareRecords(&a, &b) })
	k.best = k.best[:min(len(k.best), rankingRows)]
}

// Write writes the table, or nothing for fewer than two tests.
func (k *Ranking) Write(w io.Writer) error {
	if k.total < 2 {
		return nil
	}
	title := fmt.Sprintf("The %d tests, best first:", k.total)
	if k.total > len(k.best) {
		title = fmt.Sprintf("The best %d of %d tests:", len(k.best), k.total)
	}
	if _, err := fmt.Fprintf(w, "\n%s\n", title); err != nil {
		return err
	}
	var rows [][]string
	for i := range k.best {
		r := &k.best[i]
		rows = append(rows, []string{
			strconv.Itoa(i + 1), strconv.Itoa(r.N), strconv.Itoa(r.NB), Grid(r), ShortVariant(r.Variant),
			Number(r.Seconds), Number(r.Gflops), IfKnown(r.PeakShare, Percent), string(r.Status),
		})
	}
	header, rows := DropEmpty([]string{"#", "N", "NB", "Grid", "Variant", "Seconds", "Gflops", "Of peak", "Status"}, rows)
	return Table(w, header, rows)
}

// IfKnown formats x, or returns "" if x is 0, which stands for unknown.
func IfKnown(x float64, format func(float64) string) string {
	if x == 0 {
		return ""
	}
	return format(x)
}
