package run

import (
	"slices"
	"testing"
	"time"
)

func TestPaceOfALog(t *testing.T) {
	shown := func(eager bool, seconds int) (at []int) {
		p := newPace(false, eager)
		for second := 1; second <= seconds; second++ {
			if p.due(time.Duration(second) * time.Second) {
				at = append(at, second)
			}
		}
		return at
	}
	if got := shown(false, 70); !slices.Equal(got, []int{60, 66}) {
		t.Errorf("lines at %v s", got)
	}
	if got := shown(true, 6); !slices.Equal(got, []int{1, 3, 5}) {
		t.Errorf("with -progress, lines at %v s", got)
	}
	if got := len(shown(false, 10*3600)); got < 120 || got > 200 {
		t.Errorf("%d lines in ten hours", got)
	}
}
