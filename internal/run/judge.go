package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/report"
)

func (o *outcome) good() bool {
	return report.Scored(&o.Record) || o.Record.Status == linpack.Projected
}

// bad is not the opposite of good: a group that the user interrupted is neither.
func (o *outcome) bad() bool {
	return o.Record.Status == linpack.Failed || o.Record.Status == linpack.Skipped
}

func (o *outcome) perHost() float64 { return o.Record.Gflops / float64(len(o.Hosts)) }

func (o *outcome) fail(format string, args ...any) {
	o.Record.Status, o.Record.Reason = linpack.Failed, fmt.Sprintf(format, args...)
}

// conclude judges the groups, and reports on them.
func (a Acceptance) conclude(o *Options, log Log, outcomes []*outcome) error {
	judge(outcomes, a.MinGflops)
	var logErr error
	var hosts []linpack.HostInfo
	var bad, slow []string
	for _, group := range outcomes {
		r := &group.Record
		for _, host := range r.Hosts {
			hosts = append(hosts, linpack.HostInfo{Name: host.Name, Governor: host.Governor, HugePages: host.HugePages})
		}
		if r.Hosts == nil { // say at least whose record it is
			for _, name := range group.Hosts {
				r.Hosts = append(r.Hosts, linpack.Host{Name: name})
			}
		}
		logErr = cmp.Or(logErr, log.Append(r))
		slow = append(slow, r.SlowHosts...)
		if group.bad() {
			bad = append(bad, group.Hosts...)
		}
	}
	for _, warning := range distinct(slices.Concat(groupWarnings(outcomes), linpack.Differences(hosts))) {
		o.Warn(warning)
	}

	var b strings.Builder
	fmt.Fprintf(&b, "%s, each solving N=%d by itself:\n", report.Count(len(outcomes), "group"), outcomes[0].Record.N)
	header, rows := rankGroups(outcomes)
	if err := report.Table(&b, header, rows); err != nil {
		return err
	}
	if slow != nil {
		fmt.Fprintln(&b, report.Guard("Clearly slower than the rest: "+strings.Join(slow, ", ")))
	}
	var verdict error
	if bad != nil {
		fmt.Fprintln(&b, report.Guard("Bad hosts, for Slurm: --exclude="+strings.Join(bad, ",")))
		verdict = fmt.Errorf("%s did not pass: %s", report.Count(len(bad), "host"), linpack.ListHosts(bad))
	}
	_, err := fmt.Fprint(o.stdout(), b.String())
	return errors.Join(logErr, err, verdict)
}

// groupWarnings returns the groups' warnings, but for those that the launch gives.
func groupWarnings(outcomes []*outcome) (warnings []string) {
	var unchecked []string
	for _, group := range outcomes {
		warnings = append(warnings, group.Record.Warnings...)
		if group.Record.Status == linpack.Projected {
			unchecked = append(unchecked, group.Hosts...)
		}
	}
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return coreTopic(warning) != "" })
	if unchecked != nil {
		warnings = append(warnings, "only speed was tested on "+linpack.ListHosts(unchecked)+": -stop-after leaves no residual or fingerprint to check")
	}
	return warnings
}

// judge fails the groups that are at odds with their equals or under the rate,
// and marks those that are slow.
func judge(outcomes []*outcome, minGflops float64) {
	compareFingerprints(outcomes)
	rates := make([]float64, len(outcomes))
	for i, group := range outcomes {
		if !group.good() {
			continue
		}
		if rates[i] = group.perHost(); rates[i] < minGflops {
			group.fail("%s Gflops a host is under the required %g", report.Number(rates[i]), minGflops)
		}
	}
	for _, i := range linpack.Slow(rates) {
		// A group that has singled out some of its own hosts knows better.
		if group := outcomes[i]; group.Record.SlowHosts == nil {
			group.Record.SlowHosts = group.Hosts
		}
	}
}

// compareFingerprints fails each group whose fingerprint is not the commonest
// among the groups that did the same arithmetic. In a tie, none can be trusted.
func compareFingerprints(outcomes []*outcome) {
	type arithmetic struct {
		kernel string
		nb     int // N and the panel variant are the same for all
	}
	equals := map[arithmetic][]*outcome{}
	for _, group := range outcomes {
		if r := &group.Record; report.Scored(r) {
			key := arithmetic{r.Kernel, r.NB}
			equals[key] = append(equals[key], group)
		}
	}
	for _, groups := range equals {
		votes := map[linpack.Fingerprint]int{}
		for _, group := range groups {
			votes[group.Record.Fingerprint]++
		}
		for _, group := range groups {
			own := group.Record.Fingerprint
			for other, count := range votes {
				if other != own && count >= votes[own] {
					group.fail("its fingerprint is that of only %d of %d equal groups", votes[own], len(groups))
				}
			}
		}
	}
}

// rankGroups returns a table of the groups: the good ones by rate, then the rest.
func rankGroups(outcomes []*outcome) (header []string, rows [][]string) {
	ranked := slices.SortedStableFunc(slices.Values(outcomes), func(a, b *outcome) int {
		if a.good() && b.good() {
			return cmp.Compare(b.perHost(), a.perHost())
		}
		return report.CompareRecords(&a.Record, &b.Record)
	})
	for i, group := range ranked {
		r := &group.Record
		var place, perHost, fingerprint string
		if group.good() {
			place = strconv.Itoa(i + 1)
		}
		if len(group.Hosts) > 1 {
			perHost = report.IfKnown(group.perHost(), report.Number)
		}
		if r.Fingerprint != 0 {
			fingerprint = r.Fingerprint.String()
		}
		note := r.Reason
		switch {
		case note == "" && r.Status == linpack.Failed:
			note = fmt.Sprintf("the scaled residual is %.3g", r.Residual)
		case note == "" && r.SlowHosts != nil:
			note = "slow"
		}
		rows = append(rows, []string{
			place, strings.Join(group.Hosts, ","), report.Grid(r), r.Kernel, report.IfKnown(r.Gflops, report.Number), perHost,
			report.IfKnown(r.PeakShare, report.Percent), fingerprint, string(r.Status), note,
		})
	}
	return report.DropEmpty([]string{"Rank", "Hosts", "Grid", "Kernel", "Gflops", "Per host", "Of peak", "Fingerprint", "Status", "Note"}, rows)
}
