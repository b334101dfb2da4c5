// Pingpong measures the link between two ranks and prints it as JSON, for
// scripts/compare-messages.py. Unlike gohpl bench, it takes the message sizes as
// its arguments, so that they can be the ones that NetPIPE measured.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"strconv"

	"github.com/gohpl/gohpl/internal/linkbench"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/launch"
)

func main() {
	log.SetFlags(0)
	var opts linkbench.Options
	transportName := flag.String("transport", "shm", "shm, tcp or mpi")
	flag.DurationVar(&opts.Trial, "trial", 0, "how long each trial lasts")
	flag.Parse()
	transport, err := launch.ParseTransport(*transportName)
	if err != nil {
		log.Fatal(err)
	}
	for _, arg := range flag.Args() {
		size, err := strconv.Atoi(arg)
		if err != nil {
			log.Fatalf("%q is not a size in bytes", arg)
		}
		opts.Sizes = append(opts.Sizes, size)
	}
	err = launch.Run(context.Background(), launch.Options{Ranks: 2, Transport: transport},
		func(ctx context.Context, r *launch.Rank) error {
			if len(r.CPUs) > 0 {
				unpin, err := machine.Pin(r.CPUs[0]) // as mpirun binds NetPIPE
				if err != nil {
					return err
				}
				defer unpin()
			}
			link, err := linkbench.PingPong(ctx, r.Comm, 0, 1, opts)
			if err != nil || r.Comm.Rank() != 0 {
				return err
			}
			return json.NewEncoder(os.Stdout).Encode(link)
		})
	if err != nil {
		log.Fatal(err)
	}
}
