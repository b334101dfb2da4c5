#!/usr/bin/env python3
"""Compare gohpl with netlib HPL on a current OpenBLAS, side by side.

Both run WR11C2R4 on a 1xQ grid with one rank for each core. The sides take
turns. In every round each tries several NBs, and each is then scored at the NB
with its best median. Takes about ten minutes on two cores.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from measure import ROOT, Gohpl, Spread, alternate, arguments, cores, fresh, verdict

Rates = list[tuple[int, float]]  # NB and Gflops


@dataclass(frozen=True)
class Case:
    n: int
    rounds: int
    peer_nbs: list[int]
    own_nbs: list[int]
    targets: dict[str, float]  # the least ratio, by kernel


CASES = [
    Case(2000, 11, [64, 96, 128, 160, 192, 256], [48, 72, 96, 120, 144, 168], {"avx512": 1.5, "avx2": 1.4}),
    Case(8000, 5, [160, 224, 288], [168, 216, 264], {"avx512": 1.3, "avx2": 1.15}),
]


def peer_input(n: int, nbs: list[int], q: int) -> str:
    """Return the shipped HPL.dat with other sizes, and the five lines that hpcc adds."""
    lines = (ROOT / "HPL.dat").read_text().splitlines()[:31]
    lines[3:8] = ["8", "1", str(n), str(len(nbs)), " ".join(map(str, nbs))]
    lines[9:12] = ["1", "1", str(q)]
    return "\n".join([*lines, "PTRANS", "0", "0", "0", "0", ""])


def run_peer(blas: str, n: int, nbs: list[int], q: int, log: Path) -> Rates:
    # Either OPENBLAS_ variable may hold the library to an older kernel.
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    env["OPENBLAS_NUM_THREADS"] = "1"
    argv = ["mpirun.openmpi", "--allow-run-as-root", "-np", str(q), "--bind-to", "core", "-x", f"LD_PRELOAD={blas}", "hpcc"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hpccinf.txt").write_text(peer_input(n, nbs, q))
        subprocess.run(argv, cwd=folder, env=env, check=True)
        text = Path(folder, "hpccoutf.txt").read_text().partition("Begin of HPL section")[2]
    results = re.findall(r"^(WR\S+ +\d+ +(\d+) .* (\S+))\n-+\n(.* PASSED)$", text, re.MULTILINE)
    if len(results) != len(nbs):
        sys.exit(f"the peer passed {len(results)} of {len(nbs)} tests:\n{text}")
    with log.open("a") as file:
        file.writelines(f"{row}\n{check}\n" for row, _, _, check in results)
    return [(int(nb), float(gflops)) for _, nb, gflops, _ in results]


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
        for side in alternate(["netlib", "gohpl"], case.rounds):
            if side == "netlib":
                peer += run_peer(blas, case.n, case.peer_nbs, q, peer_log)
                continue
            records = gohpl.run(own_log, "-n", case.n, "-nb", ",".join(map(str, case.own_nbs)), "-p", 1, "-q", q)
            own += [(r["nb"], r["gflops"]) for r in records]
            kernel = records[0]["kernel"]
        (own_nb, own_rates), (peer_nb, peer_rates) = at_best_nb(own), at_best_nb(peer)
        print(f"N={case.n}: gohpl {Spread.of(own_rates):.1f} Gflops at NB={own_nb}")
        print(f"N={case.n}: netlib {Spread.of(peer_rates):.1f} Gflops at NB={peer_nb}")
        ratio, target = Spread.of_ratios(own_rates, peer_rates), case.targets.get(kernel, 1.0)
        met &= verdict(ratio.median >= target, f"N={case.n}: ratio {ratio:.2f}, target {target}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
