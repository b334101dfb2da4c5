package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/internal/model"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/launch"
)

// maxDryRows bounds the table of a dry run, which a legal file could make a
// million rows long.
const maxDryRows = 200

// DryRun prints the echo of the input, the number of tests, the memory that
// they need and their predicted time on the described machine. It starts no
// job and opens no output.
func DryRun(ctx context.Context, o *Options, in Input, d model.Description) error {
	if launch.Self().Rank != 0 {
		return nil
	}
	plan, err := in.read()
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		o.Warn(warning)
	}
	ranks, err := o.givenRanks()
	if err != nil {
		return err
	}
	if d.Hosts == 0 {
		if d.Hosts, err = o.jobHosts(ranks); err != nil {
			return err
		}
	}
	// The kernel may be one that only the target machine has.
	config := o.Config
	config.Kernel = cmp.Or(o.Kernel, linpack.Kernels()[0])
	file, err := plan.complete(cmp.Or(ranks, plan.localRanks(o)*d.Hosts), config.Kernel)
	if err != nil {
		return err
	}
	for _, g := range file.Grids {
		if ranks > 0 && g.P*g.Q > ranks {
			o.Warn(fmt.Sprintf("a %d x %d grid needs %d ranks, and the job has %d: its tests would be skipped", g.P, g.Q, g.P*g.Q, ranks))
		}
	}
	w := o.stdout()
	if err := report.NewText(w).Begin(o.Version, file); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "Dry run. Number of tests: %v\n", file.Count()); err != nil {
		return err
	}
	m, err := Imagine(ctx, o, d)
	if err != nil {
		return err
	}
	m.Slots = ranks / m.Hosts
	if d.Cores == 0 && launch.Self().Launcher != "" && m.Slots > 1 {
		// A launcher may have bound this rank to its own share of the host.
		m.Cores = max(m.Cores, min(m.Cores*m.Slots, len(machine.Local().Topology().Cores)))
	}
	if err := writeNeeds(w, file, config, m.Hosts*m.Cores); err != nil {
		return err
	}
	return writePredictions(w, file, m, ranks)
}

// givenRanks returns the job's size if a launcher or a hostfile fixes it, or else 0.
func (o *Options) givenRanks() (int, error) {
	if o.Launch.Hostfile == "" {
		return launch.Self().Size, nil
	}
	hosts, err := launch.ReadHostfile(o.Launch.Hostfile)
	return slots(hosts), BadInput(err)
}

// writeNeeds writes a row for each grid and N, for the NB and DEPTH that need most.
func writeNeeds(w io.Writer, file *hpldat.File, config linpack.Config, cores int) error {
	p := first(file)
	p.Depth = slices.Max(file.Depth)
	sizes := len(file.Grids) * len(file.N)
	var rows [][]string
	for i := range min(sizes, maxDryRows) {
		g := file.Grids[i/len(file.N)]
		p.P, p.Q, p.N = g.P, g.Q, file.N[i%len(file.N)]
		threads := cmp.Or(config.Threads, max(1, cores/(g.P*g.Q)))
		var need int64
		for _, p.NB = range file.NB {
			need = max(need, linpack.Memory(p, config.Kernel, threads, 0))
		}
		rows = append(rows, []string{
			fmt.Sprintf("%dx%d", g.P, g.Q), strconv.Itoa(p.N), report.Bytes(need), strconv.FormatInt(need, 10),
		})
	}
	if err := report.Table(w, []string{"Grid", "N", "Memory per rank", "In bytes"}, rows); err != nil || sizes <= maxDryRows {
		return err
	}
	_, err := fmt.Fprintf(w, "The table leaves out %d more sizes.\n", sizes-maxDryRows)
	return err
}
