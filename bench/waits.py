"""Usage: waits.py BUILD

Measures what context switches and samples cost a program that switches 10,000 times a second, and
prints a table in Markdown. Each figure is the best of several runs.
"""

import shutil
import sys
from pathlib import Path

from measure import REPEATS, Command, in_scratch_folder, run
from run import BENCH, CLANG

TURN_NS, TRIAL_STEPS = 100_000, 10_000


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        run([fluoro, "cc", "-O2", "-pthread", BENCH / "workloads/switching.c", "-o", "switching"])
        run([CLANG, BENCH.parent / "tests/programs/without_perf.c", "-o", "without_perf"])
        steps = TRIAL_STEPS
        for _ in range(2):
            steps = int(steps * TURN_NS / run(["./switching", steps]).field("fastest_ns"))
        modes: dict[str, Command] = {
            "Untraced": [],
            "`record`": [fluoro, "record", "--"],
            "`record --sample-rate 0`": [fluoro, "record", "--sample-rate", 0, "--"],
            "`record` without perf events": ["./without_perf", fluoro, "record", "--"],
        }
        if shutil.which("perf"):
            modes["`perf record --switch-events -F 997`"] = [
                "perf", "record", "--switch-events", "-e", "cpu-clock", "-F", 997, "--"]
        rounds = [{name: run([*mode, "./switching", steps]) for name, mode in modes.items()}
                  for _ in range(REPEATS)]
    turn = {name: min(each[name].field("fastest_ns") for each in rounds) for name in modes}
    cpu = {name: min(each[name].cpu for each in rounds) for name in modes}
    print("| Mode | The program's CPU time | With the recorder's |\n|---|---|---|")
    for name in list(modes)[1:]:
        print(f"| {name} | {turn[name] / turn['Untraced'] - 1:+.1%} |",
              f"{cpu[name] / cpu['Untraced'] - 1:+.1%} |")


if __name__ == "__main__":
    main()
