package shm_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/shm"
	"github.com/gohpl/gohpl/datatype"
)

// benchmarkPair times b.N calls of step on two spinning ranks, for each
// transport and size.
func benchmarkPair(b *testing.B, sizes []int, step func(b *testing.B, c *comm.Comm, buf datatype.Buffer) error) {
	for _, kind := range []string{"process", "segment", "ring"} {
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", kind, size), func(b *testing.B) {
				transports := shm.New(2)
				if kind != "process" {
					for i, s := range segments(b, upTo(2)) {
						if transports[i] = s; kind == "ring" {
							transports[i] = guarded{s}
						}
					}
				}
				b.SetBytes(int64(size))
				b.ReportAllocs()
				b.ResetTimer()
				var ranks sync.WaitGroup
				for rank := range transports {
					ranks.Go(func() {
						c, err := comm.New(comm.Config{Rank: rank, Size: 2, Transports: transports[rank:][:1], Spin: true})
						buf := datatype.Slice(make([]float64, size/8))
						for i := 0; i < b.N && err == nil; i++ {
							err = step(b, c, buf)
						}
						if err == nil {
							err = c.Close(b.Context())
						}
						if err != nil {
							b.Error(err)
						}
					})
				}
				ranks.Wait()
			})
		}
	}
}

// BenchmarkPingPong times a round trip.
func BenchmarkPingPong(b *testing.B) {
	benchmarkPair(b, []int{8, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20}, func(b *testing.B, c *comm.Comm, buf datatype.Buffer) (err error) {
		for turn := 0; turn < 2 && err == nil; turn++ {
			if turn == c.Rank() {
				err = c.Send(b.Context(), buf, 1-c.Rank(), 0)
			} else {
				_, err = c.Recv(b.Context(), buf, 1-c.Rank(), 0)
			}
		}
		return err
	})
}

func BenchmarkAllreduce(b *testing.B) {
	benchmarkPair(b, []int{8, 4 << 10, 1 << 20}, func(b *testing.B, c *comm.Comm, buf datatype.Buffer) error {
		return c.Allreduce(b.Context(), buf, buf, comm.Sum)
	})
}

// BenchmarkOverhead plays both ranks on one goroutine. So it times the
// instructions of one message, without the trip between two cores' caches.
func BenchmarkOverhead(b *testing.B) {
	var ranks [2]*comm.Comm
	for rank, t := range shm.New(2) {
		c, err := comm.New(comm.Config{Rank: rank, Size: 2, Transports: []comm.Transport{t}, Spin: true})
		if err != nil {
			b.Fatal(err)
		}
		ranks[rank] = c
	}
	ctx, buf := b.Context(), datatype.Slice(make([]float64, 1))
	for from := 0; b.Loop(); from = 1 - from {
		if err := ranks[from].Send(ctx, buf, 1-from, 0); err != nil {
			b.Fatal(err)
		}
		if _, err := ranks[1-from].Recv(ctx, buf, from, 0); err != nil {
			b.Fatal(err)
		}
	}
}
