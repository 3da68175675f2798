"""What the end-to-end tests share. FLUORO_PREFIX names the build or installation to test."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
PREFIX = Path(os.environ.get("FLUORO_PREFIX", ROOT / "build")).resolve()
FLUORO = str(PREFIX / "bin/fluoro")
LINK_RUNTIME = ["-Wl,--whole-archive", str(PREFIX / "lib/libfluoro.a"), "-Wl,--no-whole-archive"]
SLEDS = ["-fxray-instrument", "-fxray-instruction-threshold=1"]
CLANG = "clang-22"
ON_X86 = platform.machine() == "x86_64"
# How many times longer a wait must be to stand out, on the machine of `make test-arm64`.
SLOWNESS = int(os.environ.get("FLUORO_SLOWNESS", 1))
CLANGS = ["clang-14", "clang-19", "clang-22"]


def run(command, cwd=None, env=None, timeout=120, **options):
    """Runs a command to its end. `env` adds to the environment."""
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([str(word) for word in command], cwd=cwd, timeout=timeout,
                          env={**os.environ, **(env or {})}, capture_output=True,
                          errors="backslashreplace", **options)


def without_llvm_runtime(clang):
    return "-fnoxray-link-deps" if clang.endswith("-14") else "-fno-xray-link-deps"


def wait_until(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.01)


class SecondTry:
    """For tests that plant a stall and ask what the scheduler did. A virtual machine's host can add
    a stall of its own, which Fluoro then rightly reports. So a failure is printed, and must repeat.
    It covers every test of a class, so keep tests of harm to the program out of such classes."""

    def run(self, result):
        first = unittest.TestResult()
        super().run(first)
        for _, text in first.failures + first.errors:
            print(f"trying {self.id()} again, after\n{text}", file=sys.stderr)
        if first.skipped or not first.wasSuccessful():
            return super().run(result)
        for report in (result.startTest, result.addSuccess, result.stopTest):
            report(self)
        return result


class Case(unittest.TestCase):
    """A test with an empty folder of its own, in which every command runs."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="fluoro-test-")
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)

    def attempt(self, *command, **options):
        return run(command, cwd=self.dir, **options)

    def succeed(self, *command, status=0, **options):
        result = self.attempt(*command, **options)
        self.assertEqual(result.returncode, status, f"{command}\n{result.stderr[-2000:]}")
        return result

    def fluoro(self, *arguments, **options):
        return self.succeed(FLUORO, *arguments, **options)

    def build(self, source, *flags, output="prog", clang=CLANG):
        """Builds a file of tests/programs, or any path, with `fluoro cc` or `fluoro c++`."""
        path = TESTS / "programs" / source
        self.fluoro("c++" if path.suffix == ".cpp" else "cc", "-O2", "-g", path, "-o", output,
                    *flags, env={"FLUORO_CC": clang, "FLUORO_CXX": clang.replace("g", "g++")})
        return f"./{output}"

    def record(self, *command, flags=(), **options):
        return self.fluoro("record", *flags, "--", *command, **options)

    def self_record(self, *command, env=None, **options):
        return self.succeed(*command, env={"FLUORO_OUTPUT": "trace.fluoro", **(env or {})},
                            **options)

    def report(self, *arguments):
        return json.loads(self.fluoro("report", "--format", "json", *arguments).stdout)

    def functions(self, *arguments):
        return {row["name"]: row for row in self.report(*arguments)["functions"]}

    def calls(self, *arguments):
        return {name: row["calls"] for name, row in self.functions(*arguments).items()}

    def stacks(self, *arguments, weight="calls"):
        """Maps each path, such as "main;outer;leaf", to its weight."""
        lines = self.fluoro("export", "--format", "folded", "--weight", weight, *arguments).stdout
        return {path: int(count) for path, count in
                (line.rsplit(" ", 1) for line in lines.splitlines())}
