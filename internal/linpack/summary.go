package linpack

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// record returns what is known of a test before it runs.
func (t *test) record(status Status, reason string) Record {
	return Record{
		Schema: Schema, Params: t.Params, Variant: t.Code(), Status: status, Reason: reason,
		Kernel: string(t.Kernel), Transport: t.Transport(), Threads: cmp.Or(t.share.Threads, t.config.Threads),
		CPU: t.Hosts[0].CPU, Version: t.config.Version, Command: t.config.Command,
		Start: t.watch.start, End: t.watch.end, Samples: t.watch.samples,
	}
}

func (t *test) skipped(reason string) Record { return t.record(Skipped, reason) }

// interrupted describes a test from what this rank alone knows.
func (t *test) interrupted(cause error) Record {
	r := t.record(Interrupted, cause.Error())
	r.Partial = &Partial{}
	if !r.Start.IsZero() {
		// The step under way counts for nothing, so neither does its time.
		r.Partial = &Partial{Done: t.watch.done, Seconds: t.watch.elapsed.Seconds()}
		r.Seconds, r.Gflops = t.share.Seconds, gflops(t.N, r.Partial.Done, r.Partial.Seconds)
	}
	return r
}

// summarize makes the record of a test from its ranks' results.
func (t *test) summarize(ranks []rankResult) Record {
	r := t.record(Unchecked, "")
	var norms Norms
	var singular string
	for _, rank := range ranks {
		r.Seconds, r.Threads = max(r.Seconds, rank.Seconds), max(r.Threads, rank.Threads)
		r.MemoryBytes = max(r.MemoryBytes, rank.Memory)
		r.PeakGflops += rank.Peak
		r.Phases.add(rank, len(ranks))
		norms.include(rank.Norms)
		singular = cmp.Or(singular, rank.Singular)
	}
	first := ranks[0]
	if first.NoMemory != "" {
		return t.skipped(fmt.Sprintf("%s: N=%d needs %d bytes on a rank: %s", NoMemory, t.N, r.MemoryBytes, first.NoMemory))
	}
	r.End = r.Start.Add(time.Duration(r.Seconds * float64(time.Second)))
	r.Fingerprint = first.Fingerprint

	done := 1.0
	switch {
	case first.Stopped:
		done = doneShare(t.N, first.Progress.Columns)
		r.Status, r.Partial = Projected, &Partial{Done: done, Seconds: r.Seconds}
		r.Seconds = project(t.Params, r.Seconds, ranks)
	case singular != "":
		nan := Float(math.NaN())
		r.Status, r.Reason, r.Residual, r.Norms = Failed, singular, nan, &Norms{nan, nan, nan, nan, nan, nan}
	case t.Checked():
		r.Status, r.Residual, r.Norms = Failed, norms.scaledResidual(t.N), &norms
		if r.Residual < Float(t.Threshold) {
			r.Status = Passed
		}
	}
	r.Gflops = gflops(t.N, 1, r.Seconds)
	if r.PeakGflops > 0 {
		r.PeakShare = r.Gflops / r.PeakGflops
	}
	t.describeHosts(&r, ranks)
	r.Energy = totalEnergy(ranks, len(r.Hosts), done*Flops(t.N))
	return r
}

// add includes one of so many ranks in the mean.
func (p *Phases) add(rank rankResult, ranks int) {
	own, n := rank.Progress.Phases, float64(ranks)
	p.Panel += own.Panel.Seconds() / n
	p.Broadcast += own.Broadcast.Seconds() / n
	p.Exchange += own.Exchange.Seconds() / n
	p.Update += own.Update.Seconds() / n
	p.Waiting += own.Wait.Seconds() / n
	p.Solve += own.Solve.Seconds() / n
}

// shortestComparison is the time in the update, in seconds, below which the
// hosts' rates are noise.
const shortestComparison = 0.05

// describeHosts adds to r each working host's figures, and what they reveal.
func (t *test) describeHosts(r *Record, ranks []rankResult) {
	var rankRates []float64
	for _, info := range t.Hosts {
		working := len(info.working(len(ranks)))
		if working == 0 {
			continue
		}
		host := Host{
			Name: info.Name, CPU: info.CPU, Ranks: working, Cores: info.Cores,
			Governor: info.Governor, HugePages: info.HugePages, Interface: info.Interface, LinkMbps: info.LinkMbps,
		}
		for _, number := range info.Ranks[:working] {
			rank := ranks[number]
			host.Threads += rank.Threads
			host.UpdateGflops += updateRate(rank.Progress)
			host.WaitSeconds += rank.Progress.Phases.Wait.Seconds() / float64(working)
			host.PeakGflops += rank.Peak
			if rank.Energy != nil {
				host.Joules = rank.Energy.Joules
			}
		}
		// Ranks that take turns on a core do not all update at once.
		host.UpdateGflops *= min(1, float64(host.Cores)/float64(working))
		// Ranks get equal work, so it is the rate of a rank that holds the others up.
		r.Hosts, rankRates = append(r.Hosts, host), append(rankRates, host.UpdateGflops/float64(working))
	}
	if r.Phases.Update >= shortestComparison {
		for _, i := range Slow(rankRates) {
			r.SlowHosts = append(r.SlowHosts, r.Hosts[i].Name)
		}
	}

	r.Warnings = slices.Concat(t.Warnings, t.crowding(t.Params, "ranks", 1), t.ExcessThreads(t.Params))
	byCores := func(a, b rankResult) int { return a.Cores - b.Cores }
	if fewest, most := slices.MinFunc(ranks, byCores).Cores, slices.MaxFunc(ranks, byCores).Cores; fewest != most {
		r.Warnings = append(r.Warnings, fmt.Sprintf("ranks get unequal cores, from %d to %d, but equal work", fewest, most))
	}
}

// totalEnergy sums the hosts' counters. Part of a sum would mislead, so it
// returns nil unless every host has a reading.
func totalEnergy(ranks []rankResult, hosts int, flops float64) *Energy {
	total := Energy{Note: EnergyNote}
	for _, rank := range ranks {
		if rank.Energy != nil {
			total.Joules += rank.Energy.Joules
			total.Domains = append(total.Domains, rank.Energy.Domains...)
			hosts--
		}
	}
	if hosts > 0 || total.Joules <= 0 {
		return nil
	}
	total.Domains = slices.Compact(slices.Sorted(slices.Values(total.Domains)))
	total.GflopsPerWatt = flops / 1e9 / total.Joules
	return &total
}
