package launch_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/launch"
)

// Four ranks add up their numbers. The same program runs unchanged under mpirun or
// srun, and as four processes with Transport: launch.TCP.
func ExampleRun() {
	err := launch.Run(context.Background(), launch.Options{Ranks: 4}, func(ctx context.Context, r *launch.Rank) error {
		sum, err := comm.Allreduce(ctx, r.Comm, []int64{int64(r.Comm.Rank())}, comm.Sum)
		if err == nil && r.Comm.Rank() == 0 {
			fmt.Println(r.Comm.Size(), "ranks over", r.Transport, "sum to", sum[0])
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 4 ranks over shm sum to 6
}

// One rank's error ends the others' waits, and Run names the rank.
func ExampleRankError() {
	err := launch.Run(context.Background(), launch.Options{Ranks: 2}, func(ctx context.Context, r *launch.Rank) error {
		if r.Comm.Rank() == 1 {
			return errors.New("out of paper")
		}
		return r.Comm.Barrier(ctx)
	})
	if fault, ok := errors.AsType[*launch.RankError](err); ok {
		fmt.Println("rank", fault.Rank, "failed:", fault.Err)
	}
	// Output: rank 1 failed: out of paper
}
