"""A JavaScript engine that throws by longjmp, and a C++ library that throws exceptions."""

import json
import unittest
from collections import Counter

from support import CLANG, ROOT, SLEDS, TESTS, Case

DUKTAPE = ["-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm"]


class RealPrograms(Case):
    def check_times(self):
        report = self.report()
        main = self.functions()["main"]
        self.assertEqual(report["warnings"], [])
        self.assertEqual(sum(row["self_ns"] for row in report["functions"]), main["total_ns"])
        self.assertEqual(sum(self.stacks(weight="time").values()), main["total_ns"])
        for row in report["functions"]:
            self.assertLessEqual(row["self_ns"], row["total_ns"], row)
            self.assertLessEqual(row["total_ns"], main["total_ns"], row)

    def check_counts(self, *command):
        """Against a handler on LLVM's runtime, in the very same binary."""
        sleds = json.loads(self.fluoro("sleds", "--format", "json", command[0]).stdout)["sleds"]
        names = {sled["function_address"]: sled["function"] for sled in sleds}
        independent = self.succeed("setarch", "-R", *command, env={"COUNT_ENTRIES": "1"})
        expected, found = Counter(), Counter()
        for line in independent.stderr.splitlines():
            address, count = map(int, line.split())
            expected[names[address]] += count
        self.assertEqual(self.record("setarch", "-R", *command).stdout, independent.stdout)
        for row in self.report()["functions"]:
            found[row["name"]] += row["calls"]
        self.assertGreater(len(expected), 40)
        self.assertEqual(found, expected)

    def compile(self, compiler, *sources):
        self.succeed(CLANG, "-c", TESTS / "programs/count_entries.c")
        self.succeed(compiler, "-O2", *SLEDS, "-no-pie", *sources, "count_entries.o", "-o", "prog",
                     timeout=400)

    def test_duktape(self):
        # The engine seeds its random pivots with the time and an address; fix both.
        self.compile(CLANG, ROOT / "bench/workloads/js.c", *DUKTAPE,
                     TESTS / "programs/fixed_time.c")
        self.check_counts("./prog", 10)
        self.check_times()

    def test_json(self):
        self.compile(CLANG.replace("clang", "clang++"), TESTS / "programs/json.cpp")
        self.check_counts("./prog")
        self.check_times()
        self.assertEqual([path for path in self.stacks() if path.endswith("parse_one")],
                         ["main;parse_one"])


if __name__ == "__main__":
    unittest.main()
