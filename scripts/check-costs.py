#!/usr/bin/env python3
"""Measure the kernels alone, packing against copy, and what progress lines cost.

Writes bench.jsonl, packing.txt and progress.jsonl. Takes about two minutes.
"""

import subprocess

from measure import ROOT, Gohpl, Spread, alternate, arguments, cores, fresh, test_flags


def main() -> None:
    args = arguments(__doc__).parse_args()
    gohpl = Gohpl(args.binary)
    print(gohpl.command("bench", "-json", fresh(args.results / "bench.jsonl")).text)

    benchmark = ["go", "test", "-run", "^$", "-bench", "^BenchmarkPack$", "-benchtime", "100ms", "-count", "5", "./datatype"]
    packing = subprocess.run(benchmark, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    fresh(args.results / "packing.txt").write_text(packing)
    print(packing)

    # The solver's phases cover all of its time but the observer's, where
    # progress is reported. Their difference is far finer than the machine's noise.
    log = fresh(args.results / "progress.jsonl")
    shares: dict[bool, list[float]] = {True: [], False: []}
    for progress in alternate([True, False], 5):
        record = gohpl.run(log, *test_flags(4000, 120, 1, 1), "-threads", cores(), *["-progress"] * progress)[0]
        shares[progress].append(1 - sum(record["phases"].values()) / record["seconds"])
    for progress, figures in shares.items():
        print(f"outside the phases, {'with' if progress else 'without'} -progress: {Spread.of(figures):.3%}")


if __name__ == "__main__":
    main()
