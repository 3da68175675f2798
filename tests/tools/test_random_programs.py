"""Fluoro's call trees equal the true ones. FLUORO_SEEDS sets how many programs to try."""

import os
import unittest

from random_program import generate
from support import CLANGS, Case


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


if __name__ == "__main__":
    unittest.main()
