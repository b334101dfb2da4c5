#!/usr/bin/env python3
"""Compare gohpl with netlib HPL on a current OpenBLAS, side by side.

Both run WR11C2R4 on a 1xQ grid with one rank for each core. The sides take
turns, test by test. In every round each tries several NBs, and each is then scored at the NB
with its best median. Takes about twenty minutes on two cores.
"""

import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import ROOT, Gohpl, Spread, arguments, cores, fresh, test_flags, verdict

Rates = list[tuple[int, float]]  # NB and Gflops


@dataclass(frozen=True)
class Case:
    n: int
    launches: int  # of the peer, whose input holds at most 20 Ns
    rounds: int  # in each launch
    peer_nbs: list[int]
    own_nbs: list[int]
    targets: dict[str, float]  # the least ratio, by kernel


CASES = [
    Case(2000, 5, 19, [32, 48, 64, 96, 128, 192], [48, 72, 96, 120, 144, 168], {"avx512": 1.5, "avx2": 1.4}),
    Case(8000, 1, 15, [96, 128, 192, 256], [144, 192, 240, 288], {"avx512": 1.3, "avx2": 1.15}),
]


def peer_input(case: Case, q: int) -> str:
    """Return the shipped HPL.dat with N once for each round, and the five lines that hpcc adds."""
    lines = (ROOT / "HPL.dat").read_text().splitlines()[:31]
    lines[3:8] = ["8", str(case.rounds), f"{case.n} " * case.rounds, str(len(case.peer_nbs)), " ".join(map(str, case.peer_nbs))]
    lines[9:12] = ["1", "1", str(q)]
    return "\n".join([*lines, "PTRANS", "0", "0", "0", "0", ""])


def peer_tests(blas: str, case: Case, q: int, log: Path) -> Iterator[tuple[int, float]]:
    """Yield each of the peer's results, and keep it suspended until the next is asked for.

    hpcc runs a minute of other benchmarks before HPL, so one run of it serves
    many rounds. It is suspended while it generates its next matrix, off the clock.
    """
    # Either OPENBLAS_ variable may hold the library to an older kernel.
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    env["OPENBLAS_NUM_THREADS"] = "1"
    argv = ["mpirun.openmpi", "--allow-run-as-root", "-np", str(q), "--bind-to", "core", "-x", f"LD_PRELOAD={blas}", "hpcc"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hpccinf.txt").write_text(peer_input(case, q))
        pipe, output = os.pipe()
        Path(folder, "hpccoutf.txt").symlink_to(f"/proc/{os.getpid()}/fd/{pipe}")
        with subprocess.Popen(argv, cwd=folder, env=env, pass_fds=[output]) as mpirun, open(pipe) as lines:
            os.close(output)
            resumed, row, ranks = time.monotonic(), "", list[int]()
            for line in lines:
                if line.startswith("WR"):
                    row = line
                    ranks = ranks or list(map(int, subprocess.check_output(["pgrep", "-P", str(mpirun.pid)]).split()))
                elif row and line.startswith("||Ax-b||_oo/"):
                    send(ranks, signal.SIGSTOP)
                    try:
                        nb, gflops = int(row.split()[2]), float(row.split()[6])
                        if "PASSED" not in line or 2 / 3 * case.n**3 / gflops / 1e9 > time.monotonic() - resumed:
                            sys.exit(f"the peer failed, or was suspended on the clock:\n{row}{line}")
                        with log.open("a") as file:
                            file.write(row + line)
                        yield nb, gflops
                    finally:
                        resumed = time.monotonic()
                        send(ranks, signal.SIGCONT)


def send(pids: list[int], sig: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):  # it has ended, after its last test
            os.kill(pid, sig)


def at_best_nb(rates: Rates) -> tuple[int, list[float]]:
    by_nb: dict[int, list[float]] = defaultdict(list)
    for nb, gflops in rates:
        by_nb[nb].append(gflops)
    return max(by_nb.items(), key=lambda item: statistics.median(item[1]))


def main() -> int:
    args = arguments(__doc__).parse_args()
    blas = subprocess.run([ROOT / "scripts/install-peer.sh"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    gohpl, q = Gohpl(args.binary), cores()
    own_log, peer_log = fresh(args.results / "versus-gohpl.jsonl"), fresh(args.results / "versus-netlib.out")
    met = True
    for case in CASES:
        own: Rates = []
        peer: Rates = []
        kernel = ""
        results = (result for _ in range(case.launches) for result in peer_tests(blas, case, q, peer_log))
        for result, nb in zip(results, case.own_nbs * case.rounds * case.launches, strict=True):
            record = gohpl.run(own_log, *test_flags(case.n, nb, 1, q))[0]
            peer.append(result)
            own.append((nb, record["gflops"]))
            kernel = record["kernel"]
        (own_nb, own_rates), (peer_nb, peer_rates) = at_best_nb(own), at_best_nb(peer)
        print(f"N={case.n}: gohpl {Spread.of(own_rates):.1f} Gflops at NB={own_nb}")
        print(f"N={case.n}: netlib {Spread.of(peer_rates):.1f} Gflops at NB={peer_nb}")
        ratio, target = Spread.of_ratios(own_rates, peer_rates), case.targets.get(kernel, 1.0)
        met &= verdict(ratio.median >= target, f"N={case.n}: ratio {ratio:.2f}, target {target}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
