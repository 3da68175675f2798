"""Usage: budget.py BUILD

Measures how well --overhead holds, on two programs and on a server under load, and prints a table
in Markdown.
"""

import statistics
import subprocess
import sys
from pathlib import Path

from measure import Command, in_scratch_folder, row, run
from production import PROGRAMS, build, rounds_for
from run import BENCH, CLANG, SLEDS, report_of

BUDGETS = (1, 2, 5)
TOLERANCE = 0.005
REPEATS, LOAD_SECONDS = 7, 2


def measure_program(fluoro: Path, name: str) -> None:
    """GNU time runs under the recorder, which leaves out the recorder's own start and end. Other
    guests only ever add time, so the best runs are compared."""
    program: Command = ["time", "-fseconds=%e", f"./{name}", rounds_for(name)]
    commands = {0: program}
    for budget in BUDGETS:
        commands[budget] = [fluoro, "record", "--overhead", f"{budget}%", *program]
    runs = [{budget: run(command).field("seconds") for budget, command in commands.items()}
            for _ in range(REPEATS)]
    for budget in BUDGETS:
        ratio = min(each[budget] for each in runs) / min(each[0] for each in runs)
        limit = 1 + budget / 100 + TOLERANCE
        row(f"`{name}` under `--overhead {budget}%`, over the same binary untraced",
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
        cpu, rate, p99 = map(statistics.median, zip(*runs))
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
