package rendezvous

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// A Launcher is a kind of program that starts ranks.
type Launcher string

// The launchers that can be told from the environment.
const (
	None    Launcher = ""
	PMI     Launcher = "pmi"
	OpenMPI Launcher = "openmpi"
	Slurm   Launcher = "slurm"
	Manual  Launcher = "environment" // the user's own script
	// Foreign launchers give a rank but no way to find the others. Only an MPI
	// library can join their jobs.
	Foreign Launcher = "other"
)

// The variables that users may set.
const (
	RankVariable    = "GOHPL_RANK"
	SizeVariable    = "GOHPL_SIZE"
	JobVariable     = "GOHPL_JOB"
	FolderVariable  = "GOHPL_RENDEZVOUS"
	AddressVariable = "GOHPL_ADDRESS"
	SecretVariable  = "GOHPL_SECRET"
)

// A Place is a process's place in a launcher's job.
type Place struct {
	Launcher Launcher
	Rank     int
	Size     int    // 0 if the environment does not tell
	OneHost  bool   // all ranks are known to share a host
	Job      string // names the job and step
	Evidence string // the variable that gave the rank
}

// foreignRanks are set by PRRTE and other PMIx servers, HPE's PALS, Cray's ALPS,
// IBM's jsrun, MVAPICH's mpirun_rsh, and PMI servers without the line protocol.
var foreignRanks = []string{
	"PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE", "JSM_NAMESPACE_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",
}

// Detect reads a process's place from its environment.
//
// Launchers nest: mpirun starts its daemons with srun, whose variables then reach
// the ranks and describe the daemon. So Slurm is asked last.
func Detect(getenv func(string) string) (Place, error) {
	e := environment(getenv)
	switch {
	case e.has(RankVariable) || e.has(SizeVariable):
		return e.place(Manual, RankVariable, SizeVariable, e(JobVariable), false)

	case e.has("OMPI_COMM_WORLD_RANK"):
		// Open MPI 4 numbers a job by 16 bits of mpirun's host and process, so
		// its random key for the transports is added.
		job := cmp.Or(e("PMIX_NAMESPACE"), e("OMPI_MCA_ess_base_jobid")) + "-" + e("OMPI_MCA_orte_precondition_transports")
		oneHost := e("OMPI_COMM_WORLD_LOCAL_SIZE") == e("OMPI_COMM_WORLD_SIZE")
		return e.place(OpenMPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", job, oneHost)

	case e.has("PMI_FD"):
		return e.place(PMI, "PMI_RANK", "PMI_SIZE", "", false)

	case e.has("PMI_PORT") && e.has("PMI_ID"):
		return e.place(PMI, "PMI_ID", "", "", false)

	case e.inSlurmStep():
		job := e("SLURM_JOB_ID") + "." + e("SLURM_STEP_ID")
		return e.place(Slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", job, e("SLURM_STEP_NUM_NODES") == "1")
	}
	for _, name := range foreignRanks {
		if e.has(name) && !e.has("SLURM_PTY_PORT") {
			return e.place(Foreign, name, "", "", false)
		}
	}
	return Place{}, nil
}

type environment func(string) string

func (e environment) has(name string) bool { return e(name) != "" }

// inSlurmStep reports whether srun started this process as a task. A batch script
// has no step, the shell of salloc has one of the reserved numbers, and that of
// "srun --pty" is a lone task whose commands are not ranks.
func (e environment) inSlurmStep() bool {
	step, err := strconv.ParseUint(e("SLURM_STEP_ID"), 10, 32)
	loneShell := e.has("SLURM_PTY_PORT") && e("SLURM_STEP_NUM_TASKS") == "1"
	return err == nil && step <= math.MaxInt32 && e.has("SLURM_PROCID") && !loneShell
}

func (e environment) place(launcher Launcher, rankVariable, sizeVariable, job string, oneHost bool) (Place, error) {
	p := Place{Launcher: launcher, Job: job, OneHost: oneHost, Evidence: rankVariable}
	if sizeVariable == "SLURM_STEP_NUM_TASKS" && !e.has(sizeVariable) {
		sizeVariable = "SLURM_NTASKS"
	}
	rank, err := strconv.ParseUint(e(rankVariable), 10, 24)
	if err != nil {
		return p, fmt.Errorf("%s=%q is not a rank", rankVariable, e(rankVariable))
	}
	p.Rank = int(rank)
	if sizeVariable == "" {
		return p, nil
	}
	size, err := strconv.ParseUint(e(sizeVariable), 10, 24)
	if err != nil || size <= rank {
		return p, fmt.Errorf("%s=%q is not the size of a job with %s=%d", sizeVariable, e(sizeVariable), rankVariable, rank)
	}
	p.Size = int(size)
	return p, nil
}
