"""Fluoro's call trees equal the true ones. FLUORO_SEEDS sets how many programs to try."""

import os
import unittest
from collections import Counter
from itertools import product

from random_program import generate
from support import CLANGS, Case


def claims(stacks):
    """How often each inferred function is said to have led to each traced one."""
    counts = Counter()
    for path, count in stacks.items():
        *callers, entered = path.split(";")
        while "[" not in entered and callers and "[" in callers[-1]:
            hidden = callers.pop()
            if hidden.endswith(" [inferred]"):
                counts[hidden.removesuffix(" [inferred]"), entered] += count
    return counts


class RandomPrograms(Case):
    def test_trees(self):
        for seed in range(int(os.environ.get("FLUORO_SEEDS", 18))):
            source, tree = generate(seed)
            (self.dir / "random.cpp").write_text(source)
            level = ["-O2", "-Os", "-O0"][seed // 3 % 3]
            with self.subTest(seed=seed):
                program = self.build(self.dir / "random.cpp", "-std=c++17", level,
                                     clang=CLANGS[seed % 3])
                record = self.record if seed % 2 else self.self_record
                self.assertEqual(record(program).stdout, "done\n")
                self.assertEqual(self.stacks(), tree)
                self.assertEqual(self.report()["warnings"], [])

    def test_inferred_frames_are_never_false(self):
        """Some functions are untraced, and the linker folds the many that come out identical."""
        inferred = folded = 0
        for seed in range(int(os.environ.get("FLUORO_SEEDS", 18))):
            source, truth = generate(seed, untraced_share=0.4)
            (self.dir / "random.cpp").write_text(source)
            self.build(self.dir / "random.cpp", "-std=c++17", "-ffunction-sections",
                       "-Wl,--icf=all", ["-fuse-ld=lld", "-fuse-ld=gold"][seed % 2],
                       clang=CLANGS[seed % 3])
            flags = ["--call-sites", "--no-exact-tails"][:1 + seed // 2 % 2]
            self.assertEqual(self.record("./prog", flags=flags).stdout, "done\n")
            for (hidden, entered), count in claims(self.stacks()).items():
                true_count = sum(truth.get(pair, 0) for pair in
                                 product(hidden.split("|"), entered.split("|")))
                self.assertLessEqual(count, true_count, (seed, hidden, entered))
                inferred += count
            for name, count in self.calls().items():
                if "[" not in name:
                    true_count = sum(calls for path, calls in truth.items() if isinstance(path, str)
                                     and path.rpartition(";")[2] in name.split("|"))
                    self.assertLessEqual(count, true_count, (seed, name))
                    folded += "|" in name
        self.assertGreater(min(inferred, folded), 0)


if __name__ == "__main__":
    unittest.main()
