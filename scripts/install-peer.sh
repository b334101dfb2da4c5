#!/usr/bin/env bash
# Installs the peer that compare-hpl.py measures: netlib HPL, which Debian's
# hpcc holds, and a current OpenBLAS from conda-forge, since Debian's is old.
# Prints the path of that OpenBLAS. Needs micromamba, and root for apt-get.
set -euo pipefail

version=0.3.34
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/gohpl/openblas-$version

if ! command -v hpcc >/dev/null; then
  apt-get update >&2
  apt-get install -y hpcc >&2
fi
if [ ! -e "$prefix/lib/libopenblas.so.0" ]; then
  micromamba create -y -q -p "$prefix" -c conda-forge "openblas=$version" >&2
fi
echo "$prefix/lib/libopenblas.so.0"
