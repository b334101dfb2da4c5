#!/usr/bin/env python3
"""Print the table of predicted scaling in docs/model.md.

Each host has 64 cores that peak at 48 Gflops, 8 ranks and 256 GiB. The share of
that peak which each phase reaches is measured on this machine. gohpl init
chooses N, NB and the grid, and each cell is the median of five of its answers.
Writes what it printed to predicted-scaling.jsonl.
"""

import re
import sys
from pathlib import Path

from measure import Gohpl, append_records, arguments, fresh

HOSTS = (1, 8, 128, 1250)
RANKS_PER_HOST = 8
REPEATS = 5
NETWORKS = (("2us", "200Gbit/s"), ("25us", "10Gbit/s"))
OUTCOME = re.compile(r"N=(?P<n>\d+), NB=\d+, a (?P<grid>\S+) grid.*"
                     r"measured: (?P<time>\S+), at (?P<gflops>[\d.]+) Gflops, which is (?P<share>\S+)", re.DOTALL)


def predict(gohpl: Gohpl, log: Path, flags: str) -> re.Match[str]:
    text = gohpl.command(*flags.split()).text
    append_records(log, [{"command": f"gohpl {flags}", "output": text}])
    found = OUTCOME.search(text)
    if found is None:
        sys.exit(f"no prediction in:\n{text}")
    return found


def main() -> None:
    args = arguments(__doc__).parse_args()
    gohpl, log = Gohpl(args.binary), fresh(args.results / "predicted-scaling.jsonl")
    print("| Ranks | Grid | N |", *(f"{latency}, {bandwidth} |" for latency, bandwidth in NETWORKS))
    print("|--:|---|--:|" + "---|" * len(NETWORKS))
    for hosts in HOSTS:
        cells: list[str] = []
        for latency, bandwidth in NETWORKS:
            flags = (f"init -hosts {hosts} -cores 64 -core-gflops 48 -ranks-per-host {RANKS_PER_HOST} "
                     f"-host-mem 256GiB -latency {latency} -bandwidth {bandwidth}")
            answers = sorted((predict(gohpl, log, flags) for _ in range(REPEATS)), key=lambda m: float(m["gflops"]))
            found = answers[REPEATS // 2]
            cells = cells or [f"{hosts * RANKS_PER_HOST:,}", found["grid"].replace("x", "×"), f"{int(found['n']):,}"]
            cells.append(f"{float(found['gflops']) / 1000:.4g} Tflops, {found['share']}, {found['time']}")
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
