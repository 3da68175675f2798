"""Usage: production.py BUILD

Measures idle sleds, the flight recorder, --resolution and --compensate, and prints tables in
Markdown.
"""

import math
import sys
from collections import Counter
from pathlib import Path

from measure import Command, in_scratch_folder, median, row, run
from run import BENCH, CLANG, SLEDS, SOURCES, count_events, report_of

PROGRAMS: dict[str, tuple[str, Command]] = {
    "js": (CLANG, SOURCES["js"]),
    "json": ("clang++-22", [BENCH / "workloads/json.cpp"]),
}
SECONDS, TRIAL_ROUNDS, PAIRS = 2.5, 100, 7
COMPARED_FUNCTIONS, SAMPLE_NS = 5, 200_000
COARSE = ["--resolution", "50us"]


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


def measure_idle_sleds(name: str) -> None:
    rounds = rounds_for(name)
    program: Command = [f"./{name}", rounds]
    row(f"`{name}` with idle sleds in every function, over a build without",
        f"{slowdown(program, [f'./{name}-plain', rounds]):.3f}x")


def measure_ring(fluoro: Path) -> None:
    for flags in (["--ring", "16M"], ["--ring", "16M", "--trigger", "middle>1s"]):
        ratio = median(lambda: run([fluoro, "record", *flags, "./calls"]).field("ratio"))
        row(f"A call under `{' '.join(flags)}`, over two clock reads", f"{ratio:.2f}x", "1.3x",
            ratio <= 1.3)


def measure_resolution(fluoro: Path) -> None:
    ratio = median(lambda: run([fluoro, "record", *COARSE, "./calls"]).field("ratio"))
    row("A call under `--resolution 50us`, over two clock reads", f"{ratio:.2f}x", "0.3x",
        ratio <= 0.3)
    program: Command = ["./js", rounds_for("js") // 5]
    prefixes: list[Command] = [[], [fluoro, "record"], [fluoro, "record", *COARSE]]
    plain, exact, coarse = (median(lambda: run([*prefix, *program]).wall) for prefix in prefixes)
    share = (coarse - plain) / (exact - plain)
    row("`js` under it, over untraced; and its share of what the default adds",
        f"{coarse / plain:.1f}x; {share:.0%}", "25%", share <= 0.25)
    size = Path("trace.fluoro").stat().st_size / count_events(fluoro)
    row("Bytes for each event", f"{size:.2f}", "0.2", size <= 0.2)


def count_samples(rounds: int) -> Counter[str]:
    """A sample in the C library counts for the function of the program that called it."""
    run(["perf", "record", "-e", "cpu-clock", "-c", SAMPLE_NS, "--call-graph", "dwarf,1024",
         "./js-no-tails", rounds])
    samples: Counter[str] = Counter()
    script = run(["perf", "script", "--no-inline", "-F", "ip,sym,dso"]).output
    for stack in script.split("\n\n"):
        own = [line.split()[1] for line in stack.splitlines() if line.endswith("/js-no-tails)")]
        samples.update([name for name in own if "@plt" not in name][:1])
    return samples


def traced_ns(fluoro: Path, *flags: str) -> Counter[str]:
    rows = report_of(fluoro, *flags)["functions"]
    return Counter({one["name"]: one["self_ns"] for one in rows})


def scaled(parts: Counter[str], whole: float) -> Counter[str]:
    return Counter({name: round(part / parts.total() * whole) for name, part in parts.items()})


def measure_compensation(fluoro: Path) -> None:
    """A sample cannot see a function that has left by a tail call, so perf gets a build
    that makes none. Fluoro traces the usual one."""
    run([CLANG, "-O2", "-g", "-fno-optimize-sibling-calls", *SLEDS, *SOURCES["js"], "-o",
         "js-no-tails"])
    rounds, untraced = rounds_for("js") // 10, 0.0
    samples, plain, compensated, coarse = (Counter[str]() for _ in range(4))
    for _ in range(PAIRS):
        samples += count_samples(rounds)
        untraced += run(["./js", rounds]).cpu
        run([fluoro, "record", "./js", rounds])
        plain += traced_ns(fluoro)
        compensated += traced_ns(fluoro, "--compensate")
        run([fluoro, "record", *COARSE, "./js", rounds])
        coarse += traced_ns(fluoro)
    truth = scaled(samples, untraced * 1e9)
    views = [truth, plain, compensated, coarse]
    print("\n| Self time in `js` | `perf`, untraced | `report` | `report --compensate` |"
          " `--resolution` |\n" + "|---" * 5 + "|")
    print("| All functions |", *(f"{view.total() / 1e9:.2f} s |" for view in views))
    print("| Share that is in the same function as by `perf` |",
          *(f"{(scaled(view, 1e6) & scaled(truth, 1e6)).total() / 1e6:.0%} |" for view in views))
    for name, _ in truth.most_common(COMPARED_FUNCTIONS):
        print(f"| `{name}` |", *(f"{view[name] / 1e6:.0f} ms |" for view in views))


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        build()
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in PROGRAMS:
            measure_idle_sleds(name)
        measure_ring(fluoro)
        measure_resolution(fluoro)
        measure_compensation(fluoro)


if __name__ == "__main__":
    main()
