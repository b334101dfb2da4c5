package analysis

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
)

// table is a section that both the terminal and the page show.
type table struct {
	Title  string
	Header []string
	Rows   [][]string
	Notes  []string
}

// Figures says of each column whether it holds numbers.
func (t table) Figures() []bool {
	figures := make([]bool, len(t.Header))
	for i := range figures {
		figures[i] = report.IsFigures(t.Rows, i)
	}
	return figures
}

// ratio returns a test's rate over a divisor, or 0 if either means nothing.
func (t *test) ratio(divisor float64) float64 {
	if divisor == 0 || !t.scored() && t.Status != linpack.Projected {
		return 0
	}
	return t.Gflops / divisor
}

// checked reports whether the test has a residual.
func (t *test) checked() bool {
	return t.Status == linpack.Passed || t.Status == linpack.Failed && (t.Schema == 0 || t.Norms != nil)
}

func (t *test) counterGflopsPerWatt() float64 {
	if t.Energy == nil {
		return 0
	}
	return t.Energy.GflopsPerWatt
}

// ranked returns the table of the best tests: at most limit, unless that is 0.
func (r *Report) ranked(limit int) table {
	shown := r.tests
	out := table{Title: report.Count(len(shown), "test") + ", best first"}
	if limit > 0 && len(shown) > limit {
		shown = shown[:limit]
		out.Title = fmt.Sprintf("The best %d of %d tests", limit, len(r.tests))
	}
	files, _ := group(r.tests, byFile)
	counters := false
	for i, t := range shown {
		var place, residual, file string
		if t.scored() {
			place = strconv.Itoa(i + 1)
		}
		if t.checked() {
			residual = fmt.Sprintf("%.2e", t.Residual)
		}
		if len(files) > 1 {
			file = t.file
		}
		counters = counters || t.Energy != nil
		out.Rows = append(out.Rows, []string{
			place, strconv.Itoa(t.N), strconv.Itoa(t.NB), byGrid(t), report.ShortVariant(t.Variant),
			report.IfKnown(t.Seconds, report.Number), report.IfKnown(t.Gflops, report.Number),
			report.IfKnown(t.ratio(r.options.Rpeak), report.Percent), report.IfKnown(t.PeakShare, report.Percent),
			report.IfKnown(t.watts, report.Number), report.IfKnown(t.ratio(t.watts), report.Number),
			report.IfKnown(t.counterGflopsPerWatt(), report.Number), residual, string(t.Status), file,
		})
	}
	out.Header, out.Rows = report.DropEmpty([]string{
		"#", "N", "NB", "Grid", "Variant", "Seconds", "Gflops", "Of Rpeak", "Of FMA peak",
		"Watts", "Gflops/W", "Gflops/W*", "Residual", "Status", "File",
	}, out.Rows)
	out.Notes = []string{r.tally()}
	if r.options.Rpeak > 0 {
		out.Notes = append(out.Notes, "Rpeak is "+report.Number(r.options.Rpeak)+" Gflops, as stated.")
	}
	if counters {
		out.Notes = append(out.Notes, "* The "+linpack.EnergyNote+".")
	}
	return out
}

// tally counts the tests by status, so that a failure shows even if its row
// does not.
func (r *Report) tally() string {
	statuses, groups := group(r.tests, func(t *test) linpack.Status { return t.Status })
	var parts []string
	for _, status := range statuses {
		parts = append(parts, fmt.Sprintf("%d %s", len(groups[status]), status))
	}
	return "In all: " + strings.Join(parts, ", ") + "."
}
