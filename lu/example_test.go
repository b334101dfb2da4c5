package lu_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/launch"
	"github.com/gohpl/gohpl/lu"
)

func ExampleSolve() {
	regular := mat.NewDense(3, 3, []float64{0, 2, 1, 1, 1, 0, 4, 0, 2})
	singular := mat.NewDense(3, 3, []float64{1, 2, 0, 2, 4, 1, 4, 8, 2})
	b := mat.NewVecDense(3, []float64{7, 3, 10})

	err := launch.Run(context.Background(), launch.Options{Ranks: 2}, func(ctx context.Context, r *launch.Rank) error {
		g, err := grid.New(ctx, r.Comm, 2, 1, grid.RowMajor)
		if err != nil {
			return err
		}
		options := lu.DefaultOptions()
		options.NB, options.CPUs = 2, r.CPUs
		for _, a := range []mat.Matrix{regular, singular} {
			x, err := lu.Solve(ctx, g, a, b, options)
			var zero *lu.SingularError
			switch {
			case err != nil && !errors.As(err, &zero):
				return err
			case g.Row > 0:
			case zero != nil:
				fmt.Println("no pivot in column", zero.Column)
			default:
				fmt.Println(x.RawVector().Data)
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 2 3]
	// no pivot in column 1
}
