"""Usage: recorder.py BUILD

Measures how fast the recorder packs events, on one thread and on several, and prints a table in
Markdown.
"""

import os
import sys
import time
from pathlib import Path

from measure import Command, in_scratch_folder, median, row, run
from run import BENCH, CLANG, SLEDS, SOURCES, count_events

BACKLOG_THREADS, BACKLOG_CALLS = 16, 1_000_000
REPEATS = 5
# Long enough that the recorder's start and its naming of functions hardly count.
SIZES = {"calls": 60_000_000, "js": 350}


def on_cpus(count: int) -> Command:
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]


def measure_cost(fluoro: Path, program: str) -> None:
    """On one CPU, since two virtual ones may be threads of one core, and slow each other."""
    shares = []

    def recorder_cpu() -> float:
        both = run([*on_cpus(1), fluoro, "record", "time", "-fuser=%U system=%S", f"./{program}",
                    SIZES[program]])
        traced = both.field("user") + both.field("system")
        shares.append((both.cpu - traced) / traced)
        return both.cpu - traced

    ns = median(recorder_cpu, REPEATS) * 1e9 / count_events(fluoro)
    row(f"The recorder's CPU time per event (`{program}.c`)", f"{ns:.1f} ns", "4 ns", ns <= 4)
    clock_ns = run(["./calls", 4]).field("floor_ns") / 2
    row("The same, in clock reads", f"{ns / clock_ns:.2f}")
    row("Busy threads of that program that one recorder thread keeps up with",
        f"{1 / sorted(shares)[REPEATS // 2]:.1f}")


def backlog_rate(fluoro: Path, cpus: int) -> float:
    result = run([*on_cpus(cpus), fluoro, "record", "./backlog", BACKLOG_THREADS, BACKLOG_CALLS])
    seconds = time.monotonic() - result.field("resumed")
    return count_events(fluoro) / seconds


def measure_threads(fluoro: Path) -> None:
    cpus = min(len(os.sched_getaffinity(0)), BACKLOG_THREADS)
    pairs = [(backlog_rate(fluoro, 1), backlog_rate(fluoro, cpus)) for _ in range(REPEATS)]
    one, many = sorted(pairs, key=lambda pair: pair[1] / pair[0])[REPEATS // 2]
    row("Events a second out of a backlog, on one CPU", f"{one / 1e6:.0f} million")
    row(f"The same on {cpus} CPUs", f"{many / 1e6:.0f} million ({many / one:.2f}x)")


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        run([CLANG, "-O2", *SLEDS, "-pthread", BENCH / "workloads/backlog.c", "-o", "backlog"])
        print("| Measure | Fluoro | Target |\n|---|---|---|")
        for program, sources in SOURCES.items():
            run([CLANG, "-O2", *SLEDS, *sources, "-o", program])
            measure_cost(fluoro, program)
        measure_threads(fluoro)


if __name__ == "__main__":
    main()
