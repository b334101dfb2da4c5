package shm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/shm"
)

func ExampleRun() {
	err := shm.Run(context.Background(), 3, func(ctx context.Context, c *comm.Comm) error {
		squares, err := comm.Gather(ctx, c, []int{c.Rank() * c.Rank()}, 0)
		if c.Rank() == 0 {
			fmt.Println(squares)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [[0] [1] [4]]
}
