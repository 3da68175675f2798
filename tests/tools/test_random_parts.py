"""Any part of a random program's run, however it was cut out, agrees with its true call tree."""

import os
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from random_program import generate
from support import FLUORO, Case

SEEDS = range(int(os.environ.get("FLUORO_SEEDS", 4)))


def is_subsequence(short, long):
    rest = iter(long)
    return all(name in rest for name in short)


class RandomParts(Case):
    def programs(self, calls, **options):
        """Builds one program after the other, of about that many calls, and yields its tree."""
        for seed in SEEDS:
            rounds = calls // sum(generate(seed, **options)[1].values()) + 1
            source, tree = generate(seed, rounds=rounds, **options)
            (self.dir / "random.cpp").write_text(source)
            self.build(self.dir / "random.cpp", "-std=c++17")
            yield tree

    def check_part_of(self, tree):
        counts = self.stacks()
        self.assertLessEqual(set(self.stacks(weight="time")), set(tree))
        self.assertEqual({path: count for path, count in counts.items() if count > tree[path]}, {})
        return sum(counts.values())

    def test_time_windows_add_up(self):
        for tree in self.programs(400_000, threads=False):
            self.record("./prog")
            end = self.functions()["main"]["total_ns"]
            edges = [0, *(end * part // 7 for part in range(1, 7)), 100 * end]
            for weight in ("calls", "time"):
                parts = Counter()
                for start, stop in zip(edges, edges[1:]):
                    parts.update(self.stacks("--from", f"{start}ns", "--to", f"{stop}ns",
                                             weight=weight))
                self.assertEqual(parts, self.stacks(weight=weight))
            self.assertEqual(self.stacks(), tree)

    def read_on(self, threads, *command):
        """Returns what the command prints, and how often it read the trace."""
        with open(self.dir / "out", "w") as out:
            reader = subprocess.Popen([FLUORO, *command], cwd=self.dir, stdout=out, stderr=out,
                                      env={**os.environ, "FLUORO_READ_THREADS": str(threads)})
        os.waitid(os.P_PID, reader.pid, os.WEXITED | os.WNOWAIT)
        read = int(Path(f"/proc/{reader.pid}/io").read_text().split()[1])
        self.assertEqual(reader.wait(), 0)
        return (self.dir / "out").read_text(), read / (self.dir / "trace.fluoro").stat().st_size

    def test_any_number_of_reading_threads_gives_the_same(self):
        commands = (["report", "-f", "json"], ["report", "-t", "-f", "csv"], ["tree", "-d", "0"])
        given_up = []
        for _ in self.programs(700_000):
            self.record("./prog")
            for command in commands:
                expected, passes = self.read_on(1, *command)
                for threads in (2, 5):
                    text, more_passes = self.read_on(threads, *command)
                    self.assertEqual(text, expected, (command, threads))
                    given_up.append(more_passes > passes + 0.5)
        self.assertIn(False, given_up)

    def test_flight_recorder_windows(self):
        for tree in self.programs(20_000):
            self.record("./prog", flags=["--ring", "4K", "--trigger", "f5?>0"])
            self.assertIn(self.check_part_of(tree), range(1000, sum(tree.values())))
            self.record("./prog", flags=["--ring", "64M", "--trigger", "root>0"])
            self.assertEqual(self.stacks(), tree)

    def test_depth_and_duration_limits(self):
        for tree in self.programs(100_000, threads=False):
            whole = self.record("./prog") and self.report()["events"]
            self.record("./prog", flags=["--max-depth", "4"])
            self.assertEqual(self.stacks(),
                             {path: calls for path, calls in tree.items() if path.count(";") < 4})
            self.assertLess(self.report()["events"], whole * 0.9)
            self.record("./prog", flags=["--min-duration", "3us"])
            self.check_part_of(tree)
            rows = self.functions()
            self.assertGreaterEqual(min(row["min_ns"] for row in rows.values()), 3000)
            self.assertEqual(rows["root"]["calls"], tree["main;root"])
            self.assertEqual(self.report()["warnings"], [])

    def test_overhead_budget(self):
        for tree in self.programs(3_000_000, threads=False):
            self.assertEqual(self.record("./prog", flags=["--overhead", "1%"]).stdout, "done\n")
            rows, counts = self.functions(), Counter()
            for path, calls in tree.items():
                counts[path.rpartition(";")[2]] += calls
            self.assertTrue(any(row["partial"] for row in rows.values()))
            for name, row in rows.items():
                check = self.assertLessEqual if row["partial"] else self.assertEqual
                check(row["calls"], counts[name], name)
            paths = [path.split(";") for path in tree]
            for path in self.stacks():
                self.assertTrue(any(is_subsequence(path.split(";"), true) for true in paths), path)


if __name__ == "__main__":
    unittest.main()
