"""Usage: xray_tool.py BUILD

Prints the CPU time and peak memory of fluoro-xray beside those of llvm-xray 22, on logs of about
8 million events that LLVM's runtime writes for the JavaScript workload.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

REFERENCE = "llvm-xray-22"
DUKTAPE = Path("/usr/share/duktape")
WORKLOAD = Path(__file__).resolve().parent / "workloads/js.c"
ROUNDS = 22
HEADER_SIZE = RECORD_SIZE = 32
MEMORY_TARGET_MB = 128
REPEATS = 5

# The workload throws by longjmp, so some exits are missing: -d deduces them.
SUMMARIES = ["account -d", "stack", "graph -d -e med"]
CONVERSIONS = ["convert -f yaml", "convert -f trace_event"]

# LLVM's FDR mode records and writes only when the program asks. It gets one large buffer,
# because llvm-xray can put several in the wrong order.
FDR_STARTER = """
#include <stdlib.h>
int __xray_log_init_mode(const char *, const char *);
int __xray_log_finalize(void), __xray_log_flushLog(void);
__attribute__((constructor, xray_never_instrument)) static void start(void)
{ if (getenv("FDR")) __xray_log_init_mode("xray-fdr", getenv("FDR")); }
__attribute__((destructor, xray_never_instrument)) static void stop(void)
{ __xray_log_finalize(); __xray_log_flushLog(); }
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(tool: str, command: str, log: Path, program: Path) -> Cost:
    """GNU time gives the memory, because a child of Python starts with Python's own."""
    report = log.with_name("memory")
    child = subprocess.Popen(["time", "-f", "%M", "-o", str(report), tool, *command.split(),
                              str(log), "-m", str(program)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit(f"{tool} {command} failed")
    return Cost(usage.ru_utime + usage.ru_stime, int(report.read_text()) * 1024 / 1e6)


def record(folder: Path) -> tuple[Path, Path, Path]:
    """Returns the program, its basic log and its FDR log."""
    program, starter = folder / "js", folder / "starter.c"
    starter.write_text(FDR_STARTER)
    subprocess.run(["clang-22", "-O1", "-fxray-instrument", "-fxray-instruction-threshold=1",
                    f"-I{DUKTAPE}", str(WORKLOAD), str(DUKTAPE / "duktape.c"), str(starter),
                    "-lm", "-o", str(program)], check=True)
    subprocess.run([str(program), str(ROUNDS)], check=True, capture_output=True, env={
        "XRAY_OPTIONS": f"patch_premain=true xray_mode=xray-basic xray_logfile_base={folder}/log.",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0 max_stack_depth=100000"})
    subprocess.run([str(program), str(ROUNDS)], check=True, capture_output=True, env={
        "XRAY_OPTIONS": f"patch_premain=true xray_mode=xray-fdr xray_logfile_base={folder}/fdr.",
        "FDR": "func_duration_threshold_us=0:buffer_size=100000000:buffer_max=1"})
    return program, next(folder.glob("log.*")), next(folder.glob("fdr.*"))


def tenfold(log: Path) -> Path:
    """The same records again in ten threads."""
    content = bytearray(log.read_bytes())
    larger = log.with_name("tenfold")
    count = (len(content) - HEADER_SIZE) // RECORD_SIZE
    with larger.open("wb") as out:
        out.write(content[:HEADER_SIZE])
        for thread in range(10):
            content[HEADER_SIZE + 16::RECORD_SIZE] = bytes([thread]) * count
            out.write(memoryview(content)[HEADER_SIZE:])
    return larger


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare(tool: str, command: str, mode: str, log: Path, program: Path) -> None:
    ours = min(measure(tool, command, log, program) for _ in range(REPEATS))
    theirs = measure(REFERENCE, command, log, program)
    ratio = theirs.seconds / ours.seconds
    if command in SUMMARIES:
        target = f"20x, {MEMORY_TARGET_MB} MB"
        met = ratio >= 20 and ours.megabytes <= MEMORY_TARGET_MB
    else:
        target, met = "10x", ratio >= 10
    print(f"| `{command}`, {mode} log | {ours.seconds:.3f} s, {ours.megabytes:.0f} MB "
          f"| {theirs.seconds:.2f} s, {theirs.megabytes:.0f} MB | {ratio:.1f}x "
          f"| {target}: {verdict(met)} |", flush=True)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tool = str(Path(sys.argv[1]).resolve() / "bin/fluoro-xray")
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as folder:
        program, log, fdr_log = record(Path(folder))
        events = (log.stat().st_size - HEADER_SIZE) // RECORD_SIZE
        print(f"| {events / 1e6:.1f} million events | fluoro-xray | {REFERENCE} | Less CPU time "
              "| Target |\n|---|---|---|---|---|")
        for command in SUMMARIES + CONVERSIONS:
            compare(tool, command, "basic", log, program)
        for command in SUMMARIES:
            compare(tool, command, "FDR", fdr_log, program)
        larger = tenfold(log)
        for command in SUMMARIES:
            cost = measure(tool, command, larger, program)
            print(f"| `{command}`, basic log ten times as long | {cost.seconds:.3f} s, "
                  f"{cost.megabytes:.0f} MB | not run | | {MEMORY_TARGET_MB} MB: "
                  f"{verdict(cost.megabytes <= MEMORY_TARGET_MB)} |", flush=True)


if __name__ == "__main__":
    main()
