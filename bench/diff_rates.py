"""How often `fluoro diff --fail-above 10%` fails a rerun, and how often it catches a regression.

Usage: diff_rates.py BUILD [ROUNDS [BUSY]]
Each round records every workload once per amount of work. Every other round has BUSY processes
spinning beside it. All pairs of runs are compared, so quiet runs also meet disturbed ones.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
KINDS = ["server", "more-calls", "sleeper", "pool", "alone", "long-calls", "one-call"]
PERCENTS = [100, 130, 150, 200]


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


def fails(fluoro: Path, old: Path, new: Path) -> bool:
    result = subprocess.run([fluoro, "diff", "--fail-above", "10%", old, new],
                            capture_output=True, text=True)
    if not result.stdout:
        raise RuntimeError(result.stderr)
    return result.returncode == 1


def rate(fluoro: Path, olds: list[Path], news: list[Path]) -> str:
    pairs = [(old, new) for old, new in itertools.product(olds, news) if old != new]
    return f"{100 * sum(fails(fluoro, *pair) for pair in pairs) / len(pairs):.1f}%"


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    busy = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as name:
        folder = Path(name)
        call(fluoro, "cc", "-O2", "-pthread", WORKLOADS / "paced.c", "-o", folder / "paced")
        traces: dict[tuple[str, int], list[Path]] = {}
        for number in range(rounds):
            with spinning(busy * (number % 2)):
                for kind, percent in itertools.product(KINDS, PERCENTS):
                    trace = folder / f"{kind}-{percent}-{number}.fluoro"
                    call(fluoro, "record", "-o", trace, "--", folder / "paced", kind, percent)
                    traces.setdefault((kind, percent), []).append(trace)
        print("| Workload | Rerun |", " | ".join(f"+{p - 100}%" for p in PERCENTS[1:]), "|")
        print("|---" * (len(PERCENTS) + 1) + "|")
        for kind in KINDS:
            rates = [rate(fluoro, traces[kind, 100], traces[kind, p]) for p in PERCENTS]
            print(f"| `{kind}` |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main()
