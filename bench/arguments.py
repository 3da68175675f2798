"""Usage: arguments.py BUILD

Measures what --args adds to a call, and how `fluoro calls` grows with a trace. Prints a table in
Markdown.
"""

import sys
from pathlib import Path

from measure import REPEATS, Command, in_scratch_folder, row, run
from run import BENCH, CLANG, SLEDS

CALLS, STRING_CALLS = 5_000_000, 200_000


def call_ns(fluoro: Path, flags: Command, kind: str, calls: int) -> float:
    command: Command = [fluoro, "record", *flags, "./arguments", kind, calls]
    return min(run(command).field("call_ns") for _ in range(REPEATS))


def measure_calls(fluoro: Path) -> None:
    plain = call_ns(fluoro, [], "integers", CALLS)
    row("A plain call", f"{plain:.1f} ns")
    ratio = call_ns(fluoro, ["--args", "other"], "integers", CALLS) / plain
    row("With `--args` for another function", f"{ratio:.2f}x", "1.02x", ratio <= 1.02)
    ratio = call_ns(fluoro, ["--args", "integers"], "integers", CALLS) / plain
    row("With three integers and the result", f"{ratio:.2f}x", "2x", ratio <= 2)
    cost = call_ns(fluoro, ["--args", "string"], "string", STRING_CALLS)
    row("With a string on the heap", f"{cost:.0f} ns")


def measure_listing(fluoro: Path) -> None:
    for calls in CALLS // 10, CALLS:
        run([fluoro, "record", "--args", "integers", "./arguments", "integers", calls])
        for form in "text", "json":
            listing = run(["sh", "-c", f"exec {fluoro} calls -f {form} >/dev/null"])
            row(f"`fluoro calls -f {form}` of {calls:,} calls",
                f"{listing.cpu / calls * 1e9:.0f} ns each, {listing.peak_mb:.0f} MB")


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        run([CLANG, "-O2", "-g", *SLEDS, BENCH / "workloads/arguments.c", "-o", "arguments"])
        print("| Measure | Value | Target |\n|---|---|---|")
        measure_calls(fluoro)
        measure_listing(fluoro)


if __name__ == "__main__":
    main()
