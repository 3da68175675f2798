"""Usage: reading.py BUILD

Measures `fluoro report` in wall time, on one core and on all, and prints a table in Markdown.
"""

import os
import sys
from pathlib import Path

from measure import Run, in_scratch_folder, row, run
from run import build, count_events, count_uftrace_events, peer_report, run_peer
from view import FUNCTIONS, THREADS, write_wide_program

REPEATS, ROUNDS = 5, 250


def best_report(fluoro: Path, threads: str = "") -> Run:
    env = {"FLUORO_READ_THREADS": threads} if threads else {}
    return min((run([fluoro, "report"], env) for _ in range(REPEATS)), key=lambda one: one.wall)


def measure(fluoro: Path, title: str) -> tuple[float, float]:
    """Returns the nanoseconds for each event, and the peak memory."""
    events, alone, together = count_events(fluoro), best_report(fluoro, "1"), best_report(fluoro)
    row(f"{title}: wall time for each event, on one core", f"{alone.wall / events * 1e9:.1f} ns")
    return together.wall / events * 1e9, together.peak_mb


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    on_all = f"The same on {len(os.sched_getaffinity(0))} cores"
    with in_scratch_folder():
        build()
        print("| Measure | Result | Target |\n|---|---|---|")
        run([fluoro, "record", "./js", ROUNDS])
        ns, peak = measure(fluoro, "`js.c`")
        row(on_all, f"{ns:.1f} ns, in {peak:.0f} MB", "64 MB", peak < 64)
        run_peer("uftrace", "js", ROUNDS // 10)
        seconds = min(run(peer_report("uftrace")).wall for _ in range(3))
        peer = seconds / count_uftrace_events() * 1e9
        row("uftrace's report", f"{peer:.0f} ns ({peer / ns:.0f}x)", "30x", peer / ns >= 30)

        write_wide_program(Path("wide.c"))
        run([fluoro, "cc", "-O0", "wide.c", "-o", "wide"])
        run([fluoro, "record", "./wide"])
        ns, peak = measure(fluoro, f"{FUNCTIONS:,} functions in {THREADS:,} threads")
        row(on_all, f"{ns:.1f} ns, in {peak:.0f} MB", "25 ns", ns <= 25)


if __name__ == "__main__":
    main()
