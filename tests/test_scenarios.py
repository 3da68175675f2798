"""Every scenario gives the answer in its header, however it is built and recorded."""

import os
import platform
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor

from scenario import all_scenarios
from support import CLANG, FLUORO, LINK_RUNTIME, SLEDS, run, without_llvm_runtime


def check(scenario, clang, flags, recorder, env):
    if scenario.header["only"] not in ([], [platform.machine()]):
        raise unittest.SkipTest(f"it is only for {scenario.header['only'][0]}")
    if scenario.header["needs"] and not recorder:
        raise unittest.SkipTest("it needs 'fluoro record'")
    with tempfile.TemporaryDirectory(prefix="fluoro-test-") as folder:
        if recorder:
            scenario.build(folder, clang, [*SLEDS, *flags])
            result = run([FLUORO, "record", "--", "./main"], cwd=folder, env=env)
        else:
            scenario.build(folder, clang, [*SLEDS, without_llvm_runtime(clang), *flags],
                           LINK_RUNTIME)
            result = run(["./main"], cwd=folder, env={"FLUORO_OUTPUT": "trace.fluoro", **env})
        return scenario.problems(result, folder)


class Scenarios(unittest.TestCase):
    maxDiff = None

    def check_all(self, clang, flags, recorder=True, env=None):
        scenarios = all_scenarios()
        self.assertGreater(len(scenarios), 40)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = [pool.submit(check, one, clang, flags.split(), recorder, env or {})
                       for one in scenarios]
        for scenario, result in zip(scenarios, results):
            with self.subTest(scenario.name):
                self.assertEqual(result.result(), [])

    def test_clang_22(self):
        self.check_all("clang-22", "-O2 -g")

    def test_clang_22_small_and_hardened(self):
        self.check_all("clang-22", "-Os -fcf-protection -fno-plt")

    def test_clang_19(self):
        self.check_all("clang-19", "-O2 -fno-plt")

    def test_clang_19_small(self):
        self.check_all("clang-19", "-Os -g -fcf-protection")

    def test_clang_14(self):
        self.check_all("clang-14", "-O2 -g -fcf-protection")

    def test_clang_14_small(self):
        self.check_all("clang-14", "-Os")

    def test_recording_itself(self):
        self.check_all(CLANG, "-O2", recorder=False)

    def test_with_unseen_ends_and_call_sites(self):
        self.check_all(CLANG, "-O2 -g", env={"FLUORO_EXACT_TAILS": "0", "FLUORO_CALL_SITES": "1"})

    def test_without_the_cycle_counter(self):
        self.check_all(CLANG, "-O2", env={"FLUORO_CLOCK": "monotonic"})


if __name__ == "__main__":
    unittest.main(verbosity=2)
