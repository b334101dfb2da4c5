package comm_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/shm"
	"github.com/gohpl/gohpl/datatype"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// long is a count of float64 that is never sent eagerly.
const long = 1 << 16

// run runs f on n ranks, none of which may fail.
func run(t *testing.T, n int, f func(ctx context.Context, c *comm.Comm) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := shm.Run(ctx, n, f); err != nil {
		t.Fatalf("%d ranks: %v", n, err)
	}
}

// must unwraps a result that cannot fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// pair returns two ranks for the test's own goroutine to play in turn.
func pair(t *testing.T) (a, b *comm.Comm) {
	transports := shm.New(2)
	a = must(comm.New(comm.Config{Rank: 0, Size: 2, Transports: transports[:1], Spin: true}))
	b = must(comm.New(comm.Config{Rank: 1, Size: 2, Transports: transports[1:], Spin: true}))
	t.Cleanup(func() { a.Abort(nil); b.Abort(nil) })
	return a, b
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// TestJobSizes runs the conformance cases where the algorithms have other shapes
// than on the suite's own job sizes.
func TestJobSizes(t *testing.T) {
	for _, n := range []int{1, 6} {
		run(t, n, commtest.Job)
	}
}

func TestManyRanks(t *testing.T) {
	const side = 16
	run(t, side*side, func(ctx context.Context, c *comm.Comm) error {
		row := must(c.Split(ctx, c.Rank()/side, 0))
		sum := must(comm.Allreduce(ctx, row, []int{c.Rank()}, comm.Sum))
		if first := c.Rank() / side * side; sum[0] != side*first+side*(side-1)/2 {
			return fmt.Errorf("my row sums to %d", sum[0])
		}
		for rank, s := range must(comm.Gather(ctx, c, []int{c.Rank()}, 100)) {
			if s[0] != rank {
				return fmt.Errorf("rank %d gave %v", rank, s)
			}
		}
		for rank, v := range must(comm.Alltoall(ctx, c, slices.Repeat([]int{c.Rank()}, c.Size()))) {
			if v != rank {
				return fmt.Errorf("rank %d sent %d", rank, v)
			}
		}
		return nil
	})
}

// TestEitherSideCompletes checks that one rank can finish a long message while
// the other makes no call at all.
func TestEitherSideCompletes(t *testing.T) {
	for _, alone := range []string{"sender", "receiver"} {
		a, b := pair(t)
		out, in := slices.Repeat([]float64{7}, long), make([]float64, long)
		received, sent := b.Irecv(datatype.Slice(in), 0, 0), a.Isend(datatype.Slice(out), 1, 0)
		first, second := sent, received
		if alone == "receiver" {
			first, second = received, sent
		}
		if !must(first.Test()) || !slices.Equal(in, out) || !must(second.Test()) {
			t.Errorf("the %s did not finish the message in one Test", alone)
		}
	}
}

// TestLoopOfShortMessages mixes messages that repeat their envelope with ones
// that differ in one field, which must not be taken for repeats.
func TestLoopOfShortMessages(t *testing.T) {
	a, b := pair(t)
	ctx := t.Context()
	in := make([]int64, 2)
	send := func(v int64, n, tag int) {
		if err := comm.Send(ctx, a, slices.Repeat([]int64{v}, n), 1, tag); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(v int64, n, tag int) {
		t.Helper()
		status := must(b.Recv(ctx, datatype.Slice(in), 0, tag))
		if in[0] != v || status != (comm.Status{Tag: tag, Bytes: 8 * n}) {
			t.Fatalf("got %d with %+v, want %d×%d with tag %d", in[0], status, n, v, tag)
		}
	}
	for i := range int64(5000) { // several allowances' worth
		send(i, 2, int(i%3))
		expect(i, 2, int(i%3))
	}
	send(1, 2, 1)
	send(2, 2, 2)
	send(3, 2, 1)
	expect(2, 2, 2)
	expect(1, 2, 1)
	expect(3, 2, 1)
	send(4, 1, 1)
	expect(4, 1, 1)

	send(5, 2, 1)
	expect(5, 2, 1)
	earlier := make([]int64, 2)
	posted := b.Irecv(datatype.Slice(earlier), 0, 1)
	send(6, 2, 1)
	send(7, 2, 1)
	expect(7, 2, 1)
	if must(posted.Wait(ctx)); earlier[0] != 6 {
		t.Errorf("the earlier receive got %d, want 6", earlier[0])
	}

	send(8, 2, 1)
	if _, err := b.Recv(ctx, datatype.Slice(make([]float64, 2)), 0, 1); !errors.As(err, new(*datatype.MismatchError)) {
		t.Errorf("got %v, want a mismatch", err)
	}
}

// TestFullInbox sends more than an inbox holds to a rank that starts late.
func TestFullInbox(t *testing.T) {
	run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 1 {
			time.Sleep(20 * time.Millisecond)
		}
		for i := range int32(3000) {
			s := slices.Repeat([]int32{i}, 250)
			if c.Rank() == 0 {
				if err := comm.Send(ctx, c, s, 1, 0); err != nil {
					return err
				}
			} else if got, _, err := comm.Recv[int32](ctx, c, 0, 0); err != nil || !slices.Equal(got, s) {
				return errors.Join(err, fmt.Errorf("message %d is wrong", i))
			}
		}
		return nil
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools at random")
	}
	const runs = 200
	unit := must(datatype.Contiguous(512, datatype.Float64))
	op := must(comm.NewOp(unit, comm.Associative, func(acc, next []float64) { acc[0] += next[0] }))
	run(t, 2, func(ctx context.Context, c *comm.Comm) (err error) {
		other := 1 - c.Rank()
		short, out, in := datatype.Slice(make([]float64, 512)), datatype.Slice(make([]float64, long)), datatype.Slice(make([]float64, long))
		note := func(e error) {
			if err == nil {
				err = e
			}
		}
		step := func() {
			note(c.Send(ctx, short, other, 0))
			_, e := c.Recv(ctx, short, other, 0)
			note(e)
			note(comm.WaitAll(ctx, c.Irecv(in, comm.AnySource, 1), c.Isend(out, other, 1)))
			note(c.Allreduce(ctx, short, short, op))
			note(c.Allreduce(ctx, out, in, comm.Sum))
			note(c.Bcast(ctx, in, 0))
			note(c.Barrier(ctx))
		}
		if c.Rank() == 1 {
			for range runs + 1 { // AllocsPerRun warms up once
				step()
			}
		} else if n := testing.AllocsPerRun(runs, step); n != 0 {
			t.Errorf("%v allocations in each step", n)
		}
		return err
	})
}

// counting counts a transport's polls.
type counting struct {
	comm.Transport
	polls atomic.Int64
}

func (c *counting) Poll() bool {
	c.polls.Add(1)
	return c.Transport.Poll()
}

func TestIdleRankSleepsUntilAborted(t *testing.T) {
	transport := &counting{Transport: shm.New(2)[0]}
	c := must(comm.New(comm.Config{Size: 2, Transports: []comm.Transport{transport}, Spin: true}))
	cause := errors.New("enough")
	var waits sync.WaitGroup
	for tag := range 3 {
		waits.Go(func() {
			_, err := c.Recv(t.Context(), datatype.Buffer{}, 1, tag)
			wantError(t, "Recv", err, cause)
		})
	}
	for tries, before := 0, int64(0); before == 0 || transport.polls.Load() != before; tries++ {
		if tries == 500 {
			t.Error("an idle rank keeps polling")
			break
		}
		before = transport.polls.Load()
		time.Sleep(20 * time.Millisecond)
	}
	c.Abort(cause)
	waits.Wait()
	wantError(t, "a later Send", c.Send(t.Context(), datatype.Buffer{}, 1, 0), cause)
}

// TestAbortReleasesBuffers checks that a neighbor leaves a failed rank's memory
// alone, though the message had been matched.
func TestAbortReleasesBuffers(t *testing.T) {
	a, b := pair(t)
	in := make([]float64, long)
	sent := a.Isend(datatype.Slice(slices.Repeat([]float64{7}, long)), 1, 0)
	b.Progress()
	b.Irecv(datatype.Slice(in), 0, 0)
	b.Abort(nil)
	var failure *comm.RankError
	if _, err := sent.Wait(t.Context()); !errors.As(err, &failure) || failure.Rank != 1 || slices.Max(in) != 0 {
		t.Errorf("got %v and data %v, want rank 1's failure and none", err, slices.Max(in))
	}
}

func TestBadArguments(t *testing.T) {
	var closed *comm.Comm
	none := datatype.Buffer{}
	run(t, 1, func(ctx context.Context, c *comm.Comm) error {
		closed = c
		wantError(t, "rank too high", c.Send(ctx, none, 1, 0), comm.ErrArgument)
		wantError(t, "send to any source", c.Send(ctx, none, comm.AnySource, 0), comm.ErrArgument)
		wantError(t, "send with any tag", c.Send(ctx, none, 0, comm.AnyTag), comm.ErrArgument)
		wantError(t, "root", c.Bcast(ctx, none, -1), comm.ErrArgument)
		request := c.Irecv(none, 0, -2)
		for range 2 {
			_, err := request.Test()
			wantError(t, "negative tag", err, comm.ErrArgument)
		}
		twice := must(datatype.View(make([]int32, 1), 1, must(datatype.Vector(2, 1, 0, datatype.Int32))))
		_, err := c.Recv(ctx, twice, 0, 0)
		wantError(t, "overlap", err, datatype.ErrOverlap)
		return c.Barrier(ctx)
	})
	wantError(t, "after Close", closed.Barrier(t.Context()), comm.ErrClosed)
	wantError(t, "a second Close", closed.Close(t.Context()), nil)
	for _, cfg := range []comm.Config{{}, {Rank: 1, Size: 1}, {Size: 2}} {
		_, err := comm.New(cfg)
		wantError(t, fmt.Sprintf("%+v", cfg), err, comm.ErrArgument)
	}
}

// TestCollectiveMismatch checks that ranks which disagree fail the job, and do
// not leave the others waiting.
func TestCollectiveMismatch(t *testing.T) {
	for name, call := range map[string]func(ctx context.Context, c *comm.Comm, buf datatype.Buffer) error{
		"Bcast": func(ctx context.Context, c *comm.Comm, buf datatype.Buffer) error { return c.Bcast(ctx, buf, 0) },
		"Allreduce": func(ctx context.Context, c *comm.Comm, buf datatype.Buffer) error {
			return c.Allreduce(ctx, buf, buf, comm.Sum)
		},
	} {
		for _, odd := range []datatype.Buffer{datatype.Slice(make([]int64, 2)), datatype.Slice(make([]float64, long))} {
			err := shm.Run(t.Context(), 4, func(ctx context.Context, c *comm.Comm) error {
				buf := datatype.Slice(make([]float64, 2))
				if c.Rank() == 2 {
					buf = odd
				}
				_ = call(ctx, c, buf) // ignoring the error must not hide it
				return nil
			})
			if !errors.As(err, new(*datatype.MismatchError)) {
				t.Errorf("%s with %v: got %v, want a mismatch", name, odd.Signature(), err)
			}
		}
	}
}
