package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/gohpl/gohpl/internal/linpack"
)

// Progress shows how far a test has got: as a bar that redraws itself on a
// terminal, and elsewhere as timestamped lines. It is safe for concurrent use.
// Errors are dropped, since a run must not fail for want of a progress line.
type Progress struct {
	w       io.Writer
	columns func() int // nil unless w is a terminal
	now     func() time.Time

	mu    sync.Mutex
	drawn int // the width of the bar on the screen
}

// NewProgress returns a display on w, which should not be [Guarded]: it guards
// its own text, and needs to see whether w is a terminal.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{w: w, now: time.Now}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.columns = func() int {
			if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return p
}

// Terminal reports whether Show draws a bar, and so may be called often.
func (p *Progress) Terminal() bool { return p.columns != nil }

// Show draws the bar, or writes one line. The label names the test.
func (p *Progress) Show(label string, at linpack.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := at.Left.Round(time.Second)
	slowest := ""
	if at.SlowestHost != "" {
		slowest = ", slowest host " + at.SlowestHost
	}
	if !p.Terminal() {
		fmt.Fprintln(p.w, Guard(fmt.Sprintf("%s %s: %s done, %s Gflops now, %v left, projected score %s Gflops%s",
			p.now().Format(time.RFC3339), label, Percent(at.Done), Number(at.Gflops), left, Number(at.Projected), slowest)))
		return
	}
	// The last column stays free, or the terminal would wrap.
	room := p.columns() - 1
	figures := Guard(fmt.Sprintf("%6s, %s Gflops, %v left%s", Percent(at.Done), Number(at.Gflops), left, slowest))
	line := []rune(withBar(Guard(label), at.Done, figures, room))
	line = line[:min(len(line), room)]
	fmt.Fprintf(p.w, "\r%-*s", min(p.drawn, room), string(line))
	p.drawn = len(line)
}

// withBar puts a bar, and the label, before the figures if there is room.
func withBar(label string, done float64, figures string, room int) string {
	const width = 20
	filled := min(max(int(done*width), 0), width)
	bar := "[" + strings.Repeat("#", filled) + strings.Repeat(".", width-filled) + "]"
	for _, line := range []string{label + " " + bar + figures, bar + figures} {
		if len(line) <= room {
			return line
		}
	}
	return figures
}

// Clear wipes the bar, if one is drawn. Call it before other output.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.drawn, "")
		p.drawn = 0
	}
}
