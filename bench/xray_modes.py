"""The cost of a traced call in XRay's basic and FDR modes: Fluoro's runtime beside LLVM's.

Usage: xray_modes.py BUILD
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

CLANG = "clang-22"
WORKLOAD = Path(__file__).resolve().parent / "workloads/calls.c"
ROUNDS = 5
TARGET = 3

# LLVM's FDR mode does not start from the environment, so both runtimes get this constructor.
STARTER = """
#include <cstdlib>
#include <xray/xray_log_interface.h>

[[gnu::constructor, clang::xray_never_instrument]] static void start()
{
    const char *mode = getenv("MODE");
    if (__xray_log_select_mode(mode) != XRAY_REGISTRATION_OK ||
        __xray_log_init_mode(mode, "func_duration_threshold_us=0") != XRAY_LOG_INITIALIZED ||
        __xray_patch() != SUCCESS)
        abort();
}

[[gnu::destructor, clang::xray_never_instrument]] static void stop()
{
    __xray_log_finalize();
    __xray_log_flushLog();
}
"""


@dataclass(frozen=True)
class Mode:
    name: str
    calls: int
    least_log_size: int


# A basic log takes 64 bytes a call, though LLVM loses the last few. An FDR log is the full ring.
MODES = [Mode("xray-basic", 1_000_000, 63_000_000), Mode("xray-fdr", 8_000_000, 1_500_000)]


def build(folder: Path, name: str, link_flags: list[str]) -> Path:
    starter = folder / "starter.cpp"
    starter.write_text(STARTER)
    subprocess.run([CLANG, "-O2", "-fno-exceptions", "-fxray-instrument",
                    "-fxray-instruction-threshold=1", str(WORKLOAD), str(starter), *link_flags,
                    "-o", str(folder / name)], check=True)
    return folder / name


def call_ns(program: Path, mode: Mode) -> float:
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        output = subprocess.run([str(program), str(mode.calls)], cwd=folder, check=True,
                                env={**os.environ, "MODE": mode.name}, capture_output=True,
                                text=True).stdout
        logged = sum(log.stat().st_size for log in Path(folder).iterdir())
    cost = re.search(r"call_ns=([\d.]+)", output)
    if not cost or logged < mode.least_log_size:
        sys.exit(f"{program.name} logged only {logged} bytes in {mode.name}")
    return float(cost[1])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    runtime = Path(sys.argv[1]).resolve() / "lib/libfluoro.a"
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as name:
        ours = build(Path(name), "fluoro", ["-fno-xray-link-deps", "-Wl,--whole-archive",
                                            str(runtime), "-Wl,--no-whole-archive"])
        theirs = build(Path(name), "llvm", [])
        print("| A call in | Fluoro | LLVM 22 | Cheaper by | Target |")
        print("|---|---|---|---|---|")
        for mode in MODES:
            rounds = [(call_ns(ours, mode), call_ns(theirs, mode)) for _ in range(ROUNDS)]
            our_ns, their_ns = (statistics.median(costs) for costs in zip(*rounds))
            verdict = "met" if their_ns >= TARGET * our_ns else "missed"
            print(f"| `{mode.name}` | {our_ns:.1f} ns | {their_ns:.1f} ns "
                  f"| {their_ns / our_ns:.1f}x | {TARGET}x: {verdict} |")


if __name__ == "__main__":
    main()
