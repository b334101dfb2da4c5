#!/bin/bash
# Runs gohpl on a Slurm cluster. Submit it from the folder that holds HPL.dat:
#
#   sbatch --nodes=16 --ntasks-per-node=2 scripts/gohpl.sbatch [gohpl's flags]
#
# P x Q in HPL.dat should equal the number of tasks. One task for each NUMA node is
# a good start. Set GOHPL if the program is not on PATH.
#
#SBATCH --job-name=gohpl
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --output=gohpl-%j.out
set -euo pipefail

# Without a binding, the ranks of a node split all of its cores among themselves.
# Where "srun --mpi=list" shows no pmi2, drop that option: the ranks then meet
# through a file in this folder.
srun --mpi=pmi2 --cpu-bind=none "${GOHPL:-gohpl}" -json "gohpl-$SLURM_JOB_ID.jsonl" -progress "$@"
