"""How often `fluoro diff --fail-above 10%` fails a rerun, and how often it catches a regression.

Usage: diff_rates.py BUILD [ROUNDS [BUSY [PROGRAM]]]
Each round records every workload once per amount of work. Every other round has BUSY processes
spinning beside it. All pairs of runs are compared, so quiet runs also meet disturbed ones. The last
two columns compare three runs with three. The constants of `diff` were chosen on `paced`, and never
on `assorted`, which is the default.
"""

import itertools
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
KINDS = {"paced": ["server", "more-calls", "sleeper", "pool", "alone", "long-calls", "one-call"],
         "assorted": ["deflate", "match", "numbers", "distance", "workers", "stages",
                      "backoff"]}
PERCENTS = [100, 120, 150]
GROUP, GROUP_TRIALS = 3, 100


def call(*command: str | Path | int) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


@contextmanager
def spinning(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"])
                 for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def fails(fluoro: Path, olds: list[Path], news: list[Path]) -> bool:
    result = subprocess.run([fluoro, "diff", "--fail-above", "10%", *olds, "--new", *news],
                            capture_output=True, text=True)
    if not result.stdout:
        raise RuntimeError(result.stderr)
    return result.returncode == 1


def rate(fluoro: Path, olds: list[Path], news: list[Path]) -> str:
    pairs = [([old], [new]) for old, new in itertools.product(olds, news) if old != new]
    return f"{100 * sum(fails(fluoro, *pair) for pair in pairs) / len(pairs):.1f}%"


def rate_of_groups(fluoro: Path, olds: list[Path], news: list[Path]) -> str:
    generator, count = random.Random(0), 0
    for _ in range(GROUP_TRIALS):
        group = generator.sample(olds, GROUP)
        others = [new for new in news if new not in group]
        count += fails(fluoro, group, generator.sample(others, GROUP))
    return f"{100 * count / GROUP_TRIALS:.0f}%"


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    busy = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    program = sys.argv[4] if len(sys.argv) > 4 else "assorted"
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as name:
        folder = Path(name)
        call(fluoro, "cc", "-O2", "-pthread", WORKLOADS / f"{program}.c", "-lz",
             "-o", folder / program)
        traces: dict[tuple[str, int], list[Path]] = {}
        for number in range(rounds):
            with spinning(busy * (number % 2)):
                for kind, percent in itertools.product(KINDS[program], PERCENTS):
                    trace = folder / f"{kind}-{percent}-{number}.fluoro"
                    call(fluoro, "record", "-o", trace, "--", folder / program, kind, percent)
                    traces.setdefault((kind, percent), []).append(trace)
        print("| Workload | Rerun |", " | ".join(f"+{p - 100}%" for p in PERCENTS[1:]),
              f"| Rerun, {GROUP} a side | +{PERCENTS[1] - 100}%, {GROUP} a side |")
        print("|---" * (len(PERCENTS) + 3) + "|")
        for kind in KINDS[program]:
            rates = [rate(fluoro, traces[kind, 100], traces[kind, p]) for p in PERCENTS]
            rates += [rate_of_groups(fluoro, traces[kind, 100], traces[kind, p])
                      for p in PERCENTS[:2]]
            print(f"| `{kind}` |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main()
