package run

import (
	"fmt"
	"time"

	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
)

const (
	// A bar is redrawn this often, which keeps its cost far below a thousandth.
	barPeriod = 250 * time.Millisecond
	// A log gets lines once a test has run this long, unless it asked for them.
	quietTime = time.Minute
	// Lines come at a tenth of the time that has passed, within these bounds.
	minLinePeriod, maxLinePeriod = 2 * time.Second, 5 * time.Minute
)

// A pace decides when a test's progress is worth showing.
type pace struct {
	terminal bool
	next     time.Duration
}

// newPace returns the pace of one test. If eager, it shows the very first step.
func newPace(terminal, eager bool) pace {
	switch {
	case eager:
		return pace{terminal, 0}
	case terminal:
		return pace{terminal, barPeriod}
	}
	return pace{terminal, quietTime}
}

func (p *pace) due(elapsed time.Duration) bool {
	if elapsed < p.next {
		return false
	}
	p.next = elapsed + barPeriod
	if !p.terminal {
		p.next = elapsed + min(max(elapsed/10, minLinePeriod), maxLinePeriod)
	}
	return true
}

func testLabel(p linpack.Params) string {
	return fmt.Sprintf("N=%d NB=%d %dx%d", p.N, p.NB, p.P, p.Q)
}

// showProgress returns the function that shows one test's progress on display.
func showProgress(display *report.Progress, label string, eager bool) func(linpack.Progress) {
	pace := newPace(display.Terminal(), eager)
	return func(at linpack.Progress) {
		if pace.due(at.Elapsed) {
			display.Show(label, at)
		}
	}
}
