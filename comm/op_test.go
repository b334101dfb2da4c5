package comm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/datatype"
)

// A term is text that records how it was bracketed.
type term [48]byte

func newTerm(text string) (t term) {
	copy(t[:], text)
	return t
}

func (t term) String() string { return string(bytes.TrimRight(t[:], "\x00")) }

func bracketing(laws comm.Laws) comm.Op {
	return must(comm.NewOp(must(datatype.Of[term]()), laws, func(acc, next []term) {
		acc[0] = newTerm("(" + acc[0].String() + next[0].String() + ")")
	}))
}

// brackets reduces count terms in every way on n ranks that come late at random,
// and hands each result to check with the number of ranks it covers.
func brackets(t *testing.T, n, count int, op comm.Op, check func(call, got string, ranks int)) {
	run(t, n, func(ctx context.Context, c *comm.Comm) error {
		delays := rand.New(rand.NewPCG(uint64(n), uint64(c.Rank())))
		send := must(datatype.Values(slices.Repeat([]term{newTerm(fmt.Sprint(c.Rank()))}, count)))
		for root := -2; root < n; root++ {
			time.Sleep(time.Duration(delays.IntN(500)) * time.Microsecond)
			got := make([]term, count)
			recv := must(datatype.Values(got))
			var err error
			call, ranks := "Reduce", n
			switch root {
			case -2:
				call, ranks, err = "Scan", c.Rank()+1, c.Scan(ctx, send, recv, op)
			case -1:
				call, err = "Allreduce", c.Allreduce(ctx, send, recv, op)
			default:
				err = c.Reduce(ctx, send, recv, op, root)
			}
			if err != nil {
				return err
			}
			if root < 0 || root == c.Rank() {
				for _, result := range slices.Compact(got) {
					check(call, result.String(), ranks)
				}
			}
		}
		return nil
	})
}

// manyTerms is enough for the algorithms for long operands.
const manyTerms = 1501

func operands(text string) string { return strings.NewReplacer("(", "", ")", "").Replace(text) }

func TestStrictFold(t *testing.T) {
	const seven = "((((((01)2)3)4)5)6)"
	for _, op := range []comm.Op{bracketing(0), bracketing(comm.Commutative), bracketing(comm.Associative | comm.Commutative).Strict()} {
		for _, count := range []int{1, manyTerms} {
			brackets(t, 7, count, op, func(call, got string, ranks int) {
				if want := seven[7-ranks : 7+2*(ranks-1)]; got != want {
					t.Errorf("%s of %d terms gave %s, want %s", call, count, got, want)
				}
			})
		}
	}
}

func TestFixedTree(t *testing.T) {
	trees := []string{"0", "(01)", "((01)2)", "((01)(23))", "(((01)2)(34))", "(((01)(23))(45))", "(((01)(23))((45)6))",
		"(((01)(23))((45)(67)))", "((((01)2)(34))((56)(78)))"}
	for i, tree := range trees {
		laws := []comm.Laws{comm.Associative, comm.Associative | comm.Commutative}[i%2]
		for _, count := range []int{1, manyTerms} {
			brackets(t, i+1, count, bracketing(laws), func(call, got string, ranks int) {
				if operands(got) != "012345678"[:ranks] || call != "Scan" && got != tree {
					t.Errorf("%s of %d terms gave %s, where the tree is %s", call, count, got, tree)
				}
			})
		}
	}
}

func TestAnyOrder(t *testing.T) {
	op := bracketing(comm.Associative | comm.Commutative).AnyOrder()
	brackets(t, 7, 1, op, func(call, got string, ranks int) {
		if string(slices.Sorted(slices.Values([]byte(operands(got))))) != "0123456"[:ranks] {
			t.Errorf("%s gave %s", call, got)
		}
	})

	// Rank 1 starts only when rank 2 has sent its operand.
	run(t, 3, func(ctx context.Context, c *comm.Comm) error {
		terms := []term{newTerm(fmt.Sprint(c.Rank()))}
		buf := must(datatype.Values(terms))
		if c.Rank() == 1 {
			must(c.Recv(ctx, datatype.Buffer{}, 2, 0))
		}
		if err := c.Reduce(ctx, buf, buf, op, 0); err != nil {
			return err
		}
		if c.Rank() == 2 {
			return c.Send(ctx, datatype.Buffer{}, 1, 0)
		}
		if c.Rank() == 0 && terms[0].String() != "((02)1)" {
			return fmt.Errorf("got %v, want the order of arrival", terms[0])
		}
		return nil
	})
}

func TestFloatSumsRepeat(t *testing.T) {
	var x [6][]float64
	random := rand.New(rand.NewPCG(1, 2))
	for rank := range x {
		for range 20001 {
			x[rank] = append(x[rank], math.Ldexp(random.NormFloat64(), random.IntN(40)))
		}
	}
	var tree, strict []float64
	for i := range x[0] {
		tree = append(tree, ((x[0][i]+x[1][i])+(x[2][i]+x[3][i]))+(x[4][i]+x[5][i]))
		strict = append(strict, x[0][i]+x[1][i]+x[2][i]+x[3][i]+x[4][i]+x[5][i])
	}
	if slices.Equal(tree[:50], strict[:50]) {
		t.Fatal("the operands do not tell the orders apart")
	}
	run(t, len(x), func(ctx context.Context, c *comm.Comm) error {
		for _, n := range []int{50, len(tree)} {
			mine := x[c.Rank()][:n]
			if !slices.Equal(must(comm.Allreduce(ctx, c, mine, comm.Sum)), tree[:n]) {
				return fmt.Errorf("the sum of %d is not the tree's", n)
			}
			if !slices.Equal(must(comm.Allreduce(ctx, c, mine, comm.Sum.Strict())), strict[:n]) {
				return fmt.Errorf("the strict sum of %d is not a loop's", n)
			}
		}
		return nil
	})
}

// everywhere checks that operands, one for each rank, combine to want in Reduce,
// Allreduce and Accumulate. It compares them in print, so that NaN equals NaN.
func everywhere[T any](t *testing.T, op comm.Op, count int, want T, operands ...T) {
	t.Helper()
	run(t, len(operands), func(ctx context.Context, c *comm.Comm) error {
		mine := slices.Repeat(operands[c.Rank():][:1], count)
		send := must(datatype.Values(mine))
		reduced, allreduced, accumulated := make([]T, count), make([]T, count), slices.Clone(mine)
		w := must(comm.NewWindow(ctx, c, accumulated, op))
		err := errors.Join(c.Reduce(ctx, send, must(datatype.Values(reduced)), op, 0), c.Allreduce(ctx, send, must(datatype.Values(allreduced)), op))
		for origin := 1; origin < c.Size(); origin++ {
			if c.Rank() == origin {
				err = errors.Join(err, w.Accumulate(send, comm.Target{}, op))
			}
			err = errors.Join(err, w.Fence(ctx))
		}
		for call, results := range map[string][]T{"Reduce": reduced, "Allreduce": allreduced, "Accumulate": accumulated} {
			if err == nil && c.Rank() == 0 && fmt.Sprint(results) != fmt.Sprint(slices.Repeat([]T{want}, count)) {
				err = fmt.Errorf("%s with %v of %v gave %v..., want %v", call, op, operands, results[0], want)
			}
		}
		return err
	})
}

func TestPredefined(t *testing.T) {
	type loc = datatype.Pair[float64, int64]
	type intLoc = datatype.Pair[int32, int32]
	at := func(v float64, i int64) loc { return loc{Value: v, Index: i} }
	nan := math.NaN()
	everywhere[int8](t, comm.Sum, 2, -56, 100, 50, 50)
	everywhere[complex64](t, comm.Sum, 2, 4+6i, 1+2i, 3+4i)
	everywhere(t, comm.Prod, 2, -5+10i, 1+2i, 3+4i)
	everywhere[uint16](t, comm.Prod, 2, 24, 2, 3, 4)
	everywhere[uint32](t, comm.Max, 2, 1<<31, 1, 1<<31, 2)
	everywhere[int32](t, comm.Min, 2, -4, 1, -4, 2)
	everywhere(t, comm.Max, 2, nan, 1, nan, 2)
	everywhere[float32](t, comm.Min, 2, -0.5, 1, 2, -0.5)
	everywhere(t, comm.And, 2, 0b1000, 0b1100, 0b1010)
	everywhere[uint64](t, comm.Or, 2, 0b1110, 0b1100, 0b1010)
	everywhere[int16](t, comm.Xor, 2, 0b0110, 0b1100, 0b1010)
	everywhere(t, comm.And, 2, false, true, false, true)
	everywhere(t, comm.Xor, 2, true, true, true, true)
	everywhere(t, comm.Replace, 2, at(3, 3), at(9, 1), at(2, 2), at(3, 3))
	everywhere(t, comm.MaxLoc, 2, at(5, 2), at(5, 7), at(1, 0), at(5, 2), at(5, 4))
	everywhere(t, comm.MinLoc, 2, at(1, 3), at(5, 0), at(1, 9), at(1, 3))
	everywhere(t, comm.MaxLoc, 2, at(nan, 4), at(math.Inf(1), 0), at(nan, 6), at(nan, 4), at(2, 1))
	everywhere(t, comm.MinLoc, 2, at(nan, 6), at(-1, 0), at(nan, 6), at(2, 1))
	everywhere(t, comm.MaxLoc, 2, intLoc{Value: -1, Index: 8}, intLoc{Value: -2}, intLoc{Value: -1, Index: 8})
}

// TestMixedElements sums a struct whose packed form is unaligned, in operands
// long enough to be cut into segments.
func TestMixedElements(t *testing.T) {
	type mixed struct {
		A int8
		B [2]float64
		C uint16
		D complex128
	}
	one, three := mixed{1, [2]float64{2, 3}, 400, 5 + 6i}, mixed{3, [2]float64{6, 9}, 1200, 15 + 18i}
	for _, op := range []comm.Op{comm.Sum, comm.Sum.Strict()} {
		everywhere(t, op, 2001, three, one, one, one)
	}
}

func TestUserOperations(t *testing.T) {
	i, j, k := quaternion{X: 1}, quaternion{Y: 1}, quaternion{Z: 1}
	everywhere(t, quaternionProduct(), 3, quaternion{W: -1}, i, j, k)
	everywhere(t, quaternionProduct(), 3, quaternion{W: 1}, k, j, i)

	// A double-double keeps what a float64 sum would lose.
	sum := must(comm.NewOp(must(datatype.Of[[2]float64]()), comm.Commutative, func(acc, next []float64) {
		s := acc[0] + next[0]
		v := s - acc[0]
		low := (acc[0] - (s - v)) + (next[0] - v) + acc[1] + next[1]
		acc[0] = s + low
		acc[1] = low - (acc[0] - s)
	}))
	everywhere(t, sum, 3, [2]float64{1}, [2]float64{1e30}, [2]float64{1}, [2]float64{-1e30})

	// The function sees the unit's own layout.
	spaced := must(comm.NewOp(must(datatype.Indexed([]int{1, 1}, []int{3, 1}, datatype.Int32)), comm.Associative, func(acc, next []int32) {
		acc[3], acc[1] = acc[3]+next[3], acc[1]*next[1]
	}))
	everywhere(t, spaced, 3, [2]int32{7, 15}, [2]int32{2, 3}, [2]int32{5, 5})
}

func TestUndefinedOperations(t *testing.T) {
	type parts struct {
		Value float64
		Index int64
	}
	type flagged struct {
		X  float64
		OK bool
	}
	complexOp := must(comm.NewOp(datatype.Complex128, 0, func(_, _ []complex128) {}))
	run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		w := must(comm.NewWindow(ctx, c, make([]byte, 64), complexOp))
		for name, test := range map[string]struct {
			op  comm.Op
			buf datatype.Buffer
		}{
			"zero Op":              {comm.Op{}, datatype.Slice([]int{1})},
			"Max of complex":       {comm.Max, datatype.Slice([]complex128{1})},
			"Xor of floats":        {comm.Xor, datatype.Slice([]float32{1})},
			"Sum of pairs":         {comm.Sum, datatype.Slice(make([]datatype.Pair[float64, int64], 1))},
			"Sum of a bool field":  {comm.Sum, must(datatype.Values(make([]flagged, 1)))},
			"MaxLoc of a struct":   {comm.MaxLoc, must(datatype.Values(make([]parts, 1)))},
			"complex as two parts": {complexOp, datatype.Slice(make([]float64, 2))},
			"half a unit":          {quaternionProduct(), datatype.Slice(make([]float64, 6))},
		} {
			wantError(t, name, c.Allreduce(ctx, test.buf, test.buf, test.op), comm.ErrOp)
			wantError(t, name, w.Accumulate(test.buf, comm.Target{Count: test.buf.Count(), Type: test.buf.Type()}, test.op), comm.ErrOp)
		}
		_, err := comm.Allreduce(ctx, c, []int{1}, comm.Replace.AnyOrder())
		wantError(t, "any order without the laws", err, comm.ErrOp)
		return w.Fence(ctx)
	})

	_, err := comm.NewOp(nil, 0, func(_, _ []int) {})
	wantError(t, "no unit", err, comm.ErrOp)
	_, err = comm.NewOp(datatype.Int64, 0, func(_, _ []*int) {})
	wantError(t, "pointers", err, comm.ErrOp)
	_, err = comm.NewOp[int](datatype.Int64, 0, nil)
	wantError(t, "no function", err, comm.ErrOp)
}

func TestWindowRefusals(t *testing.T) {
	run(t, 3, func(ctx context.Context, c *comm.Comm) error {
		var ops []comm.Op
		if c.Rank() == 1 {
			ops = append(ops, quaternionProduct())
		}
		_, err := comm.NewWindow(ctx, c, []float64{}, ops...)
		wantError(t, "different lists", err, comm.ErrArgument)

		w := must(comm.NewWindow(ctx, c, make([]float64, 4)))
		two := datatype.Slice([]float64{1, 2})
		wantError(t, "rank", w.Put(two, comm.Target{Rank: 3}), comm.ErrArgument)
		for _, offset := range []int{-1, 3, math.MaxInt} {
			wantError(t, "offset", w.Get(two, comm.Target{Offset: offset}), datatype.ErrBounds)
		}
		wide := must(datatype.Vector(2, 1, 4, datatype.Float64))
		wantError(t, "type", w.Put(two, comm.Target{Count: 1, Type: wide}), datatype.ErrBounds)
		if err := w.Put(datatype.Slice([]int64{1}), comm.Target{}); !errors.As(err, new(*datatype.MismatchError)) {
			t.Errorf("got %v, want a mismatch", err)
		}
		return w.Fence(ctx)
	})
}
