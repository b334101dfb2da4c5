#!/usr/bin/env python3
"""Compare gohpl's latency and bandwidth with Open MPI's, on this machine.

Needs Go, and Open MPI with NetPIPE (Debian: apt-get install netpipe-openmpi).

Each round runs NetPIPE over shared memory and over TCP, and next to each the
gohpl transports that answer to it, on the same message sizes. Rounds alternate
which side goes first. Latency is the one-way time of 8 bytes, and bandwidth the
highest rate from 256 KiB to 4 MiB. Each ratio is gohpl's figure over Open MPI's
in the same round.
"""

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHORT = 8
# NetPIPE's own steps between these bounds.
LONG = [kib << 10 for kib in (256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)]


@dataclass(frozen=True)
class Figures:
    latency_seconds: float
    bytes_per_second: float
    seconds_by_size: dict[int, float]

    @staticmethod
    def of(seconds: dict[int, float]) -> "Figures":
        return Figures(seconds[SHORT], max(size / seconds[size] for size in LONG), seconds)


@dataclass(frozen=True)
class Transport:
    """One way for two gohpl ranks to talk."""

    name: str
    flag: str
    under_mpirun: bool


@dataclass(frozen=True)
class Peer:
    """One of Open MPI's transports, and gohpl's that are held against it."""

    name: str
    btl: str
    # Round trips that make a trial last about as long as gohpl's.
    short_trips: int
    long_trips: int
    rivals: tuple[Transport, ...]


PEERS = (
    Peer("shared memory", "vader", 30000, 100,
         (Transport("in-process", "shm", False), Transport("mapped segment", "shm", True))),
    Peer("tcp", "tcp", 2000, 40, (Transport("tcp", "tcp", True),)),
)
TRIAL = "20ms"


def run(*command: str | Path, cwd: Path) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, timeout=300, check=False)
    except subprocess.TimeoutExpired:
        sys.exit(f"{' '.join(words)} did not finish")
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def find(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    sys.exit(f"{names[-1]} is not installed; see {sys.argv[0]} --help")


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.netpipe = find("NPopenmpi")
        mpirun = find("mpirun.openmpi", "mpirun")
        self.peer_version = run(mpirun, "--version", cwd=folder).splitlines()[0]
        self.mpirun = [mpirun, "-np", "2"] + (["--allow-run-as-root"] if os.geteuid() == 0 else [])
        self.pingpong = folder / "pingpong"
        run(find("go"), "build", "-o", self.pingpong, "./internal/linkbench/pingpong", cwd=ROOT)

    def open_mpi(self, peer: Peer) -> Figures:
        table = self.folder / "np.out"
        seconds: dict[int, float] = {}
        for first, last, trips in ((SHORT, SHORT, peer.short_trips), (LONG[0], LONG[-1], peer.long_trips)):
            run(*self.mpirun, "--mca", "pml", "ob1", "--mca", "btl", f"self,{peer.btl}",
                "--mca", "btl_tcp_if_include", "lo", self.netpipe, "-p", "0", "-l", str(first),
                "-u", str(last), "-n", str(trips), "-o", table, cwd=self.folder)
            for line in table.read_text().splitlines():
                # The time column has too few digits. The rate is in units of 2^20 bit/s.
                size, rate, _ = line.split()
                seconds[int(size)] = int(size) * 8 / (float(rate) * 2**20)
        return Figures.of(seconds)

    def gohpl(self, transport: Transport) -> Figures:
        launcher = self.mpirun if transport.under_mpirun else []
        output = run(*launcher, self.pingpong, "-transport", transport.flag, "-trial", TRIAL,
                     *(str(size) for size in [SHORT, *LONG]), cwd=self.folder)
        return Figures.of({point["bytes"]: point["seconds"] for point in json.loads(output)["points"]})

    def round(self, peer: Peer, peer_first: bool) -> list[tuple[Transport, Figures, Figures]]:
        before = self.open_mpi(peer) if peer_first else None
        ours = [self.gohpl(transport) for transport in peer.rivals]
        theirs = before or self.open_mpi(peer)
        return [(transport, figures, theirs) for transport, figures in zip(peer.rivals, ours)]


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.*)", info.read_text(), re.M) if info.exists() else None
    return found[1] if found else platform.machine()


def summary(pairs: list[tuple[Figures, Figures]], figure: Callable[[Figures], float]) -> str:
    ours, theirs = ([figure(pair[side]) for pair in pairs] for side in (0, 1))
    ratios = [a / b for a, b in zip(ours, theirs)]
    return (f"{statistics.median(ours):8.2f} {statistics.median(theirs):9.2f}"
            f"  {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "messages.jsonl",
                        help="replaced by one record for each round and transport; default: results/messages.jsonl")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    results: dict[str, list[tuple[Figures, Figures]]] = {}
    records: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for number in range(1, args.rounds + 1):
            print(f"round {number} of {args.rounds}", file=sys.stderr)
            for peer in PEERS:
                for transport, ours, theirs in bench.round(peer, peer_first=number % 2 == 1):
                    results.setdefault(transport.name, []).append((ours, theirs))
                    records.append(json.dumps({
                        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
                        "cpu": cpu_name(), "round": number, "transport": transport.name,
                        "peer": f"{bench.peer_version}, {peer.name}",
                        "gohpl": asdict(ours), "open_mpi": asdict(theirs),
                    }))

    tables: dict[str, Callable[[Figures], float]] = {
        "latency, us": lambda f: f.latency_seconds * 1e6,
        "bandwidth, GB/s": lambda f: f.bytes_per_second / 1e9,
    }
    for title, figure in tables.items():
        print(f"\n{title:16}{'gohpl':>8} {'Open MPI':>9}  median ratio (range)")
        for name, pairs in results.items():
            print(f"{name:16}{summary(pairs, figure)}")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text("".join(record + "\n" for record in records))


if __name__ == "__main__":
    main()
