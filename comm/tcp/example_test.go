package tcp_test

import (
	"context"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/tcp"
)

// Two ranks add up their numbers. Each would normally be a process of its own,
// and get the secret and the endpoints from whatever started it.
func Example() {
	const size = 2
	secret := tcp.NewSecret()
	nodes := make([]*tcp.Node, size)
	for rank := range nodes {
		node, err := tcp.Listen(tcp.Config{Rank: rank, Size: size, Secret: secret, Loopback: true})
		if err != nil {
			panic(err)
		}
		defer node.Close()
		nodes[rank] = node
	}
	directory := func(rank int) tcp.Endpoint { return nodes[rank].Endpoint() }

	ranks, ctx := errgroup.WithContext(context.Background())
	for rank, node := range nodes {
		ranks.Go(func() error {
			c, err := comm.New(comm.Config{Rank: rank, Size: size, Transports: []comm.Transport{node.Transport(directory)}})
			if err != nil {
				return err
			}
			sum, err := comm.Allreduce(ctx, c, []float64{float64(rank + 1)}, comm.Sum)
			if err != nil {
				c.Abort(err)
				return err
			}
			if rank == 0 {
				fmt.Println(sum)
			}
			return c.Close(ctx)
		})
	}
	if err := ranks.Wait(); err != nil {
		log.Print(err)
	}
	// Output: [3]
}
