package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/internal/model"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/run"
)

// Elsewhere describes a machine that is not here. What it leaves zero is as on
// this host.
type Elsewhere struct {
	model.Description
	Memory int64 // usable bytes on each host
	Slots  int   // ranks on each host
}

// A site is the machine that parameters are chosen for.
type site struct {
	model.Machine
	kernel kernel.Name
	// hosts are those whose memory can limit N.
	hosts []linpack.HostInfo
	// ranks is the size of the default grid. A search may also try the grids
	// of each size in splits.
	ranks  int
	splits []int
}

// imagineSite returns this host, or the machine that differs from it as described.
func imagineSite(ctx context.Context, o *run.Options, e Elsewhere) (*site, error) {
	m, err := run.Imagine(ctx, o, e.Description)
	if err != nil {
		return nil, err
	}
	host := linpack.HostInfo{Name: "each host", Cores: m.Cores, Usable: e.Memory}
	switch {
	case e.Memory > 0:
	case e.Hosts == 0 && e.Cores == 0:
		host.Name, host.Usable = "this host", machine.Local().RAM().Usable
	default:
		host.Name, host.Usable = "each host (as here; see -host-mem)", machine.Local().RAM().Usable
	}
	var layout machine.Topology // of other cores than these, nothing is known
	if e.Cores == 0 {
		layout = localLayout()
	}
	m.Slots = cmp.Or(e.Slots, ranksPerHost(m.Cores, o.Threads, layout))
	// The hosts are alike, and the first has the rank with the most to hold.
	for rank := range m.Slots {
		host.Ranks = append(host.Ranks, rank)
	}
	return &site{Machine: m, kernel: cmp.Or(o.Kernel, m.Core.Kernel), hosts: []linpack.HostInfo{host}, ranks: m.Hosts * m.Slots}, nil
}

// measureSite returns the machine of a running job. All its ranks must call it.
func measureSite(ctx context.Context, o *run.Options, s *run.Session) (*site, error) {
	m, err := model.MeasureJob(ctx, s.Rank, s.Job)
	m.Threads = o.Threads
	size := s.Comm.Size()
	return &site{Machine: m, kernel: s.Kernel, hosts: s.Hosts, ranks: size, splits: []int{size}}, err
}

func localLayout() machine.Topology { return machine.Local().Topology().Within(machine.UsableCPUs()) }

func localRanks(threads int) int {
	return ranksPerHost(len(machine.UsableCPUs()), threads, localLayout())
}

// ranksPerHost returns how many ranks should share a host's cores.
//
// Ranks get equal work, while a rank's threads take work from each other, so
// mixed cores belong in one rank. Otherwise two ranks beat one, because one
// factors a panel while the other updates. Beyond that, a rank stays within a
// NUMA node and has no more threads than usually share an L3 cache.
func ranksPerHost(cores, threads int, layout machine.Topology) int {
	const mostThreads = 8
	switch {
	case threads > 0:
		return max(cores/threads, 1)
	case layout.Mixed():
		return 1
	}
	for ranks := 2; ranks < cores; ranks++ {
		if cores%ranks == 0 && ranks%max(layout.Nodes(), 1) == 0 && cores/ranks <= mostThreads {
			return ranks
		}
	}
	return cores
}

// defaults returns the rules' choice for a system of order n.
func (s *site) defaults(n int) linpack.Params {
	var p linpack.Params
	for test := range hpldat.Default().Tests() {
		p = linpack.Params(test)
	}
	// Pivot rows travel between process rows, and each of those solves for U
	// again. So a few ranks on one host do best in a single row.
	const longestRow = 4
	g := run.SquarestGrid(s.ranks)
	if s.Hosts == 1 && s.ranks <= longestRow {
		g = hpldat.Grid{P: 1, Q: s.ranks}
	}
	p.N, p.P, p.Q = n, g.P, g.Q

	// The panels' share of the time grows as NB·Q/N, and the update's cost of
	// reading the matrix shrinks as 1/NB, which puts the best NB near a square root.
	shape, _ := kernel.ShapeOf(s.kernel) // the flag has vetted the name
	p.NB = min(shape.NB, wholeTiles(math.Sqrt(8*float64(n)/float64(max(g.Q, 2)))))
	return p
}

// wholeTiles returns the nearest block size that leaves no kernel a partial tile.
func wholeTiles(nb float64) int {
	return max(int(math.Round(nb/kernel.TileMultiple)), 1) * kernel.TileMultiple
}

// wholeBlocks rounds N down to a multiple of NB, if it has one.
func wholeBlocks(p linpack.Params) linpack.Params {
	if p.N > p.NB {
		p.N -= p.N % p.NB
	}
	return p
}

// reserve returns the bytes of a host that are left to MPI: each rank's library
// and buffers, and its connections to the job's other ranks.
func (s *site) reserve(host linpack.HostInfo) int64 {
	const perRank, perPeer = 64 << 20, 16 << 10
	return min(int64(len(host.Ranks))*(perRank+perPeer*int64(s.ranks)), host.Usable/4)
}

// allowance returns the bytes that a test may take on a host.
func (s *site) allowance(host linpack.HostInfo, l Limit) int64 {
	if l.bytes > 0 {
		return l.bytes
	}
	return int64(cmp.Or(l.share, defaultShare) * float64(host.Usable-s.reserve(host)))
}

// checkLimit refuses a limit that some host cannot meet.
func (s *site) checkLimit(l Limit) error {
	for _, host := range s.hosts {
		reserve := s.reserve(host)
		switch {
		case host.Usable == 0 && l.bytes == 0:
			return fmt.Errorf("-mem: the memory of %s is unknown; give a size, such as 8GiB", host.Name)
		case host.Usable > 0 && l.bytes > host.Usable-reserve:
			return fmt.Errorf("-mem: %s is too much: %s has %s usable, of which %s is reserved for MPI",
				report.Bytes(l.bytes), host.Name, report.Bytes(host.Usable), report.Bytes(reserve))
		}
	}
	return nil
}

// workers returns those of a host's ranks that are in a test's grid, and the
// threads of each.
func (s *site) workers(host linpack.HostInfo, p linpack.Params) (ranks []int, threads int) {
	count, _ := slices.BinarySearch(host.Ranks, p.P*p.Q)
	return host.Ranks[:count], cmp.Or(s.Threads, max(host.Cores/max(count, 1), 1))
}

// need returns the bytes that a test takes on a host.
func (s *site) need(host linpack.HostInfo, p linpack.Params) int64 {
	ranks, threads := s.workers(host, p)
	return linpack.Memory(p, s.kernel, threads, ranks...)
}

func (s *site) fits(p linpack.Params, l Limit) bool {
	return !slices.ContainsFunc(s.hosts, func(host linpack.HostInfo) bool { return s.need(host, p) > s.allowance(host, l) })
}

// largestN returns the largest N at which a test is within the limit on every
// host, and the host that sets it. It ignores p.N.
func (s *site) largestN(p linpack.Params, l Limit) (n int, tightest linpack.HostInfo) {
	p.N = hpldat.MaxValue
	for i, host := range s.hosts {
		if allowance := s.allowance(host, l); i == 0 || s.need(host, p) > allowance {
			ranks, threads := s.workers(host, p)
			p.N, tightest = min(p.N, linpack.LargestN(allowance, p, s.kernel, threads, ranks...)), host
		}
	}
	return p.N, tightest
}

// fill returns the rules' choice for the largest system within the limit.
func (s *site) fill(l Limit) (linpack.Params, error) {
	if err := s.checkLimit(l); err != nil {
		return linpack.Params{}, run.BadInput(err)
	}
	// NB depends on N, and the largest N a little on NB.
	roughly, _ := s.largestN(s.defaults(hpldat.MaxValue), l)
	p := s.defaults(roughly)
	if p.N, _ = s.largestN(p, l); p.N == 0 {
		return p, run.BadInput(errors.New("-mem: that is too little for gohpl itself, before any matrix"))
	}
	return wholeBlocks(p), nil
}

// describeTest names what matters most of a test.
func (s *site) describeTest(p linpack.Params) string {
	_, threads := s.workers(s.hosts[0], p)
	return fmt.Sprintf("N=%d, NB=%d, a %dx%d grid with %s a rank, variant %s, SWAP %d",
		p.N, p.NB, p.P, p.Q, report.Count(threads, "thread"), report.ShortVariant(p.Code()), p.Swap)
}

// describeMemory says how a test sits in the host that has least room for it.
func (s *site) describeMemory(p linpack.Params, l Limit) string {
	_, host := s.largestN(p, l)
	line := fmt.Sprintf("It takes %s on %s", report.Bytes(s.need(host, p)), host.Name)
	if host.Usable > 0 {
		line += fmt.Sprintf(", which has %s usable, less a reserve of %s for MPI", report.Bytes(host.Usable), report.Bytes(s.reserve(host)))
	}
	return line + "."
}
