#!/usr/bin/env python3
"""Check that gohpl tune keeps its budget, and that its choice is a good one.

1. A short search is timed from outside.
2. A long search chooses parameters.
3. A sweep runs whole solves at that search's N: every grid of up to as many
   ranks as there are cores with each NB, and then each other parameter's values
   from the best of those.
4. The sweep's two best and the search's choice run side by side, in alternating
   order. The figure is the median ratio to the better of the two.

The defaults take about twelve minutes on two cores that reach 75 Gflops. They fill
400 MiB in the long search, for an N near 6500, so that the sweep can be broad.

Writes tune-short.jsonl, tune-long.jsonl, tune-sweep.jsonl, tune-side-by-side.jsonl,
and what the searches printed and took to tune-summary.jsonl.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Gohpl, Record, Spread, alternate, append_records, arguments, fresh, read_records, verdict

BUDGET_TARGET, CHOICE_TARGET = 0.10, 0.03

# The lines of an HPL.dat, counted from 1, that hold one test's values.
LINES = {"n": 6, "nb": 8, "p": 11, "q": 12, "pfact": 15, "nbmin": 17, "ndiv": 19, "rfact": 21,
         "bcast": 23, "depth": 25, "swap": 26}
BLOCK_SIZES = (64, 96, 128, 144, 168, 192, 240, 288, 384)
OTHER_VALUES = {"depth": (0, 1, 2), "bcast": (0, 1, 4), "swap": (0, 1, 2), "rfact": (0, 1, 2), "pfact": (0, 1, 2),
                "nbmin": (2, 4, 8, 16), "ndiv": (2, 3, 4)}


@dataclass(frozen=True)
class Test:
    """An HPL.dat of one test."""

    lines: tuple[str, ...]

    def __getitem__(self, name: str) -> int:
        return int(self.lines[LINES[name] - 1].split()[0])

    def changed(self, **values: int) -> "Test":
        lines = list(self.lines)
        for name, value in values.items():
            lines[LINES[name] - 1] = str(value)
        return replace(self, lines=tuple(lines))

    def __str__(self) -> str:
        return " ".join(f"{name}={self[name]}" for name in LINES)

    def run(self, gohpl: Gohpl, log: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "HPL.dat")
            path.write_text("\n".join(self.lines) + "\n")
            return float(gohpl.run(log, "-f", path)[0]["gflops"])


def normalized(test: Test) -> Test:
    """Drop the comments, so that equal tests compare equal."""
    return test.changed(**{name: test[name] for name in LINES})


def tune(gohpl: Gohpl, log: Path, summary: Path, budget: int, memory: str) -> tuple[Test, float]:
    """Return a search's choice, and by what share it missed its budget."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "HPL.dat")
        output = gohpl.command("tune", "-budget", f"{budget}s", "-mem", memory, "-o", path, "-json", fresh(log))
        text = output.text.replace(str(path), path.name)
        choice = normalized(Test(tuple(path.read_text().splitlines())))
    append_records(summary, [{"budget": budget, "mem": memory, "seconds": output.seconds, "output": text}])
    print(f"{text}It took {output.seconds:.1f}s of {budget}s.\n", flush=True)
    return choice, output.seconds / budget - 1


def sweep(gohpl: Gohpl, log: Path, trial: Record, template: Test, block_sizes: list[int]) -> list[Test]:
    """Return the sweep's tests, best first. It starts from the default variant, which the first trial has."""
    start = template.changed(**{name: trial[name] for name in OTHER_VALUES})
    cores = trial["hosts"][0]["cores"]
    grids = [(p, q) for p in range(1, cores + 1) for q in range(1, cores + 1) if cores % (p * q) == 0]
    rates: dict[Test, float] = {}

    def visit(tests: list[Test]) -> None:
        for test in tests:
            if test not in rates:
                rates[test] = test.run(gohpl, log)

    visit([start.changed(nb=nb, p=p, q=q) for nb in block_sizes for p, q in grids])
    best = max(rates, key=rates.__getitem__)
    moot = {"bcast": best["q"] == 1, "swap": best["p"] == 1}
    visit([best.changed(**{name: value}) for name, values in OTHER_VALUES.items() if not moot.get(name) for value in values])
    print(f"The sweep's Gflops: {Spread.of(rates.values()):.1f}", flush=True)
    return sorted(rates, key=rates.__getitem__, reverse=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--short", type=int, default=30, metavar="SECONDS", help="the short search's budget; 0 skips it")
    parser.add_argument("--long", type=int, default=300, metavar="SECONDS", help="the long search's budget")
    parser.add_argument("--short-mem", default="3%", metavar="AMOUNT")
    parser.add_argument("--long-mem", default="400MiB", metavar="AMOUNT")
    parser.add_argument("--nb", type=int, nargs="+", default=list(BLOCK_SIZES), help="the sweep's block sizes")
    parser.add_argument("--rounds", type=int, default=24, help="of the side-by-side runs")
    args = parser.parse_args()
    gohpl = Gohpl(args.binary)
    summary = fresh(args.results / "tune-summary.jsonl")

    met: list[bool] = []
    if args.short:
        _, miss = tune(gohpl, args.results / "tune-short.jsonl", summary, args.short, args.short_mem)
        met.append(verdict(abs(miss) <= BUDGET_TARGET, f"the short search ended {miss:+.1%} from its budget"))

    trials = args.results / "tune-long.jsonl"
    choice, _ = tune(gohpl, trials, summary, args.long, args.long_mem)
    rivals = sweep(gohpl, fresh(args.results / "tune-sweep.jsonl"), read_records(trials)[0], choice, args.nb)[:2]

    log = fresh(args.results / "tune-side-by-side.jsonl")
    rates: dict[Test, list[float]] = {test: [] for test in [rivals[0], choice, rivals[1]]}
    for test in alternate(list(rates), args.rounds):
        rates[test].append(test.run(gohpl, log))
    for test, figures in rates.items():
        print(f"{'tune ' if test == choice else 'sweep'} {test}: {Spread.of(figures):.1f} Gflops")
    ratio = min((Spread.of_ratios(rates[choice], rates[rival]) for rival in rivals), key=lambda spread: spread.median)
    met.append(verdict(ratio.median >= 1 - CHOICE_TARGET, f"the search's choice reaches {ratio:.1%} of the sweep's best"))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
