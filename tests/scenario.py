"""Checks one of tests/scenarios against the right answer that stands in its header.

The header gives the exit status, the output, how often each function is entered (calls), runs of
frames that must occur in the call tree (stack) and runs that must not (never). In a folder, each
lib*.c is a shared library beside main.c. A scenario exits 77 if the CPU lacks what it needs.
"only" names the one CPU that it is for, and "needs: record" rules out a program recording itself.
"""

import json
import re
import signal
from collections import Counter, defaultdict
from unittest import SkipTest

from support import FLUORO, TESTS, run

SKIPPED = 77


def checked(command, folder):
    result = run(command, cwd=folder)
    if result.returncode:
        raise AssertionError(f"{command} exited {result.returncode}: {result.stderr[-1000:]}")
    return result.stdout


class Scenario:
    def __init__(self, path):
        self.name = path.stem
        self.source = path / "main.c" if path.is_dir() else path
        self.libraries = sorted(path.glob("lib*.c")) if path.is_dir() else []
        self.header = defaultdict(list)
        comment = self.source.read_text().split("*/")[0]
        for key, value in re.findall(r"^ \* (\w+): (.*)$", comment, re.M):
            self.header[key].append(value)
        self.flags = " ".join(self.header["flags"]).split()

    def build(self, folder, clang, flags, program_flags=()):
        for_cpp = clang.replace("clang", "clang++").replace("gcc", "g++")
        compiler = for_cpp if self.source.suffix == ".cpp" else clang
        for library in self.libraries:
            checked([compiler, *flags, "-fPIC", "-shared", library, "-o", f"{library.stem}.so"],
                    folder)
        checked([compiler, *flags, self.source, "-o", "main", *self.flags, *program_flags], folder)

    def problems(self, result, folder):
        """What is wrong with a finished run and with the trace.fluoro that it left."""
        wanted = self.header["exit"][0]
        wanted = 128 + signal.Signals[wanted] if wanted.startswith("SIG") else int(wanted)
        status = result.returncode if result.returncode >= 0 else 128 - result.returncode
        if status == SKIPPED:
            raise SkipTest("the CPU lacks what it needs")
        if (status, result.stdout.strip()) != (wanted, self.header["stdout"][0]):
            return [f"status {status}, output {result.stdout[:200]!r}, {result.stderr[-400:]!r}"]
        return self.wrong_counts(folder) + self.wrong_stacks(folder)

    def wrong_counts(self, folder):
        counts = Counter()
        for row in json.loads(checked([FLUORO, "report", "--format", "json"], folder))["functions"]:
            counts[row["name"]] += row["calls"]
        pairs = (pair.split("=") for pair in " ".join(self.header["calls"]).split())
        return [f"{name} has {counts[name]} calls, not {count}" for name, count in pairs
                if counts[name] != int(count)]

    def wrong_stacks(self, folder):
        folded = checked([FLUORO, "export", "--format", "folded", "--weight", "calls",
                          "--max-depth", "64"], folder)
        paths = [f";{line.rpartition(' ')[0]};" for line in folded.splitlines()]
        return [f"{'missing' if wanted else 'false'} stack {frames}"
                for key, wanted in (("stack", True), ("never", False))
                for frames in self.header[key]
                if any(f";{frames};" in path for path in paths) != wanted]


def all_scenarios():
    return [Scenario(path) for path in sorted((TESTS / "scenarios").glob("[!.]*"))]
