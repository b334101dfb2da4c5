package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gohpl/gohpl/comm"
	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/launch"
)

// Acceptance says how to test a job's hosts apart from each other.
type Acceptance struct {
	Request
	Group     int     // hosts that share one solve; 0 means 1
	MinGflops float64 // the least that each host of a group must contribute
}

// An outcome is the result of one group of hosts.
type outcome struct {
	Hosts  []string
	Record linpack.Record
}

// EachHost runs the input's first test on every group of hosts at once, ranks
// the groups, and returns an error if any is bad.
func EachHost(ctx context.Context, o *Options, a Acceptance) error {
	o.Command, a.Group = "each-host", max(a.Group, 1)
	switch self := launch.Self(); {
	case o.Launch.Hostfile != "" && self.Launcher == "":
		return a.superviseGroups(ctx, o)
	case o.Launch.Hostfile != "" && self.Launcher == "parent":
		return a.serveGroup(ctx, o)
	}
	input, err := a.prepare(o)
	if err != nil {
		return err
	}
	return startRanks(ctx, o, input.ranks, func(ctx context.Context, s *Session) error { return a.splitJob(ctx, s, input) })
}

// splitJob divides one job among the groups.
func (a Acceptance) splitJob(ctx context.Context, s *Session, input planned) (err error) {
	plan, err := input.share(ctx, s)
	if err != nil {
		return err
	}
	s.Warn(onlyFirstTest(plan)...)
	world, hosts := s.Rank.Comm, distinct(s.Rank.Hosts)
	groupOf := map[string]int{}
	for i, host := range hosts {
		groupOf[host] = i / a.Group
	}
	sizes := make([]int, len(hosts))
	for _, host := range s.Rank.Hosts {
		sizes[groupOf[host]]++
	}
	if err := a.checkGrid(s.options, slices.Max(sizes)); err != nil {
		return Orderly(err)
	}
	log, err := s.openLog(ctx, a.JSON)
	if err != nil {
		return err
	}
	defer closing(&err, log.Close)

	number := groupOf[s.Rank.Host]
	group, err := world.Split(ctx, number, world.Rank())
	if err != nil {
		return err
	}
	var mine *outcome
	record, err := a.solve(ctx, s, group, plan)
	if err != nil {
		return errors.Join(err, log.Append(&record))
	}
	if group.Rank() == 0 {
		mine = &outcome{hosts[number*a.Group : min((number+1)*a.Group, len(hosts))], record}
	}
	all, err := share.Gather(ctx, world, mine)
	if err != nil || !s.Root() {
		return err
	}
	return Orderly(a.conclude(s.options, log, slices.DeleteFunc(all, func(o *outcome) bool { return o == nil })))
}

// checkGrid refuses a grid that is too large even for the group with the most ranks.
func (a Acceptance) checkGrid(o *Options, most int) error {
	if a.P == nil || a.P[0]*a.Q[0] <= most {
		return nil
	}
	return BadInput(fmt.Errorf("-p and -q: a %d x %d grid needs %d ranks, and the largest group has %d%s",
		a.P[0], a.Q[0], a.P[0]*a.Q[0], most, o.rankAdvice()))
}

// slots returns the number of ranks on some hosts of a hostfile.
func slots(hosts []launch.Host) (ranks int) {
	for _, host := range hosts {
		ranks += host.Slots
	}
	return ranks
}

// distinct returns the names without repeats, in their order.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}

// maxOpenGroups bounds the ssh connections, and so the descriptors, in use at once.
const maxOpenGroups = 200

// superviseGroups starts a job of its own for each group of a hostfile, so that
// a host that dies takes no other group with it.
func (a Acceptance) superviseGroups(ctx context.Context, o *Options) (err error) {
	hosts, err := launch.ReadHostfile(o.Launch.Hostfile)
	if err != nil {
		return BadInput(err)
	}
	plan, err := a.read()
	if err != nil {
		return err
	}
	for _, warning := range slices.Concat(plan.Warnings, onlyFirstTest(plan)) {
		o.Warn(warning)
	}
	most := 0
	for group := range slices.Chunk(hosts, a.Group) {
		most = max(most, slots(group))
	}
	if err := a.checkGrid(o, most); err != nil {
		return err
	}
	log, err := OpenLog(a.JSON)
	if err != nil {
		return err
	}
	defer closing(&err, log.Close)

	// Only a signal to this process is the user's. One on a host is that host's failure.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var outcomes []*outcome
	var jobs errgroup.Group
	jobs.SetLimit(max(1, maxOpenGroups/a.Group))
	for group := range slices.Chunk(hosts, a.Group) {
		result := &outcome{}
		outcomes = append(outcomes, result)
		jobs.Go(func() error { return result.supervise(ctx, o, group, plan) })
	}
	interruption := jobs.Wait()
	return errors.Join(a.conclude(o, log, outcomes), interruption)
}

// supervise runs one group's job, and fills in its outcome whatever happens. It
// returns an error only if the user interrupted it.
func (result *outcome) supervise(ctx context.Context, o *Options, group []launch.Host, plan plan) error {
	for _, host := range group {
		result.Hosts = append(result.Hosts, host.Name)
	}
	var stdout bytes.Buffer
	options := o.launchOptions(0)
	options.Hostfile, options.Hosts, options.Args, options.Stdout = "", group, os.Args[1:], &stdout
	err := ctx.Err()
	if err == nil {
		err = launch.Run(ctx, options, func(context.Context, *launch.Rank) error { return nil })
	}

	record := &result.Record
	if json.Unmarshal(stdout.Bytes(), record) != nil {
		*record = unrun(o, plan, slots(group), "the job gave no result")
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		record.Status, record.Reason = linpack.Interrupted, launch.ErrInterrupted.Error()
		return launch.ErrInterrupted
	case errors.Is(err, launch.ErrReported) && record.Reason != "":
		record.Status = linpack.Failed
	default:
		result.fail("%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}

// serveGroup is the job that [outcome.supervise] starts. It prints its record.
func (a Acceptance) serveGroup(ctx context.Context, o *Options) error {
	return startRanks(ctx, o, 0, func(ctx context.Context, s *Session) error {
		plan, err := OnRoot(ctx, s, a.read)
		if err != nil {
			return err
		}
		record, err := a.solve(ctx, s, s.Rank.Comm, plan)
		if s.Root() {
			err = errors.Join(err, json.NewEncoder(o.stdout()).Encode(record))
		}
		return err
	})
}

// solve runs the plan's first test on the ranks of one group. Each group agrees
// on a kernel by itself.
func (a Acceptance) solve(ctx context.Context, s *Session, group *comm.Comm, plan plan) (linpack.Record, error) {
	job, err := linpack.Join(ctx, s.Rank, group, s.options.Config)
	if err != nil {
		record := unrun(s.options, plan, group.Size(), err.Error())
		if _, refused := errors.AsType[*linpack.KernelError](err); refused {
			err = nil
		}
		return record, err
	}
	// A solve on another kernel would pass, and hide the fault.
	if job.Fault != "" {
		record := unrun(s.options, plan, group.Size(), job.Fault)
		record.Status = linpack.Failed
		return record, nil
	}
	// A file's grid is usually meant for all hosts together, and that of the
	// flags for a full group.
	if grids := plan.File.Grids; grids != nil {
		if ranks := grids[0].P * grids[0].Q; ranks > group.Size() || a.P == nil && ranks < group.Size() {
			plan.File.Grids = nil
		}
	}
	file, err := plan.complete(group.Size(), job.Kernel)
	if err != nil {
		return linpack.Record{}, err
	}
	p := first(file)
	control := linpack.Control{StopAfter: a.StopAfter}
	if s.Root() {
		var names []string
		for _, host := range job.Hosts {
			names = append(names, host.Name)
		}
		display := report.NewProgress(s.options.stderr())
		defer display.Clear()
		control.Progress = showProgress(display, linpack.ListHosts(names)+" "+testLabel(p), a.Progress)
	}
	return job.Run(ctx, p, control)
}

// unrun returns the record of a group that never got to its test.
func unrun(o *Options, plan plan, ranks int, reason string) linpack.Record {
	file := plan.File
	file.Grids = []hpldat.Grid{SquarestGrid(ranks)}
	if file.NB == nil {
		file.NB = hpldat.Default().NB
	}
	p := first(&file)
	return linpack.Record{
		Schema: linpack.Schema, Params: p, Variant: p.Code(), Status: linpack.Skipped, Reason: reason,
		Kernel: string(o.Kernel), Version: o.Version, Command: o.Command,
	}
}

// onlyFirstTest warns if a plan holds more than the one test that will run.
func onlyFirstTest(p plan) []string {
	file, err := p.complete(1, linpack.Kernels()[0])
	if err != nil || file.Count().Cmp(big.NewInt(1)) <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("the input lists %v tests, and only the first is run", file.Count())}
}
