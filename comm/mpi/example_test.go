package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/mpi"
)

// Built with -tags mpi and started by mpirun, this prints the number of ranks.
func Example() {
	ctx := context.Background()
	job, err := mpi.Init(mpi.Options{})
	if err != nil {
		log.Fatal(err)
	}
	c, err := comm.New(comm.Config{Rank: job.Rank(), Size: job.Size(), Transports: []comm.Transport{job.Transport()}})
	if err != nil {
		log.Fatal(err)
	}
	count, err := comm.Allreduce(ctx, c, []int64{1}, comm.Sum)
	if err == nil {
		err = c.Close(ctx)
	}
	if err != nil {
		log.Print(err)
		job.Abort(1)
	}
	if err := job.Finalize(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(count[0], "ranks")
}

func ExampleFabric() {
	if fabric := mpi.Fabric(); fabric != "" && !mpi.Available {
		log.Printf("this host has %s, which only a build with -tags mpi can use", fabric)
	}
}
