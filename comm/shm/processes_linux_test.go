package shm_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/shm"
	"github.com/gohpl/gohpl/datatype"
)

const childVariable = "GOHPL_SHM_TEST_CHILD"

// joinPair makes one rank of a job of two over a segment.
func joinPair(t *testing.T, s *shm.Segment, rank int) (context.Context, *comm.Comm) {
	c, err := comm.New(comm.Config{Rank: rank, Size: 2, Transports: []comm.Transport{s}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); c.Abort(nil) })
	return ctx, c
}

// startChild runs the calling test again as rank 1, in a process of its own,
// where it does f. In the parent it returns rank 0 once the child has attached.
func startChild(t *testing.T, o shm.Options, f func(context.Context, *comm.Comm) error) (context.Context, *comm.Comm, *exec.Cmd) {
	if address := os.Getenv(childVariable); address != "" {
		s, err := shm.Attach(address, upTo(2), 1, shm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("attached")
		if err := f(joinPair(t, s, 1)); err != nil {
			t.Fatal(err)
		}
		t.SkipNow() // the rest is the parent's
	}
	s, err := shm.Create(upTo(2), o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, c := joinPair(t, s, 0)
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"="+s.Address())
	out, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); errors.Is(err, syscall.ENOEXEC) {
		t.Skip("an emulated test cannot start itself")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() }) // it may have ended
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "attached\n" {
		t.Fatalf("the child said %q: %v", line, err)
	}
	return ctx, c, child
}

func TestBetweenProcesses(t *testing.T) {
	job := func(ctx context.Context, c *comm.Comm) error { return errors.Join(commtest.Job(ctx, c), c.Close(ctx)) }
	ctx, c, child := startChild(t, shm.Options{}, job)
	if err := errors.Join(job(ctx, c), child.Wait()); err != nil {
		t.Fatal(err)
	}
}

// testSignal signals a child for which this process waits.
func testSignal(t *testing.T, o shm.Options, signal syscall.Signal, want string) {
	wait := func(ctx context.Context, c *comm.Comm) error {
		_, err := c.Recv(ctx, datatype.Buffer{}, 1-c.Rank(), 0)
		return err
	}
	ctx, c, child := startChild(t, o, wait)
	if err := child.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	err := wait(ctx, c)
	if failure, ok := errors.AsType[*comm.RankError](err); !ok || failure.Rank != 1 || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want rank 1's failure with %q", err, want)
	}
}

func TestKilledPeer(t *testing.T) { testSignal(t, shm.Options{}, syscall.SIGKILL, "died") }

func TestFrozenPeer(t *testing.T) {
	testSignal(t, shm.Options{Timeout: 300 * time.Millisecond}, syscall.SIGSTOP, "no heartbeat")
}

// TestSegmentFile checks that the file has no name to be left behind, and that
// its memory is reserved and linear in the ranks.
func TestSegmentFile(t *testing.T) {
	for _, n := range []int{1, 40} {
		s, err := shm.Create(upTo(n), shm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, path, _ := strings.Cut(s.Address(), "@")
		var stat unix.Stat_t
		if err := errors.Join(unix.Stat(path, &stat), s.Close(nil), s.Close(nil)); err != nil {
			t.Fatal(err)
		}
		if stat.Nlink != 0 || stat.Blocks*512 < stat.Size || stat.Size > int64(n)*(1100<<10) {
			t.Errorf("%d ranks: %d names, %d bytes, %d reserved", n, stat.Nlink, stat.Size, stat.Blocks*512)
		}
	}
}

func TestSegmentThatDoesNotFit(t *testing.T) {
	var fs unix.Statfs_t
	if err := unix.Statfs("/dev/shm", &fs); err != nil || fs.Blocks == 0 || fs.Type != unix.TMPFS_MAGIC {
		t.Skip("/dev/shm has no limit to exceed")
	}
	_, err := shm.Create(upTo(int(fs.Blocks*uint64(fs.Bsize)>>20)+1), shm.Options{})
	if !errors.Is(err, unix.ENOSPC) || !strings.Contains(err.Error(), "/dev/shm") {
		t.Errorf("got %v, want no space in /dev/shm", err)
	}
}

func TestAttachRefusals(t *testing.T) {
	all := segments(t, upTo(2))
	address := all[0].Address()
	for name, test := range map[string]struct {
		address     string
		ranks, rank int
	}{
		"no address":    {"", 2, 1},
		"another token": {"?" + address[1:], 2, 1},
		"another size":  {address, 3, 2},
		"a stranger":    {address, 2, 2},
		"a taken place": {address, 2, 1},
	} {
		if _, err := shm.Attach(test.address, upTo(test.ranks), test.rank, shm.Options{}); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	if err := errors.Join(all[0].Close(nil), all[1].Close(nil)); err != nil {
		t.Error(err)
	}
}
