package linpack

import (
	"context"
	"fmt"
	"slices"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/launch"
	"github.com/gohpl/gohpl/lu"
)

// Config holds what stays the same for all of a job's tests.
type Config struct {
	Kernel     kernel.Name // empty for the best that every rank can run
	Threads    int         // per rank; 0 for the rank's share of the cores
	Overcommit bool        // run even a test that seems not to fit in memory
	Version    string      // for the records
	Command    string      // for the records
	RankAdvice string      // ends the reason why a grid with too many ranks is skipped

	// Tamper, if set, is handed the rank's matrix between the steps of every
	// solve. It is how tests inject faults.
	Tamper func(rank int, m *grid.Matrix, p lu.Progress)
}

// A Job is one rank's handle on a set of ranks that run tests together.
type Job struct {
	Comm *comm.Comm
	// Kernel is the one that all ranks use.
	Kernel kernel.Name
	// Hosts are in the order of their first ranks.
	Hosts []HostInfo
	// Warnings are remarks about the job as a whole, each a sentence.
	Warnings []string
	// Fault, if not empty, says that some kernel gave wrong results in the
	// start-up check, and where. The job does not use that kernel.
	Fault string

	config  Config
	rank    *launch.Rank
	members []int // the number in rank.Comm of each rank of Comm
	hostOf  []int // the index in Hosts of each rank of Comm

	peakKernel kernel.Name     // the best that this rank can run
	peaks      map[int]float64 // this rank's latest peak, by the number of ranks at work
	freeMemory func() int64    // in bytes; 0 if unknown
}

// HostInfo describes a host as a job found it.
type HostInfo struct {
	Name, CPU           string
	Ranks               []int // ascending, as numbered in the job
	Cores               int   // that the job may use
	Usable              int64 // bytes of memory; 0 if unknown
	Governor, HugePages string
	Interface           string
	LinkMbps            int
}

// A card is what a rank tells the others when it joins.
type card struct {
	Member  int
	Host    HostInfo
	CPUs    []int // every core that the rank could be given
	Kernels kernelOffer
}

// terms are what the ranks agree on when they join.
type terms struct {
	Members []int
	Hosts   []HostInfo
	Kernel  kernelChoice
}

// Join makes a job of the ranks of c, which is r.Comm or a part of it. All of
// them must call it. If they have no kernel in common, or cannot run the one
// that cfg names, all get a [*KernelError].
func Join(ctx context.Context, r *launch.Rank, c *comm.Comm, cfg Config) (*Job, error) {
	system := machine.Local()
	mine := card{
		Member:  r.Comm.Rank(),
		Host:    HostInfo{Name: r.Host},
		CPUs:    r.CPUsAmong([]int{r.Comm.Rank()}),
		Kernels: localKernels(),
	}
	if slices.Index(r.Hosts, r.Host) == mine.Member || c.Rank() == 0 {
		mine.Host = HostInfo{
			Name: r.Host, CPU: system.CPUName(), Usable: system.RAM().Usable,
			Governor: system.Governor(), HugePages: system.HugePages(),
			Interface: r.Interface, LinkMbps: r.LinkMbps,
		}
	}
	agreed, err := share.Decide(ctx, c, mine, func(cards []card) terms {
		t := terms{Hosts: hostsOf(cards), Kernel: chooseKernel(cards, cfg.Kernel)}
		for _, card := range cards {
			t.Members = append(t.Members, card.Member)
		}
		return t
	})
	if err != nil {
		return nil, err
	}
	if agreed.Kernel.Refusal != nil {
		return nil, agreed.Kernel.Refusal
	}
	j := &Job{
		Comm: c, Kernel: agreed.Kernel.Name, Hosts: agreed.Hosts, Fault: agreed.Kernel.Fault,
		Warnings: append(agreed.Kernel.Warnings, Differences(agreed.Hosts)...),
		config:   cfg, rank: r, members: agreed.Members, hostOf: make([]int, c.Size()),
		peakKernel: mine.Kernels.Sound[0], peaks: map[int]float64{},
		freeMemory: func() int64 { return system.RAM().Usable },
	}
	for i, host := range j.Hosts {
		for _, rank := range host.Ranks {
			j.hostOf[rank] = i
		}
	}
	return j, nil
}

// hostsOf groups the ranks by host. A host's first rank describes it.
func hostsOf(cards []card) []HostInfo {
	var hosts []HostInfo
	var cores []map[int]bool
	index := map[string]int{}
	for rank, card := range cards {
		i, known := index[card.Host.Name]
		if !known {
			i = len(hosts)
			index[card.Host.Name] = i
			hosts, cores = append(hosts, card.Host), append(cores, map[int]bool{})
		}
		for _, cpu := range card.CPUs {
			cores[i][cpu] = true
		}
		hosts[i].Ranks = append(hosts[i].Ranks, rank)
		hosts[i].Cores = max(len(cores[i]), 1)
	}
	return hosts
}

// HostOf returns the host of one of the job's ranks.
func (j *Job) HostOf(rank int) HostInfo { return j.Hosts[j.hostOf[rank]] }

// Transport names the way that the job's ranks talk.
func (j *Job) Transport() string { return j.rank.Transport }

// neighbors returns the ranks on this host that work when the job's first few do.
func (j *Job) neighbors(working int) []int {
	return j.HostOf(j.Comm.Rank()).working(working)
}

// working returns those of the host's ranks that are among the job's first few.
func (h HostInfo) working(few int) []int {
	count, _ := slices.BinarySearch(h.Ranks, few)
	return h.Ranks[:count]
}

// ExcessThreads warns if the threads that were asked for outnumber a host's
// cores in a test.
func (j *Job) ExcessThreads(p Params) []string {
	if j.config.Threads <= 1 {
		return nil
	}
	return j.crowding(p, "threads", j.config.Threads)
}

// crowding warns of the hosts with fewer cores than things, of which each rank
// in a test has so many.
func (j *Job) crowding(p Params, things string, each int) []string {
	var crowded []string
	for _, host := range j.Hosts {
		if each*len(host.working(p.P*p.Q)) > host.Cores {
			crowded = append(crowded, host.Name)
		}
	}
	if crowded == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s outnumber the cores of %s", things, ListHosts(crowded))}
}

// resources returns this rank's cores and threads when the job's first few
// ranks work. They share the cores of those that sit out.
func (j *Job) resources(working int) (cpus []int, threads int) {
	cpus = j.rank.CPUsAmong(j.members[:working])
	if j.config.Threads > 0 {
		return cpus, j.config.Threads
	}
	return cpus, max(len(cpus), 1)
}
