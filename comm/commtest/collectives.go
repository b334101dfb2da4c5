package commtest

import (
	"slices"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/datatype"
)

// roots returns the first and last ranks, and one between.
func (r *rank) roots() []int { return slices.Compact([]int{0, r.n / 3, r.n - 1}) }

// everyone returns the ranks' patterns in rank order.
func (r *rank) everyone(n int) (all []float64) {
	for rank := range r.n {
		all = append(all, pattern(rank, n)...)
	}
	return all
}

// split reverses the ranks of each parity, leaving rank 0 out, and checks that
// the new communicator's messages stay apart.
func split(r *rank) {
	color := r.me % 2
	if r.me == 0 {
		color = -1
	}
	part, err := r.Split(r.ctx, color, -r.me)
	r.ok(err)
	if r.expect((part == nil) == (r.me == 0), "Split gave %v", part); part == nil {
		return
	}
	var want []int
	for rank := r.n - 1; rank > 0; rank-- {
		if rank%2 == color {
			want = append(want, rank)
		}
	}
	got := make([]int, part.Size())
	r.ok(part.Allgather(r.ctx, datatype.Slice([]int{r.me}), datatype.Slice(got)))
	same(r, "members", got, want)

	r.ok(comm.Send(r.ctx, r.Comm, []int{1}, r.me, 0))
	r.ok(comm.Send(r.ctx, part, []int{2}, part.Rank(), 0))
	_, err = part.Recv(r.ctx, datatype.Slice(got), comm.AnySource, comm.AnyTag)
	r.expect(err == nil && got[0] == 2, "a message crossed communicators: %v, %v", got[0], err)
	r.receive(datatype.Slice(got), r.me, 0)
}

// barrier checks that no rank leaves before a late one has entered. The late
// rank first makes a round trip to each, after which an early leaver's message
// would be there.
func barrier(r *rank) {
	late := r.n - 1
	if r.me == late {
		for rank := range late {
			r.receive(datatype.Buffer{}, rank, 0)
		}
		_, found, err := r.Iprobe(comm.AnySource, 1)
		r.expect(!found && err == nil, "a rank left the barrier early (error %v)", err)
	} else {
		r.ok(r.Send(r.ctx, datatype.Buffer{}, late, 0))
	}
	r.ok(r.Barrier(r.ctx))
	r.ok(r.Send(r.ctx, datatype.Buffer{}, late, 1))
	for i := 0; r.me == late && i < r.n; i++ {
		r.receive(datatype.Buffer{}, comm.AnySource, 1)
	}
}

// bcast sends short and long messages between layouts that differ by rank.
func bcast(r *rank) {
	for _, root := range r.roots() {
		for _, n := range []int{6, 70002} {
			block := []int{n, 3}[r.me%2]
			mem, buf := r.strided(n, block)
			want := spread(pattern(root, n), block)
			if r.me == root {
				copy(mem, want)
			}
			r.ok(r.Bcast(r.ctx, buf, root))
			same(r, "broadcast", mem, want)
		}
	}
}

func gatherScatter(r *rank) {
	for _, n := range []int{0, 3, 5000} {
		mine, all := pattern(r.me, n), r.everyone(n)
		for _, root := range r.roots() {
			var whole []float64
			if r.me == root {
				whole = make([]float64, len(all))
			}
			r.ok(r.Gather(r.ctx, datatype.Slice(mine), datatype.Slice(whole), root))
			same(r, "Gather", whole, all[:len(whole)])
			part := make([]float64, n)
			r.ok(r.Scatter(r.ctx, datatype.Slice(whole), datatype.Slice(part), root))
			same(r, "Scatter", part, mine)
		}
		whole := make([]float64, len(all))
		r.ok(r.Allgather(r.ctx, datatype.Slice(mine), datatype.Slice(whole)))
		same(r, "Allgather", whole, all)
	}
}

// unequalSlices covers the collectives whose parts differ in length.
func unequalSlices(r *rank) {
	for _, scale := range []int{1, 4000} {
		want := make([][]float64, r.n)
		for rank := range want {
			want[rank] = pattern(rank, rank%3*scale)
		}
		mine, root := want[r.me], r.n/2
		check := func(what string, got [][]float64, err error) {
			r.ok(err)
			r.expect(slices.EqualFunc(got, want, slices.Equal), "%s gave other slices than the ranks had", what)
		}

		all, err := comm.Allgather(r.ctx, r.Comm, mine)
		check("Allgather", all, err)
		if all, err = comm.Gather(r.ctx, r.Comm, mine, root); r.me == root || err != nil {
			check("Gather", all, err)
		}
		part, err := comm.Scatter(r.ctx, r.Comm, all, root)
		r.ok(err)
		same(r, "Scatter", part, mine)
		part, err = comm.Bcast(r.ctx, r.Comm, mine, root)
		r.ok(err)
		same(r, "Bcast", part, want[root])

		var list []datatype.Buffer
		for _, s := range all {
			clear(s)
			list = append(list, datatype.Slice(s))
		}
		if err = r.Gatherv(r.ctx, datatype.Slice(mine), list, root); r.me == root || err != nil {
			check("Gatherv", all, err)
		}
		part = make([]float64, len(mine))
		r.ok(r.Scatterv(r.ctx, list, datatype.Slice(part), root))
		same(r, "Scatterv", part, mine)
	}
}

func alltoall(r *rank) {
	for _, n := range []int{2, 5000} {
		var out, want []float64
		for rank := range r.n {
			out = append(out, pattern(r.me*r.n+rank, n)...)
			want = append(want, pattern(rank*r.n+r.me, n)...)
		}
		got, err := comm.Alltoall(r.ctx, r.Comm, out)
		r.ok(err)
		same(r, "Alltoall", got, want)
		r.ok(r.Alltoall(r.ctx, datatype.Slice(out), datatype.Slice(out)))
		same(r, "Alltoall in place", out, want)
	}
}

// reductions sums whole numbers, which is exact in every order.
func reductions(r *rank) {
	for _, n := range []int{3, 21003} {
		mine := pattern(r.me, n)
		total, prefix := make([]float64, n), make([]float64, n)
		for rank := range r.n {
			for i, v := range pattern(rank, n) {
				total[i] += v
			}
			if rank == r.me {
				copy(prefix, total)
			}
		}
		for _, op := range []comm.Op{comm.Sum, comm.Sum.Strict(), comm.Sum.AnyOrder()} {
			for _, root := range r.roots() {
				got, err := comm.Reduce(r.ctx, r.Comm, mine, op, root)
				if r.ok(err); r.me == root {
					same(r, "Reduce", got, total)
				}
			}
			got, err := comm.Scan(r.ctx, r.Comm, mine, op)
			r.ok(err)
			same(r, "Scan", got, prefix)

			block := []int{n, 3}[r.me%2]
			mem, buf := r.strided(n, block)
			copy(mem, spread(mine, block))
			r.ok(r.Allreduce(r.ctx, buf, buf, op))
			same(r, "Allreduce in place", mem, spread(total, block))
		}
	}
}

// An affine map x → Scale·x + Shift has padding, and composes associatively but
// not commutatively. Its integers wrap around, so every bracketing is exact.
type affine struct {
	Scale uint32
	Shift uint64
}

func (a affine) then(b affine) affine {
	return affine{a.Scale * b.Scale, uint64(uint32(a.Shift)*b.Scale + uint32(b.Shift))}
}

func affines(rank, n int) []affine {
	s := make([]affine, n)
	for i := range s {
		s[i] = affine{uint32(2*(rank+i) + 3), uint64(rank*7 + i)}
	}
	return s
}

func (r *rank) compose() comm.Op {
	unit, err := datatype.Of[affine]()
	r.ok(err)
	op, err := comm.NewOp(unit, comm.Associative, func(acc, next []affine) { acc[0] = acc[0].then(next[0]) })
	r.ok(err)
	return op
}

func (r *rank) values(s []affine) datatype.Buffer {
	buf, err := datatype.Values(s)
	r.ok(err)
	return buf
}

func userOperation(r *rank) {
	for _, n := range []int{1, 6001} {
		want := affines(0, n)
		for rank := 1; rank < r.n; rank++ {
			for i, a := range affines(rank, n) {
				want[i] = want[i].then(a)
			}
		}
		got := affines(r.me, n)
		r.ok(r.Allreduce(r.ctx, r.values(got), r.values(got), r.compose()))
		same(r, "composed maps", got, want)
	}
}
