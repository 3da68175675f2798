"""The scenarios and the random programs give their answers when built without sleds.
FLUORO_ALL_BUILDS=1 tries every compiler with every set of flags."""

import os
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from patching import PatchCase
from scenario import all_scenarios
from support import CLANG, FLUORO, TESTS, run

sys.path.append(str(TESTS / "tools"))
from random_program import generate  # noqa: E402

FLAGS = ["-O0", "-O2", "-Os", "-O3 -flto", "-O2 -fcf-protection -no-pie -fno-pie -fno-plt"]
ALL_BUILDS = list(product(["gcc", CLANG], FLAGS))
SOME_BUILDS = ALL_BUILDS if os.environ.get("FLUORO_ALL_BUILDS") else [("gcc", "-Os"),
                                                                      (CLANG, "-O2")]
# Identical functions must stay apart, or their counts would be merged.
EXTRA = {"gcc": ["-w", "-fno-ipa-icf"],
         CLANG: ["-fuse-ld=lld", "-Wno-unused-command-line-argument"]}
FOR_CPP = {"gcc": "g++", CLANG: CLANG.replace("clang", "clang++")}
CLANG_ONLY = ("musttail", "__xray_", "preserve_most")


def check(scenario, compiler, flags):
    if compiler == "gcc" and any(word in scenario.source.read_text() for word in CLANG_ONLY):
        raise unittest.SkipTest("it needs clang")
    with tempfile.TemporaryDirectory(prefix="fluoro-test-") as folder:
        scenario.build(folder, compiler, [*flags.split(), *EXTRA[compiler]])
        libraries = [word for one in scenario.libraries
                     for word in ("--patch-library", f"{one.stem}.so")]
        result = run([FLUORO, "record", "--patch", *libraries, "--", "./main"], cwd=folder)
        return scenario.problems(result, folder)


class Unsledded(PatchCase):
    def test_scenarios(self):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = {(one.name, *build): pool.submit(check, one, *build)
                       for one in all_scenarios() for build in SOME_BUILDS}
        for case, result in results.items():
            with self.subTest(case):
                self.assertEqual(result.result(), [])

    def test_random_programs(self):
        for seed in range(int(os.environ.get("FLUORO_SEEDS", 10))):
            source, tree = generate(seed)
            compiler, flags = ALL_BUILDS[seed % len(ALL_BUILDS)]
            if compiler == "gcc":
                source = source.replace("__attribute__((musttail))", "").replace(
                    "noinline", "noipa")
            (self.dir / "random.cpp").write_text(source)
            with self.subTest(seed=seed):
                self.compile(self.dir / "random.cpp", "-std=c++17", *flags.split(),
                             *EXTRA[compiler], compiler=FOR_CPP[compiler])
                self.assertEqual(self.patch("./prog", flags=["--skip", "start"]).stdout, "done\n")
                self.assertEqual(self.stacks(), tree)
                self.assertEqual(self.report()["warnings"], [])


if __name__ == "__main__":
    unittest.main()
