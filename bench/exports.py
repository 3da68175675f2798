"""Usage: exports.py BUILD

Prints the size, CPU time and peak memory of each format of `fluoro export`, beside those of the
trace_event JSON of llvm-xray 22, for about 8 million events of the JavaScript workload.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import Command, run
from xray_tool import HEADER_SIZE, RECORD_SIZE, REFERENCE, ROUNDS, record, verdict

FORMATS = ["perfetto", "chrome", "speedscope", "calls-csv", "pprof", "folded"]
SIZE_TARGET = 5
SPEED_TARGET = 10
REPEATS = 5
REFERENCE_REPEATS = 2


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    size: int


def cost_of(command: Command, output: Path, repeats: int = REPEATS) -> Cost:
    """The best of several runs. Each writes a new file, and the kernel's time for that counts."""
    costs = []
    for _ in range(repeats):
        result = run([*command, "-o", output])
        costs.append(Cost(result.cpu, result.peak_mb, output.stat().st_size))
        output.unlink()
    return min(costs)


def show(title: str, cost: Cost, remark: str = "") -> None:
    print(f"| {title} | {cost.size / 1e6:.2f} MB | {cost.seconds:.2f} s | {cost.megabytes:.0f} MB "
          f"| {remark} |", flush=True)


def compare(ours: Cost, theirs: Cost) -> str:
    smaller, faster = theirs.size / ours.size, theirs.seconds / ours.seconds
    return (f"{smaller:.1f}x smaller ({SIZE_TARGET}x: {verdict(smaller >= SIZE_TARGET)}), "
            f"{faster:.0f}x faster ({SPEED_TARGET}x: {verdict(faster >= SPEED_TARGET)})")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as name:
        folder = Path(name)
        output, trace = folder / "output", folder / "trace.fluoro"
        program, log, _ = record(folder)
        events = (log.stat().st_size - HEADER_SIZE) // RECORD_SIZE
        print(f"| {events / 1e6:.1f} million events | Size | CPU time | Memory | Target |\n"
              "|---|---|---|---|---|")
        theirs = cost_of([REFERENCE, "convert", "-f", "trace_event", "--symbolize", "-m", program,
                          log], output, REFERENCE_REPEATS)
        show(f"{REFERENCE}, `trace_event`", theirs)
        ours = cost_of([fluoro, "export", "-f", "perfetto", "-m", program, log], output)
        show("`perfetto`, from the same XRay log", ours, compare(ours, theirs))

        run([fluoro, "record", "-o", trace, "--", program, ROUNDS])
        for form in FORMATS:
            ours = cost_of([fluoro, "export", "-f", form, trace], output)
            show(f"`{form}`", ours, compare(ours, theirs) if form == "perfetto" else "")
        run([fluoro, "record", "-o", trace, "--", program, 10 * ROUNDS])
        show("`perfetto`, a trace ten times as long",
             cost_of([fluoro, "export", "-f", "perfetto", trace], output, 1))


if __name__ == "__main__":
    main()
