package launch

import (
	"context"
	"io"
	"io/fs"
	"os"
)

const haveMPI = false

// A Process says how this process was started.
type Process struct {
	// Launcher names what started the process as one rank of a job: "pmi",
	// "openmpi", "slurm", "environment", or "parent" for a Run in another
	// process. It is empty for a process that was started on its own.
	Launcher string
	// Rank is the process's rank, and Size the job's number of ranks if the
	// launcher tells it. Both are 0 without a launcher.
	Rank, Size int
}

// Self says, before Run, whether a launcher started this process and as which
// rank. Only a process whose Rank is 0 should read the job's input.
func Self() Process { return Process{} }

// OpenFile is os.OpenFile on the machine, and in the folder, where the user
// started the job, even when a hostfile has put rank 0 on another host. There
// its errors still match fs.ErrNotExist, fs.ErrExist and fs.ErrPermission.
// Everywhere else the result is an *os.File.
func OpenFile(name string, flag int, perm fs.FileMode) (io.ReadWriteCloser, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Run starts or joins a job, and calls f on each of this process's ranks.
func Run(ctx context.Context, o Options, f func(ctx context.Context, r *Rank) error) error {
	o.Ranks = max(o.Ranks, 1)
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	keepSpareProcs(o.Threads)
	ctx, stop := watchSignals(ctx)
	defer stop()
	return runGoroutines(ctx, o, f)
}
