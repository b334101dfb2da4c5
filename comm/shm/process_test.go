package shm_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"go.uber.org/goleak"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/shm"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestProcess(t *testing.T) {
	commtest.Run(t, func(_ *testing.T, n int) (job [][]comm.Transport) {
		for _, transport := range shm.New(n) {
			job = append(job, []comm.Transport{transport})
		}
		return job
	})
}

func TestRunReportsTheFirstFailure(t *testing.T) {
	broken := errors.New("broken")
	for want, fail := range map[string]func() error{
		"rank 2: broken":               func() error { return broken },
		"rank 2: its goroutine exited": func() error { runtime.Goexit(); return nil },
	} {
		err := shm.Run(t.Context(), 4, func(ctx context.Context, c *comm.Comm) error {
			if c.Rank() == 2 {
				return fail()
			}
			err := c.Barrier(ctx)
			if err == nil || err.Error() != want {
				t.Errorf("rank %d got %v, want %s", c.Rank(), err, want)
			}
			return err
		})
		if err == nil || err.Error() != want {
			t.Errorf("Run returned %v, want %s", err, want)
		}
	}
	if err := shm.Run(t.Context(), 0, nil); err == nil {
		t.Error("a job of no ranks was accepted")
	}
}
