package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gohpl/gohpl/internal/hpldat"
	"github.com/gohpl/gohpl/internal/kernel"
	"github.com/gohpl/gohpl/internal/linpack"
	"github.com/gohpl/gohpl/internal/machine"
	"github.com/gohpl/gohpl/launch"
)

// DefaultPath is the input file that xhpl reads.
const DefaultPath = "HPL.dat"

// illegalInput comes before a faulty file's name. Tools that drive xhpl look for it.
const illegalInput = "Illegal input in"

// Input says which tests to run: a file's, with any lists given here in place of
// its own.
type Input struct {
	// Path names the file. If it is empty, File is used, or else
	// [DefaultPath], or else defaults if N is given.
	Path string
	File *hpldat.File

	N, NB, P, Q []int
}

// A plan is an Input that has been read. A File without NB or Grids leaves them
// to the job.
type plan struct {
	File     hpldat.File
	Path     string // of the file that was read, if any
	Warnings []string
}

func (in Input) read() (plan, error) {
	if len(in.P) != len(in.Q) {
		return plan{}, BadInput(fmt.Errorf("-p has %d values and -q has %d: each grid needs one of each", len(in.P), len(in.Q)))
	}
	p, err := in.readFile()
	if err != nil {
		return plan{}, BadInput(err)
	}
	if in.N != nil {
		p.File.N = in.N
	}
	if in.NB != nil {
		p.File.NB = in.NB
	}
	if in.P != nil {
		p.File.Grids = nil
	}
	for i, rows := range in.P {
		if rows > hpldat.MaxValue/in.Q[i] {
			return plan{}, BadInput(fmt.Errorf("-p and -q: a %d x %d grid has over %d ranks", rows, in.Q[i], hpldat.MaxValue))
		}
		p.File.Grids = append(p.File.Grids, hpldat.Grid{P: rows, Q: in.Q[i]})
	}
	return p, nil
}

// read is [Input.read], but refuses an output that would spoil the input or another output.
func (req Request) read() (plan, error) {
	p, err := req.Input.read()
	switch {
	case err != nil:
	case p.Path != "" && p.File.Device == hpldat.OutputFile && SameFile(p.File.Output, p.Path):
		err = BadInput(fmt.Errorf("%s:3: the output file is the input file itself", p.Path))
	case req.JSON == "":
	case p.Path != "" && SameFile(req.JSON, p.Path):
		err = BadInput(fmt.Errorf("-json: %s is the input file", req.JSON))
	case p.File.Device == hpldat.OutputFile && SameFile(req.JSON, p.File.Output):
		err = BadInput(fmt.Errorf("-json: %s is the output file on line 3 of the input", req.JSON))
	}
	return p, err
}

func (in Input) readFile() (plan, error) {
	if in.Path == "" && in.File != nil {
		return plan{File: *in.File}, nil
	}
	path := cmp.Or(in.Path, DefaultPath)
	r, err := launch.OpenFile(path, os.O_RDONLY, 0)
	if in.Path == "" && errors.Is(err, fs.ErrNotExist) {
		if in.N == nil {
			return plan{}, ErrNoInput
		}
		return plan{File: *openDefaults()}, nil
	}
	if err != nil {
		return plan{}, err
	}
	defer r.Close()
	file, warnings, err := hpldat.Read(path, r)
	if err != nil {
		return plan{}, fmt.Errorf("%s %w", illegalInput, err)
	}
	return plan{*file, path, warnings}, nil
}

// openDefaults returns the default file, with NB and the grid left to the job.
func openDefaults() *hpldat.File {
	file := hpldat.Default()
	file.NB, file.Grids = nil, nil
	return file
}

// complete returns the file with what it leaves open chosen for a job.
func (p plan) complete(ranks int, k kernel.Name) (*hpldat.File, error) {
	if p.File.Grids == nil {
		p.File.Grids = []hpldat.Grid{SquarestGrid(ranks)}
	}
	if p.File.NB == nil {
		shape, err := kernel.ShapeOf(k)
		if err != nil {
			return nil, err
		}
		p.File.NB = []int{shape.NB}
	}
	return &p.File, nil
}

// SquarestGrid returns the grid of exactly that many ranks that is nearest to
// square, with P ≤ Q.
func SquarestGrid(ranks int) hpldat.Grid {
	best := 1
	for p := 2; p*p <= ranks; p++ {
		if ranks%p == 0 {
			best = p
		}
	}
	return hpldat.Grid{P: best, Q: ranks / best}
}

// first returns the first test of a file.
func first(file *hpldat.File) (p linpack.Params) {
	for test := range file.Tests() {
		p = linpack.Params(test)
		break
	}
	return p
}

// maxLocalRanks is the most ranks that gohpl starts on one host by itself. A
// larger grid was meant for a cluster, and is skipped.
const maxLocalRanks = 1024

// localRanks returns how many ranks to start for the plan on this host.
func (p plan) localRanks(o *Options) int {
	if p.File.Grids == nil && o.Launch.Transport == launch.TCP {
		return rankPerShare(o)
	}
	ranks := 1
	for _, g := range p.File.Grids {
		if g.P*g.Q <= maxLocalRanks {
			ranks = max(ranks, g.P*g.Q)
		}
	}
	return ranks
}

// rankPerShare returns the number of ranks that fills this host's cores.
func rankPerShare(o *Options) int { return max(1, len(machine.UsableCPUs())/max(o.Threads, 1)) }

// planned reads a job's input, on rank 0 only. A local job reads it before the
// start, to learn how many ranks it needs; any other once rank 0 is there.
type planned struct {
	ranks int
	read  func() (plan, error)
}

func (req Request) prepare(o *Options) (planned, error) {
	if !o.Local() {
		return planned{read: req.read}, nil
	}
	p, err := req.read()
	return planned{p.localRanks(o), func() (plan, error) { return p, nil }}, err
}

// share returns the plan on every rank.
func (p planned) share(ctx context.Context, s *Session) (plan, error) {
	shared, err := OnRoot(ctx, s, p.read)
	s.Warn(shared.Warnings...)
	return shared, err
}
