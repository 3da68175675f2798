"""Usage: production.py BUILD

Measures the overhead budget, idle sleds, the flight recorder and --compensate, and prints tables in
Markdown.
"""

import json
import math
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import Command, median, run
from run import BENCH, CLANG, SLEDS, SOURCES

PROGRAMS: dict[str, tuple[str, Command]] = {
    "js": (CLANG, SOURCES["js"]),
    "json": ("clang++-22", [BENCH / "workloads/json.cpp"]),
}
SECONDS, TRIAL_ROUNDS, PAIRS, BUDGET_PAIRS = 2.5, 100, 9, 25
COMPARED_FUNCTIONS, SAMPLE_NS = 10, 200_000


def row(measure: str, value: str, target: str = "", met: bool | None = None) -> None:
    verdict = {True: ": met", False: ": **missed**", None: ""}[met]
    print(f"| {measure} | {value} | {target}{verdict} |", flush=True)


def build() -> None:
    run([CLANG, "-O2", *SLEDS, *SOURCES["calls"], "-o", "calls"])
    for name, (compiler, sources) in PROGRAMS.items():
        run([compiler, "-O2", "-g", *SLEDS, *sources, "-o", name])
        run([compiler, "-O2", *sources, "-o", f"{name}-plain"])


def slowdown(command: Command, baseline: Command, pairs: int = PAIRS) -> float:
    """Runs come in pairs, so that drift cancels."""
    return median(lambda: run(command).wall / run(baseline).wall, pairs)


def rounds_for(name: str) -> int:
    fastest = min(run([f"./{name}", TRIAL_ROUNDS]).wall for _ in range(5))
    return math.ceil(SECONDS / fastest * TRIAL_ROUNDS)


def measure_budget(fluoro: Path, name: str) -> None:
    rounds = rounds_for(name)
    program: Command = [f"./{name}", rounds]
    ratio = slowdown([fluoro, "record", "--overhead", "5%", *program], program, BUDGET_PAIRS)
    rows = json.loads(run([fluoro, "report", "-f", "json"]).output.partition("\n")[2])["functions"]
    dropped = sum(one["partial"] for one in rows)
    row(f"`{name}` under `--overhead 5%`, over the same binary untraced",
        f"{ratio:.3f}x ({dropped} of {len(rows)} functions dropped)", "1.08x", ratio <= 1.08)
    row(f"`{name}` with idle sleds in every function, over a build without",
        f"{slowdown(program, [f'./{name}-plain', rounds]):.3f}x")


def measure_ring(fluoro: Path) -> None:
    for flags in (["--ring", "16M"], ["--ring", "16M", "--trigger", "middle>1s"]):
        ratio = median(lambda: run([fluoro, "record", *flags, "./calls"]).field("ratio"))
        row(f"A call under `{' '.join(flags)}`, over two clock reads", f"{ratio:.2f}x", "1.15x",
            ratio <= 1.15)


def count_samples(rounds: int) -> Counter[str]:
    """A sample in the C library counts for the function of the program that called it."""
    run(["perf", "record", "-e", "cpu-clock", "-c", SAMPLE_NS, "--call-graph", "dwarf,1024",
         "./js", rounds])
    samples: Counter[str] = Counter()
    script = run(["perf", "script", "--no-inline", "-F", "ip,sym,dso"]).output
    for stack in script.split("\n\n"):
        own = [line.split()[1] for line in stack.splitlines() if line.endswith("/js)")]
        samples.update([name for name in own if "@plt" not in name][:1])
    return samples


def traced_ns(fluoro: Path, *flags: str) -> Counter[str]:
    rows = json.loads(run([fluoro, "report", "-f", "json", *flags]).output)["functions"]
    return Counter({one["name"]: one["self_ns"] for one in rows})


def scaled(parts: Counter[str], whole: float) -> Counter[str]:
    return Counter({name: round(part / parts.total() * whole) for name, part in parts.items()})


def measure_compensation(fluoro: Path) -> None:
    """A sample cannot see a function that has left by a tail call, so this build makes none."""
    run([CLANG, "-O2", "-g", "-fno-optimize-sibling-calls", *SLEDS, *SOURCES["js"], "-o", "js"])
    rounds, untraced = rounds_for("js") // 10, 0.0
    samples, plain, compensated = Counter[str](), Counter[str](), Counter[str]()
    for _ in range(PAIRS):
        samples += count_samples(rounds)
        untraced += run(["./js", rounds]).cpu
        run([fluoro, "record", "./js", rounds])
        plain += traced_ns(fluoro)
        compensated += traced_ns(fluoro, "--compensate")
    truth = scaled(samples, untraced * 1e9)
    views = [truth, plain, compensated]
    print("\n| Self time in `js` | `perf`, untraced | `report` | `report --compensate` |\n" +
          "|---" * 4 + "|")
    print("| All functions |", *(f"{view.total() / 1e9:.2f} s |" for view in views))
    print("| Share that is in the same function as by `perf` |",
          *(f"{(scaled(view, 1e6) & scaled(truth, 1e6)).total() / 1e6:.0%} |" for view in views))
    for name, _ in truth.most_common(COMPARED_FUNCTIONS):
        print(f"| `{name}` |", *(f"{view[name] / 1e6:.0f} ms |" for view in views))


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as folder:
        os.chdir(folder)
        build()
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in PROGRAMS:
            measure_budget(fluoro, name)
        measure_ring(fluoro)
        measure_compensation(fluoro)


if __name__ == "__main__":
    main()
