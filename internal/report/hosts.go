package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gohpl/gohpl/internal/linpack"
)

// hostRows is how many hosts the summary shows. The JSON record has them all.
const hostRows = 32

// Hosts writes what explains a test's score: a table of each host's update rate
// and waiting time, slowest first, then the phases and the energy. It leaves the
// record's Warnings to the caller, and writes nothing for a test without hosts.
func Hosts(w io.Writer, r *linpack.Record) error {
	if len(r.Hosts) == 0 {
		return nil
	}
	var b strings.Builder
	header, rows := HostTable(r)
	title := "Hosts"
	switch {
	case len(rows) > hostRows:
		title = fmt.Sprintf("The slowest %d of %d hosts", hostRows, len(rows))
		rows = rows[:hostRows]
	case len(rows) > 1:
		title = "Hosts, slowest first,"
	}
	fmt.Fprintf(&b, "\n%s for N=%d, NB=%d, grid %s:\n", title, r.N, r.NB, Grid(r))
	if err := Table(&b, header, rows); err != nil {
		return err
	}
	if len(r.SlowHosts) > 0 {
		fmt.Fprintln(&b, Guard("Clearly slower than the rest: "+strings.Join(r.SlowHosts, ", ")))
	}
	if line := phaseLine(r.Phases); line != "" {
		fmt.Fprintln(&b, line)
	}
	if e := r.Energy; e != nil {
		fmt.Fprintln(&b, Guard(fmt.Sprintf("Energy: %s J, %s Gflops/W, from %s (%s)",
			Number(e.Joules), Number(e.GflopsPerWatt), strings.Join(e.Domains, ", "), linpack.EnergyNote)))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// HostTable returns a row for each of a test's hosts, slowest per thread first.
func HostTable(r *linpack.Record) (header []string, rows [][]string) {
	perThread := func(h linpack.Host) float64 { return h.UpdateGflops / float64(max(h.Threads, 1)) }
	hosts := slices.SortedStableFunc(slices.Values(r.Hosts), func(a, b linpack.Host) int {
		return cmp.Compare(perThread(a), perThread(b))
	})
	for _, h := range hosts {
		var notes []string
		if slices.Contains(r.SlowHosts, h.Name) {
			notes = append(notes, "slow")
		}
		if h.Cores > 0 && h.Threads > h.Cores {
			notes = append(notes, "more threads than cores")
		}
		link := h.Interface
		if h.LinkMbps > 0 {
			link += fmt.Sprintf(" %g Gb/s", float64(h.LinkMbps)/1000)
		}
		rows = append(rows, []string{
			h.Name, strconv.Itoa(h.Ranks), fmt.Sprintf("%d/%d", h.Threads, h.Cores),
			Number(h.UpdateGflops), Number(perThread(h)), fmt.Sprintf("%.2f", h.WaitSeconds),
			link, h.Governor, h.HugePages, strings.Join(notes, ", "),
		})
	}
	return DropEmpty([]string{
		"Host", "Ranks", "Threads/cores", "Update Gflops", "Per thread", "Waiting s", "Link", "Governor", "Huge pages", "Note",
	}, rows)
}

// Phase is one part of a test's time.
type Phase struct {
	Name    string
	Seconds float64
}

// ListPhases names the phases, in the order in which reports show them.
func ListPhases(p linpack.Phases) []Phase {
	return []Phase{
		{"update", p.Update}, {"panel", p.Panel}, {"exchange", p.Exchange},
		{"broadcast", p.Broadcast}, {"waiting", p.Waiting}, {"solve", p.Solve},
	}
}

// PhaseTotal returns the sum of the phases.
func PhaseTotal(p linpack.Phases) float64 {
	total := 0.0
	for _, phase := range ListPhases(p) {
		total += phase.Seconds
	}
	return total
}

func phaseLine(p linpack.Phases) string {
	total := PhaseTotal(p)
	if total <= 0 {
		return ""
	}
	var parts []string
	for _, phase := range ListPhases(p) {
		parts = append(parts, phase.Name+" "+Percent(phase.Seconds/total))
	}
	return "Time: " + strings.Join(parts, ", ")
}
