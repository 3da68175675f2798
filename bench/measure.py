"""Runs commands and measures them."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path | int]
REPEATS = 7


@dataclass
class Run:
    wall: float
    cpu: float
    peak_mb: float
    output: str

    def field(self, name: str) -> float:
        """The value of "name=1.5" in the output."""
        match = re.search(rf"{name}=([\d.]+)", self.output)
        if not match:
            raise ValueError(f"no {name} in {self.output!r}")
        return float(match[1])


def run(command: Command, env: Mapping[str, str] | None = None) -> Run:
    """GNU time takes the peak memory: a child of Python would start with Python's."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as peak:
        start = time.monotonic()
        process = subprocess.Popen(["time", "-f%M", "-o", peak.name, *map(str, command)],
                                   env={**os.environ, **(env or {})}, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        process.returncode = status
        output.seek(0)
        if status:
            raise RuntimeError(f"{command} failed: {output.read()[-2000:]}")
        return Run(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, output.read())


def median(measure: Callable[[], float], repeats: int = REPEATS) -> float:
    return statistics.median(measure() for _ in range(repeats))


@contextmanager
def in_scratch_folder() -> Iterator[None]:
    """Benchmarks build and record in the current folder; this one is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="fluoro-bench-") as folder:
        os.chdir(folder)
        yield


def row(measure: str, value: str, target: str = "", met: bool | None = None) -> None:
    """Prints a line of a Markdown table."""
    verdict = {True: ": met", False: ": **missed**", None: ""}[met]
    print(f"| {measure} | {value} | {target}{verdict} |", flush=True)
