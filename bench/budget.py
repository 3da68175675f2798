"""Usage: budget.py BUILD

Measures how well --overhead holds, on two programs and on a server under load, and prints a table
in Markdown.
"""

import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import Command, in_scratch_folder, median, row, run
from production import PROGRAMS, build, rounds_for
from run import BENCH, CLANG, SLEDS, report_of

BUDGETS = (1, 2, 5)
TOLERANCE = 0.005
PROGRAM_REPEATS, REPEATS, LOAD_SECONDS = 3, 7, 2


def compare_programs(prefix: Command, program: Command) -> float:
    """The CPU time of a program under `prefix`, over an untraced one's. The two share a CPU, so
    that the machine's changes of speed meet both alike. GNU time runs under the recorder, and so
    leaves out the recorder's own threads."""
    timed: Command = ["taskset", "-c", min(os.sched_getaffinity(0)),
                      "time", "-fuser=%U system=%S", *program]
    with ThreadPoolExecutor() as pool:
        traced, plain = (one.field("user") + one.field("system")
                         for one in pool.map(run, ([*prefix, *timed], timed)))
    return traced / plain


def measure_program(fluoro: Path, name: str) -> None:
    program: Command = [f"./{name}", rounds_for(name)]
    for budget in BUDGETS:
        prefix: Command = [fluoro, "record", "--overhead", f"{budget}%"]
        ratio = median(lambda: compare_programs(prefix, program), PROGRAM_REPEATS)
        limit = 1 + budget / 100 + TOLERANCE
        row(f"`{name}` under `--overhead {budget}%`: CPU time, over untraced",
            f"{ratio:.3f}x", f"{limit:.3f}x", ratio <= limit)
    rows = report_of(fluoro)["functions"]
    row(f"Functions of `{name}` that the last budget dropped",
        f"{sum(one['partial'] for one in rows)} of {len(rows)}")


def start_server(prefix: Command) -> "subprocess.Popen[str]":
    return subprocess.Popen([*map(str, prefix), "./server", "serve"], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def compare_servers(prefix: Command) -> list[float]:
    """The CPU time, throughput and p99 of a server under `prefix`, over an untraced one's."""
    with start_server(prefix) as traced, start_server([]) as plain:
        assert traced.stdout and plain.stdout
        outputs = traced.stdout, plain.stdout
        client = run(["./server", "load", LOAD_SECONDS, *(int(out.readline()) for out in outputs)])
        cpu = [float(out.read().removeprefix("cpu_ns=")) for out in outputs]
    return [cpu[0] / cpu[1],
            *(client.field(f"{name}0") / client.field(f"{name}1") for name in ("rate", "p99_us"))]


def measure_server(fluoro: Path) -> None:
    run([CLANG, "-O2", *SLEDS, BENCH / "workloads/server.c", "-o", "server"])
    for budget in BUDGETS:
        runs = [compare_servers([fluoro, "record", "--overhead", f"{budget}%"])
                for _ in range(REPEATS)]
        cpu, rate, p99 = (statistics.median(each[i] for each in runs) for i in range(3))
        limit = 1 + budget / 100 + TOLERANCE
        row(f"`server` under `--overhead {budget}%`: CPU time for each request", f"{cpu:.3f}x",
            f"{limit:.3f}x", cpu <= limit)
        row("Its throughput, and its p99", f"{rate:.3f}x, {p99:.2f}x")


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        build()
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in PROGRAMS:
            measure_program(fluoro, name)
        measure_server(fluoro)


if __name__ == "__main__":
    main()
