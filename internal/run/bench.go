package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/linkbench"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/internal/report"
	"github.com/gohpl/gohpl/internal/share"
	"github.com/gohpl/gohpl/launch"
)

// Benchmarks says what [Bench] measures.
type Benchmarks struct {
	Kernels, Links bool
	Sizes          []int  // of the messages, in bytes; nil for linkbench's own
	JSON           string // a file to append the figures to, as one line
}

// benchRounds is how many times a kernel and the peak are timed in turn.
const benchRounds = 5

// benchFigures is the JSON form of the results.
type benchFigures struct {
	Version   string         `json:"version"`
	CPU       string         `json:"cpu"`
	Kernels   []kernelFigure `json:"kernels,omitempty"`
	Links     []linkFigure   `json:"links,omitempty"`
	SlowHosts []string       `json:"slow_hosts,omitempty"` // all of whose links are slow
}

type kernelFigure struct {
	Host       string      `json:"host"`
	Kernel     kernel.Name `json:"kernel"`
	NB         int         `json:"nb"`
	Gflops     float64     `json:"gflops"`
	PeakGflops float64     `json:"peak_gflops"`
	PeakShare  float64     `json:"peak_share"`
}

type linkFigure struct {
	Transport string `json:"transport"`
	linkbench.HostLink
}

// Bench measures each kernel against the peak, and each link's latency and
// bandwidth. Left to itself it tries every transport that needs no launcher.
func Bench(ctx context.Context, o *Options, b Benchmarks) error {
	transports := []launch.Transport{o.Launch.Transport}
	if o.Local() && o.Launch.Transport == launch.Auto && b.Links {
		transports = []launch.Transport{launch.Shared, launch.TCP}
	}
	ranks := 1
	if b.Links {
		ranks = 2
	}
	var figures *benchFigures // set where rank 0 runs
	var log io.WriteCloser
	for _, transport := range transports {
		job := *o
		job.Launch.Transport = transport
		err := Start(ctx, &job, ranks, func(ctx context.Context, s *Session) error {
			// A child process cannot tell which of the jobs it is part of.
			task, err := OnRoot(ctx, s, func() (_ Benchmarks, err error) {
				if figures == nil {
					figures = &benchFigures{Version: o.Version, CPU: s.Hosts[0].CPU}
					if b.JSON != "" {
						log, err = create(b.JSON, os.O_APPEND)
					}
				}
				return b, err
			})
			if err != nil {
				return err
			}
			into := &benchFigures{}
			if s.Root() {
				into = figures
			}
			return s.bench(ctx, task, into)
		})
		if err != nil {
			return err
		}
		b.Kernels = false
	}
	if figures == nil {
		return nil
	}
	err := figures.write(o.stdout())
	if log != nil {
		err = errors.Join(err, json.NewEncoder(log).Encode(figures), log.Close())
	}
	return err
}

func (s *Session) bench(ctx context.Context, task Benchmarks, into *benchFigures) error {
	if task.Kernels {
		if err := s.benchKernels(ctx, into); err != nil {
			return err
		}
	}
	if task.Links {
		return s.benchLinks(ctx, linkbench.Options{Sizes: task.Sizes}, into)
	}
	return nil
}

// kernelTimings are one rank's rates of a kernel, each beside a rate of the peak.
type kernelTimings struct{ Rates, Peaks [benchRounds]float64 }

func (s *Session) benchKernels(ctx context.Context, into *benchFigures) error {
	names, err := share.Decide(ctx, s.Comm, linpack.Kernels(), func(all [][]kernel.Name) []kernel.Name {
		offered := slices.Concat(all...)
		return slices.DeleteFunc(kernel.Names(), func(name kernel.Name) bool {
			return !slices.Contains(offered, name) || s.options.Kernel != "" && name != s.options.Kernel
		})
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		shape, err := kernel.ShapeOf(name)
		if err != nil {
			return err
		}
		var mine kernelTimings
		for i := range benchRounds {
			if mine.Peaks[i], err = s.onCores(ctx, linpack.Kernels()[0], peak); err != nil {
				return err
			}
			mine.Rates[i], err = s.onCores(ctx, name, func(k *kernel.Kernel) float64 { return k.Rate(shape.NB, measureTime) })
			if err != nil {
				return err
			}
		}
		all, err := share.Gather(ctx, s.Comm, mine)
		if err != nil {
			return err
		}
		if !s.Root() {
			continue
		}
		for _, host := range s.Hosts {
			if figure := summarizeKernel(all, host.Ranks); figure.Gflops > 0 {
				figure.Host, figure.Kernel, figure.NB = host.Name, name, shape.NB
				into.Kernels = append(into.Kernels, figure)
			}
		}
	}
	return nil
}

// summarizeKernel returns the medians of some ranks' summed timings. The share
// is the median of the ratios, which cancels a clock that drifts.
func summarizeKernel(all []kernelTimings, ranks []int) kernelFigure {
	var rates, peaks, shares [benchRounds]float64
	for i := range benchRounds {
		for _, rank := range ranks {
			rates[i] += all[rank].Rates[i]
			peaks[i] += all[rank].Peaks[i]
		}
		shares[i] = rates[i] / peaks[i]
	}
	return kernelFigure{Gflops: median(rates[:]), PeakGflops: median(peaks[:]), PeakShare: median(shares[:])}
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// benchLinks measures one link within a host, and the links between hosts.
func (s *Session) benchLinks(ctx context.Context, options linkbench.Options, into *benchFigures) error {
	within, between := s.Transport(), s.Transport()
	if first, second, mixed := strings.Cut(within, "+"); mixed {
		within, between = first, second
	}
	if s.Comm.Size() == 1 {
		s.Warn("a job of one rank has no link to measure")
	}
	if i := slices.IndexFunc(s.Hosts, func(h linpack.HostInfo) bool { return len(h.Ranks) > 1 }); i >= 0 {
		host := s.Hosts[i]
		link, err := s.pingPong(ctx, host.Ranks[0], host.Ranks[1], options)
		if err != nil {
			return err
		}
		into.Links = append(into.Links, linkFigure{within, linkbench.HostLink{From: host.Name, To: host.Name, Link: link}})
	}
	survey, err := linkbench.Survey(ctx, s.Comm, s.Rank.Host, options)
	for _, link := range survey.Links {
		into.Links = append(into.Links, linkFigure{between, link})
	}
	into.SlowHosts = survey.SlowHosts
	return err
}

// pingPong measures a link with each end on a core of its own, as in a solve.
func (s *Session) pingPong(ctx context.Context, a, b int, options linkbench.Options) (linkbench.Link, error) {
	if cpus := s.Rank.CPUsAmong([]int{a, b}); len(cpus) > 0 {
		unpin, _ := machine.Pin(cpus[0]) // unpinned, the figure is only noisier
		defer unpin()
	}
	return linkbench.PingPong(ctx, s.Comm, a, b, options)
}

func (f *benchFigures) write(w io.Writer) error {
	var b strings.Builder
	var kernels, links [][]string
	var remarks []string
	for _, k := range f.Kernels {
		kernels = append(kernels, []string{
			k.Host, string(k.Kernel), strconv.Itoa(k.NB), report.Number(k.Gflops), report.Number(k.PeakGflops), report.Percent(k.PeakShare),
		})
	}
	for _, l := range f.Links {
		links = append(links, []string{l.Transport, l.From, l.To, report.Number(l.Latency * 1e6), report.Number(l.Bandwidth / 1e9)})
		if l.Slow {
			remarks = append(remarks, fmt.Sprintf("The link between %s and %s is clearly slower than the rest.", l.From, l.To))
		}
	}
	for _, host := range f.SlowHosts {
		remarks = append(remarks, fmt.Sprintf("Every link of %s is slow: check its card and cable.", host))
	}
	var err error
	if kernels != nil {
		err = report.Table(&b, []string{"Host", "Kernel", "NB", "Update Gflops", "Peak Gflops", "Share of peak"}, kernels)
	}
	if kernels != nil && links != nil {
		b.WriteString("\n")
	}
	if links != nil {
		err = errors.Join(err, report.Table(&b, []string{"Transport", "From", "To", "Latency us", "Bandwidth GB/s"}, links))
	}
	for _, remark := range remarks {
		fmt.Fprintln(&b, report.Guard(remark))
	}
	_, writeErr := io.WriteString(w, b.String())
	return errors.Join(err, writeErr)
}
