// Job runs the scenario that its argument names, as one rank of an MPI job.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/commtest"
	"github.com/gohpl/gohpl/comm/mpi"
	"github.com/gohpl/gohpl/datatype"
)

const shortTimeout = 2 * time.Second

var scenarios = map[string]struct {
	run     func(context.Context, *comm.Comm) error
	timeout time.Duration
}{
	"conformance": {run: commtest.Job},
	"huge":        {run: huge},
	"fail":        {run: fail},
	"compute":     {compute, shortTimeout},
	"freeze":      {freeze, shortTimeout},
}

func main() {
	ctx, scenario := context.Background(), scenarios[os.Args[1]]
	job, err := mpi.Init(mpi.Options{Timeout: scenario.timeout})
	if err != nil {
		log.Fatal(err)
	}
	c, err := comm.New(comm.Config{Rank: job.Rank(), Size: job.Size(), Transports: []comm.Transport{job.Transport()}})
	if err != nil {
		log.Fatal(err)
	}
	if err = scenario.run(ctx, c); err == nil {
		err = c.Close(ctx)
	}
	if err != nil {
		c.Abort(err)
		fmt.Printf("rank %d heard: %v\n", job.Rank(), c.Err())
		if job.Rank() != 0 {
			time.Sleep(time.Minute) // rank 0 ends the job
		}
		time.Sleep(200 * time.Millisecond) // MPICH's launcher drops output that it has not read yet
		job.Abort(1)
	}
	if err := job.Finalize(); err != nil {
		log.Fatal(err)
	}
	if job.Rank() == 0 {
		fmt.Printf("%d ranks passed on %s\n", job.Size(), job.Library())
	}
}

// huge sends one message whose length overflows MPI's int.
func huge(ctx context.Context, c *comm.Comm) error {
	message := make([]int64, (2<<30+12345)/8)
	if c.Rank() == 0 {
		for i := range message {
			message[i] = int64(i)
		}
		return c.Send(ctx, datatype.Slice(message), 1, 0)
	}
	if _, err := c.Recv(ctx, datatype.Slice(message), 0, 0); err != nil {
		return err
	}
	for i, got := range message {
		if got != int64(i) {
			return fmt.Errorf("element %d is %d", i, got)
		}
	}
	return nil
}

// fail lets a rank fail that has exchanged nothing with the others.
func fail(ctx context.Context, c *comm.Comm) error {
	if c.Rank() == 2 {
		return errors.New("out of memory")
	}
	_, err := c.Recv(ctx, datatype.Buffer{}, comm.AnySource, 0)
	return err
}

// compute keeps one rank away from its communicator for longer than the timeout.
func compute(_ context.Context, c *comm.Comm) error {
	for start := time.Now(); c.Rank() == 1 && time.Since(start) < shortTimeout*3/2; {
		continue
	}
	return nil
}

func freeze(ctx context.Context, c *comm.Comm) error {
	if err := c.Barrier(ctx); err != nil || c.Rank() != 1 {
		return err
	}
	err := syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	time.Sleep(time.Second) // the signal may stop other threads first
	return err
}
