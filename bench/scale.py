"""Usage: scale.py BUILD

Runs each mode of recording at one size and at ten times the threads, forks, functions or windows,
and prints in Markdown how the CPU time grows. Linear costs grow ten times at most.
"""

import signal
import subprocess
import sys
import time
from pathlib import Path

from measure import Command, in_scratch_folder, row, run
from run import BENCH

GROWTH_TARGET, REPEATS, FUNCTIONS, ANSWER_TARGET = 20, 2, 2000, 1.0
EVERY_CALL = ["--trigger", "work>0"]
MODES: list[list[str]] = [[], ["--overhead", "5%"], ["--min-duration", "1us"], ["--ring", "1M"],
                          EVERY_CALL, [*EVERY_CALL, "--keep", "5"]]
SIZES = {"calls": 50_000, "threads": 2000, "idle": 400, "forks": 300}


def build_functions(fluoro: Path, count: int) -> None:
    """A program that calls `count` functions, and a list of every second one."""
    names = [f"function_{number}" for number in range(count)]
    Path("functions.c").write_text(
        "".join(f"void {name}(void) {{}}\n" for name in names) + "void work(void) {}\n"
        f"int main(void) {{ {''.join(f'{name}();' for name in names)} work(); }}\n")
    Path(f"list-{count}").write_text("\n".join(names[::2]))
    run([fluoro, "cc", "functions.c", "-o", f"functions-{count}"])


def cpu_to_record_and_read(fluoro: Path, command: Command) -> tuple[float, float]:
    return (min(run(command).cpu for _ in range(REPEATS)),
            min(run([fluoro, "report"]).cpu for _ in range(REPEATS)))


def compare(fluoro: Path, what: str, small: Command, large: Command) -> None:
    before, after = cpu_to_record_and_read(fluoro, small), cpu_to_record_and_read(fluoro, large)
    record, read = (later / earlier for earlier, later in zip(before, after, strict=True))
    row(what, f"recording {record:.1f}x, to {after[0]:.2f} s; `report` {read:.1f}x",
        f"{GROWTH_TARGET}x", max(record, read) <= GROWTH_TARGET)


def describe(flags: list[str]) -> str:
    return f"`{' '.join(flags)}`" if flags else "no flags"


def measure_sigterm(fluoro: Path, flags: list[str]) -> None:
    with subprocess.Popen([fluoro, "record", *flags, "./many", "calls", "-1"],
                          stderr=subprocess.DEVNULL) as recorder:
        time.sleep(1)
        start = time.monotonic()
        recorder.send_signal(signal.SIGTERM)
    seconds = time.monotonic() - start
    row(f"From SIGTERM to the end, in a flood of calls, {describe(flags)}", f"{seconds:.2f} s",
        f"{ANSWER_TARGET:g} s", seconds <= ANSWER_TARGET)


def main() -> None:
    fluoro = Path(sys.argv[1]).resolve() / "bin/fluoro"
    with in_scratch_folder():
        run([fluoro, "cc", "-O2", "-pthread", BENCH / "workloads/many.c", "-o", "many"])
        counts = [FUNCTIONS, 10 * FUNCTIONS]
        for count in counts:
            build_functions(fluoro, count)
        print("| At ten times the size | Growth of CPU time | Target |\n|---|---|---|")
        recorders: dict[str, Command] = {
            describe(flags): [fluoro, "record", *flags] for flags in MODES}
        recorders["`FLUORO_OUTPUT`"] = ["env", "FLUORO_OUTPUT=trace.fluoro"]
        for mode, recorder in recorders.items():
            for what, size in SIZES.items():
                compare(fluoro, f"{10 * size:,} {what}, {mode}",
                        [*recorder, "./many", what, size], [*recorder, "./many", what, 10 * size])
            compare(fluoro, f"{counts[1]:,} functions, {mode}",
                    *([*recorder, f"./functions-{count}"] for count in counts))
        compare(fluoro, f"{counts[1]:,} functions, half of them in `--only @FILE`",
                *([str(fluoro), "record", "--only", f"@list-{count}", f"./functions-{count}"]
                  for count in counts))
        for flags in MODES:
            measure_sigterm(fluoro, flags)


if __name__ == "__main__":
    main()
