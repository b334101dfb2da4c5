package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"time"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/model"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/launch"
)

// Imagine returns the machine that a description makes of this host. It starts
// no job, so it cannot measure TCP, which it takes to be as fast as the network.
func Imagine(ctx context.Context, o *Options, d model.Description) (model.Machine, error) {
	m, err := model.MeasureHost(ctx, o.Kernel)
	if err != nil {
		return m, err
	}
	m = d.Apply(m)
	m.Threads = o.Threads
	if o.Launch.Transport == launch.TCP {
		m.Local = m.Network
	}
	return m, nil
}

// DescribeMachine names the figures that a prediction rests on.
func DescribeMachine(m model.Machine) string {
	s := fmt.Sprintf("%s of %s; a core peaks at %.3g Gflops, and updates at %.3g with kernel %s",
		report.Count(m.Hosts, "host"), report.Count(m.Cores, "core"), m.Core.Peak, m.Core.Rate(), m.Core.Kernel)
	if m.Local != (model.Link{}) {
		s += fmt.Sprintf("; links within a host %v", m.Local)
	}
	if m.Hosts > 1 {
		s += fmt.Sprintf("; network %v", m.Network)
	}
	if m.Assumed && (m.Hosts > 1 || m.Local == m.Network) {
		s += " (assumed: see -latency and -bandwidth)"
	}
	return s
}

// jobHosts returns how many hosts a job of so many given ranks has. If the
// launcher does not tell, each rank counts as a host of the cores it sees.
func (o *Options) jobHosts(ranks int) (int, error) {
	if o.Launch.Hostfile != "" {
		hosts, err := launch.ReadHostfile(o.Launch.Hostfile)
		return len(hosts), BadInput(err)
	}
	if o.Local() || ranks == 1 {
		return 1, nil
	}
	hosts := launcherHosts(ranks)
	if hosts == 0 {
		hosts = max(ranks, 1)
		o.Warn(fmt.Sprintf("the launcher does not tell the number of hosts, so the prediction takes it to be %d: give -hosts", hosts))
	}
	return hosts, nil
}

// writePredictions writes a row for each grid, N and NB, with the first values
// of the other lists. The job has that many ranks, if it is not 0.
func writePredictions(w io.Writer, file *hpldat.File, m model.Machine, ranks int) error {
	p := first(file)
	sizes := len(file.Grids) * len(file.N) * len(file.NB)
	var rows [][]string
	var total float64
	for i := range min(sizes, maxDryRows) {
		g := file.Grids[i/len(file.NB)/len(file.N)]
		p.P, p.Q, p.N, p.NB = g.P, g.Q, file.N[i/len(file.NB)%len(file.N)], file.NB[i%len(file.NB)]
		if size := g.P * g.Q; ranks > 0 && size > ranks || ranks == 0 && size > maxLocalRanks*m.Hosts {
			continue
		}
		expected := m.Predict(p)
		total += expected.Seconds
		rows = append(rows, []string{
			fmt.Sprintf("%dx%d", g.P, g.Q), strconv.Itoa(p.N), strconv.Itoa(p.NB),
			Seconds(expected.Seconds), report.Number(expected.Gflops), report.Percent(expected.Efficiency),
		})
	}
	if rows == nil {
		_, err := fmt.Fprintln(w, "No prediction: the grids are for a larger machine. Describe it with -hosts and -cores.")
		return err
	}
	_, err := fmt.Fprintf(w, "A prediction, not a measurement, for %s.\n", DescribeMachine(m))
	err = errors.Join(err, report.Table(w, []string{"Grid", "N", "NB", "Predicted time", "Predicted Gflops", "Efficiency"}, rows))
	if err != nil {
		return err
	}
	variants, _ := new(big.Int).Div(file.Count(), big.NewInt(int64(sizes))).Float64()
	which := "all tests"
	if len(rows) < sizes {
		which = fmt.Sprintf("the tests of these %d rows, out of %d", len(rows), sizes)
	}
	_, err = fmt.Fprintf(w, "Predicted time of %s: %s, without generating and checking.\n", which, Seconds(total*variants))
	return err
}

// Seconds writes a predicted time, which may be too long for a Duration.
func Seconds(seconds float64) string {
	const year = 365.25 * 24 * 3600
	if seconds > year {
		return report.Number(seconds/year) + " years"
	}
	return report.Duration(time.Duration(seconds * float64(time.Second)))
}
