"""Usage: run.py BUILD

Measures Fluoro beside LLVM's XRay and uftrace, and prints a table in Markdown.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import Command, Run, in_scratch_folder, median, run

BENCH = Path(__file__).resolve().parent
CLANG = "clang-22"
SLEDS = ["-fxray-instrument", "-fxray-instruction-threshold=1"]
SOURCES: dict[str, list[str | Path]] = {
    "calls": [BENCH / "workloads/calls.c"],
    "js": [BENCH / "workloads/js.c", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm"],
}
CALLS, PEER_CALLS, MANY_CALLS = 20_000_000, 4_000_000, 100_000_000
PEERS = ["XRay basic", "XRay FDR", "uftrace"]
PEER_REPEATS = 3


def build() -> None:
    run([CLANG, "-O2", "-c", BENCH / "start_fdr.c"])
    for name, sources in SOURCES.items():
        run([CLANG, "-O2", "-g", *SLEDS, *sources, "start_fdr.o", "-o", name])
        run([CLANG, "-O2", "-pg", *sources, "-o", f"{name}-pg"])


def run_peer(peer: str, program: str, *arguments: int) -> Run:
    """Leaves the peer's trace, and nothing else, in the folder "peer"."""
    shutil.rmtree("peer", ignore_errors=True)
    if peer == "uftrace":
        # It can follow longjmp only if it traces library calls too.
        return run(["uftrace", "record", "--no-event", "-d", "peer",
                    *(["--no-libcall"] if program == "calls" else []),
                    f"./{program}-pg", *arguments])
    os.mkdir("peer")
    # One buffer: llvm-xray takes minutes to read an FDR log that has many.
    mode = "patch_premain=true xray_mode=xray-basic" if peer == "XRay basic" else ""
    return run([f"./{program}", *arguments], {
        "XRAY_OPTIONS": f"{mode} xray_logfile_base=peer/",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0 max_stack_depth=1000",
        "START_FDR": "" if mode else "func_duration_threshold_us=0 grace_period_ms=0 "
                                     "buffer_size=400000000 buffer_max=1",
    })


def peer_bytes() -> int:
    return sum(file.stat().st_size for file in Path("peer").iterdir())


def peer_report(peer: str) -> Command:
    if peer == "uftrace":
        return ["uftrace", "report", "-d", "peer"]
    return ["llvm-xray-22", "account", "-k", next(Path("peer").iterdir())]


def row(measure: str, ours: str, peers: list[str], target: str, met: bool | None = None) -> None:
    verdict = {True: ": met", False: ": **missed**", None: ""}[met]
    cells = [measure, ours, *(peers or [""] * len(PEERS)), target + verdict]
    print("| " + " | ".join(cells) + " |", flush=True)


def report_of(fluoro: Path, *flags: str) -> Any:
    """Warnings come first in the output."""
    output = run([fluoro, "report", "--format", "json", *flags]).output
    return json.loads(output[output.index("{\n"):])


def count_events(fluoro: Path) -> int:
    report = report_of(fluoro)
    if report["dropped_events"]:
        raise RuntimeError("the recording dropped events")
    return int(report["events"])


def count_uftrace_events() -> int:
    lines = run(["uftrace", "report", "-d", "peer", "-f", "call"]).output.splitlines()
    return 2 * sum(int(line.split()[0]) for line in lines if line.split()[0].isdigit())


def measure_calls(fluoro: Path) -> None:
    ours = median(lambda: run([fluoro, "record", "./calls", CALLS]).field("ratio"))
    ratios, reads, peaks = [], [], []
    for peer in PEERS:
        ratios.append(median(lambda: run_peer(peer, "calls", PEER_CALLS).field("ratio"),
                             PEER_REPEATS))
        runs = [run(peer_report(peer)) for _ in range(PEER_REPEATS)]
        reads.append(sorted(one.cpu for one in runs)[len(runs) // 2] * 1e9 / (2 * PEER_CALLS))
        peaks.append(runs[0].peak_mb)
    row("A traced call, over two clock reads (`calls.c`)", f"{ours:.2f}x",
        [f"{ratio:.1f}x" for ratio in ratios], "1.3x", ours <= 1.3)

    read = median(lambda: run([fluoro, "report"]).cpu) * 1e9 / count_events(fluoro)
    row("CPU time of the report, per event (`calls.c`)",
        f"{read:.1f} ns ({reads[-1] / read:.0f}x less than uftrace)",
        [f"{ns:.0f} ns" for ns in reads], "10x", reads[-1] / read >= 10)

    run([fluoro, "record", "./calls", MANY_CALLS])
    peak = run([fluoro, "report"]).peak_mb
    row("Peak memory of the report: 200 million events for Fluoro, 8 million for the others",
        f"{peak:.0f} MB", [f"{mb:.0f} MB" for mb in peaks], "128 MB", peak <= 128)

    run([fluoro, "cc", "-O2", *SOURCES["calls"], "-o", "calls-linked"], {"FLUORO_CC": CLANG})
    alone = median(lambda: run(["./calls-linked", PEER_CALLS],
                               {"FLUORO_OUTPUT": "trace.fluoro"}).field("ratio"))
    row("A traced call under `FLUORO_OUTPUT`, over two clock reads", f"{alone:.2f}x", [], "")


def measure_options(fluoro: Path) -> None:
    """Each run with an option is paired with one without, so that drift cancels."""
    def added(option: str, program: str, cost: Callable[[Run], float]) -> float:
        return median(lambda: cost(run([fluoro, "record", option, program])) /
                      cost(run([fluoro, "record", program]))) - 1

    for option, target in (("--call-sites", 0.15), ("--no-exact-tails", None)):
        call = added(option, "./calls", lambda one: one.field("call_ns"))
        row(f"What `{option}` adds to a traced call (`calls.c`)", f"{call:+.0%}", [],
            f"{target:.0%}" if target else "", call <= target if target else None)
        row(f"What `{option}` adds to the wall time of recording `js.c`",
            f"{added(option, './js', lambda one: one.wall):+.0%}", [], "")


def measure_js(fluoro: Path) -> None:
    untraced = median(lambda: run(["./js"]).wall)
    ours = median(lambda: run([fluoro, "record", "./js"]).wall) / untraced
    events, size = count_events(fluoro), Path("trace.fluoro").stat().st_size
    ratios, sizes = [], []
    for peer in PEERS:
        ratios.append(median(lambda: run_peer(peer, "js").wall, PEER_REPEATS) / untraced)
        sizes.append(peer_bytes() / (count_uftrace_events() if peer == "uftrace" else events))
    row("Wall time of `js.c`, over the same binary untraced", f"{ours:.1f}x",
        [f"{ratio:.1f}x" for ratio in ratios], "3.2x", ours <= 3.2)
    clock_read = median(lambda: run(["./calls", 4]).field("floor_ns")) / 2e9
    row("The same for nothing but one clock read per event, without the program",
        f"{events * clock_read / untraced:.1f}x", [], "")
    row("Bytes per event (`js.c`)", f"{size / events:.2f}", [f"{each:.0f}" for each in sizes], "1",
        size <= events)


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        build()
        print(f"| Measure | Fluoro | {' | '.join(PEERS)} | Target |\n{'|---' * 6}|")
        measure_calls(fluoro)
        measure_js(fluoro)
        measure_options(fluoro)


if __name__ == "__main__":
    main()
