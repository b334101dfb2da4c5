package linpack

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sort"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/lu"
)

// processBytes is what a gohpl process holds before it allocates for a test.
const processBytes = 16 << 20

// Memory returns the bytes that the given ranks of a test's grid need together
// on one host, each with that many threads. Rank 0 needs the most. The sum
// saturates at [math.MaxInt64].
func Memory(p Params, k kernel.Name, threads int, ranks ...int) int64 {
	o := p.Options()
	o.Kernel, o.Threads = string(k), threads
	total := float64(processBytes)
	for _, rank := range ranks {
		at := p.PMap.Position(rank, p.P, p.Q)
		total += float64(lu.Memory(p.N, at, o)) + checkBytes(p, at, threads)
	}
	if total >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(total)
}

// checkBytes is what [check] allocates on one rank.
func checkBytes(p Params, at grid.Position, threads int) float64 {
	rows, cols := at.Axes(p.NB)
	return 8 * (float64(p.N) + 2*float64(rows.Count(p.N)) + float64(2*threads+1)*float64(cols.Count(p.N)))
}

// LargestN returns the largest N at which [Memory] is within a budget of bytes,
// or 0 if there is none. It ignores p.N.
func LargestN(budget int64, p Params, k kernel.Name, threads int, ranks ...int) int {
	return max(0, sort.Search(math.MaxInt32, func(n int) bool {
		p.N = n
		return Memory(p, k, threads, ranks...) > budget
	})-1)
}

// LargestN returns the largest N at which a test takes at most the given share
// of the memory that each host had when the job began. It ignores p.N.
func (j *Job) LargestN(p Params, share float64) int {
	n := math.MaxInt32
	for _, host := range j.Hosts {
		if ranks := host.working(p.P * p.Q); len(ranks) > 0 && host.Usable > 0 {
			threads := cmp.Or(j.config.Threads, max(1, host.Cores/len(ranks)))
			n = min(n, LargestN(int64(share*float64(host.Usable)), p, j.Kernel, threads, ranks...))
		}
	}
	return n
}

// A shortage says that a test does not fit on a host.
type shortage struct {
	Host       string
	Need, Free int64
	LargestN   int
}

// lackOfMemory returns, on every rank, why a test does not fit, or "" if it does.
func (j *Job) lackOfMemory(ctx context.Context, p Params) (string, error) {
	var mine *shortage
	if ranks := j.neighbors(p.P * p.Q); len(ranks) > 0 && ranks[0] == j.Comm.Rank() {
		_, threads := j.resources(p.P * p.Q)
		need, free := Memory(p, j.Kernel, threads, ranks...), j.freeMemory()
		if free > 0 && need > free {
			mine = &shortage{j.rank.Host, need, free, LargestN(free, p, j.Kernel, threads, ranks...)}
		}
	}
	return share.Decide(ctx, j.Comm, mine, func(all []*shortage) string {
		var worst *shortage
		var hosts []string
		for _, s := range all {
			if s == nil {
				continue
			}
			hosts = append(hosts, s.Host)
			if worst == nil || s.LargestN < worst.LargestN {
				worst = s
			}
		}
		if worst == nil {
			return ""
		}
		reason := fmt.Sprintf("%s: N=%d needs %d bytes on %s, and %d bytes are free; the largest N that fits is %d",
			NoMemory, p.N, worst.Need, worst.Host, worst.Free, worst.LargestN)
		if len(hosts) > 1 {
			reason += "; memory is short on " + ListHosts(hosts)
		}
		return reason
	})
}
