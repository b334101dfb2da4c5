package comm_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/comm/shm"
	"github.com/gohpl/gohpl/datatype"
)

// onRanks runs an example on n ranks in this process. A real program would use
// launch.Run, which also reaches other processes and hosts.
func onRanks(n int, f func(ctx context.Context, c *comm.Comm) error) {
	if err := shm.Run(context.Background(), n, f); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	onRanks(4, func(ctx context.Context, c *comm.Comm) error {
		sum, err := comm.Allreduce(ctx, c, []int{c.Rank(), 1}, comm.Sum)
		if err == nil && c.Rank() == 0 {
			fmt.Println(sum)
		}
		return err
	})
	// Output: [6 4]
}

// Sender and receiver agree on the elements, and each has its own layout.
func ExampleComm_Send() {
	onRanks(2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			return c.Send(ctx, datatype.Slice([]float64{1, 2, 3}), 1, 0)
		}
		matrix := make([]float64, 3*2)
		column, err := datatype.Vector(3, 1, 2, datatype.Float64)
		if err != nil {
			return err
		}
		second, err := datatype.View(matrix[1:], 1, column)
		if err != nil {
			return err
		}
		_, err = c.Recv(ctx, second, 0, 0)
		fmt.Println(matrix)
		return err
	})
	// Output: [0 1 0 2 0 3]
}

// A receive of other elements is an error that shows both signatures.
func ExampleComm_Recv_mismatch() {
	onRanks(2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			return comm.Send(ctx, c, []float64{1, 2}, 1, 0)
		}
		_, err := c.Recv(ctx, datatype.Slice(make([]int64, 2)), 0, 0)
		if mismatch, ok := errors.AsType[*datatype.MismatchError](err); ok {
			fmt.Println(mismatch.Sent, mismatch.Expected)
			return nil
		}
		return err
	})
	// Output: [2×float64] [2×int64]
}

// Each rank passes a value on round a ring.
func ExampleComm_Isend() {
	onRanks(3, func(ctx context.Context, c *comm.Comm) error {
		out, in := []int{10 * c.Rank()}, []int{0}
		err := comm.WaitAll(ctx,
			c.Irecv(datatype.Slice(in), (c.Rank()+2)%3, 0),
			c.Isend(datatype.Slice(out), (c.Rank()+1)%3, 0))
		fmt.Println(c.Rank(), "got", in[0])
		return err
	})
	// Unordered output:
	// 0 got 20
	// 1 got 0
	// 2 got 10
}

// Each row of a 2×3 grid gathers its members.
func ExampleComm_Split() {
	onRanks(6, func(ctx context.Context, c *comm.Comm) error {
		row, err := c.Split(ctx, c.Rank()/3, c.Rank()%3)
		if err != nil {
			return err
		}
		members, err := comm.Gather(ctx, row, []int{c.Rank()}, 0)
		if members != nil {
			fmt.Println(members)
		}
		return err
	})
	// Unordered output:
	// [[0] [1] [2]]
	// [[3] [4] [5]]
}

// A predefined operation applies to each element of a struct.
func ExampleComm_Allreduce() {
	type tally struct {
		Count  int32
		Moment [2]float64
	}
	onRanks(3, func(ctx context.Context, c *comm.Comm) error {
		x := float64(c.Rank() + 1)
		t := []tally{{1, [2]float64{x, x * x}}}
		buf, err := datatype.Values(t)
		if err != nil {
			return err
		}
		if err = c.Allreduce(ctx, buf, buf, comm.Sum); c.Rank() == 0 {
			fmt.Printf("%+v\n", t[0])
		}
		return err
	})
	// Output: {Count:3 Moment:[6 14]}
}

type quaternion struct{ W, X, Y, Z float64 }

func quaternionProduct() comm.Op {
	unit, err := datatype.Of[quaternion]()
	if err != nil {
		log.Fatal(err)
	}
	op, err := comm.NewOp(unit, comm.Associative, func(acc, next []quaternion) {
		a, b := acc[0], next[0]
		acc[0] = quaternion{
			W: a.W*b.W - a.X*b.X - a.Y*b.Y - a.Z*b.Z,
			X: a.W*b.X + a.X*b.W + a.Y*b.Z - a.Z*b.Y,
			Y: a.W*b.Y - a.X*b.Z + a.Y*b.W + a.Z*b.X,
			Z: a.W*b.Z + a.X*b.Y - a.Y*b.X + a.Z*b.W,
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	return op
}

// Quaternions multiply associatively but do not commute, so the ranks keep
// their order: i·j·k = -1.
func ExampleNewOp() {
	product := quaternionProduct()
	onRanks(3, func(ctx context.Context, c *comm.Comm) error {
		q := []quaternion{{X: 1}, {Y: 1}, {Z: 1}}[c.Rank():][:1]
		buf, err := datatype.Values(q)
		if err != nil {
			return err
		}
		if err = c.Reduce(ctx, buf, buf, product, 0); c.Rank() == 0 {
			fmt.Println(q[0].W)
		}
		return err
	})
	// Output: -1
}

// The order of a floating-point sum shows in its rounding.
func ExampleOp_Strict() {
	onRanks(4, func(ctx context.Context, c *comm.Comm) error {
		x := []float64{1e17, 1, -1e17, 1}[c.Rank():][:1]
		tree, err := comm.Allreduce(ctx, c, x, comm.Sum)
		if err != nil {
			return err
		}
		strict, err := comm.Allreduce(ctx, c, x, comm.Sum.Strict())
		if c.Rank() == 0 {
			fmt.Println("(a+b)+(c+d) =", tree)
			fmt.Println("((a+b)+c)+d =", strict)
		}
		return err
	})
	// Output:
	// (a+b)+(c+d) = [0]
	// ((a+b)+c)+d = [1]
}

// All ranks count into a histogram that rank 0 holds.
func ExampleWindow() {
	onRanks(5, func(ctx context.Context, c *comm.Comm) error {
		var histogram []int64
		if c.Rank() == 0 {
			histogram = make([]int64, 3)
		}
		w, err := comm.NewWindow(ctx, c, histogram)
		if err != nil {
			return err
		}
		bin := comm.Target{Rank: 0, Offset: c.Rank() % 3}
		if err := w.Accumulate(datatype.Slice([]int64{1}), bin, comm.Sum); err != nil {
			return err
		}
		if err = w.Fence(ctx); c.Rank() == 0 {
			fmt.Println(histogram)
		}
		return err
	})
	// Output: [2 2 1]
}
