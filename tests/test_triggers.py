"""`fluoro record --trigger` fires when it should, says so, and its call is the one shown first."""

import json
import unittest

from support import Case

MS = 1_000_000


class Triggers(Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("slow_ends.cpp", "-std=c++17")

    def watch(self, scene, *flags, trigger="handle>30ms", **options):
        return self.record(self.program, scene, flags=["--trigger", trigger, *flags],
                           **options).stderr

    def slow(self, *arguments):
        return json.loads(self.fluoro("slow", "--format", "json", *arguments).stdout)

    def assert_windows_are_the_slowest_calls(self, count):
        windows = sorted((window["duration_ns"] for window in self.report()["windows"]),
                         reverse=True)
        calls = self.slow("handle")["calls"]
        self.assertEqual(len(windows), count)
        self.assertGreaterEqual(len(calls), count)
        self.assertGreaterEqual(min(windows), 40 * MS)
        # `slow` leaves out the time in which a call may already have been over.
        doubt = max(call["uncertain_ns"] for call in calls)
        for window, call in zip(windows, calls):
            self.assertAlmostEqual(window, call["duration_ns"], delta=1000 + doubt)

    def test_however_the_call_ends(self):
        for scene in ("return", "throw", "coroutine", "pthread_exit", "exit", "abort"):
            for flags in ([], ["--max-depth", "2"], ["--min-duration", "1ms"]):
                with self.subTest(scene=scene, flags=flags):
                    count = 1 if scene == "abort" else 3
                    said = self.watch(scene, *flags, status=134 if scene == "abort" else 0)
                    self.assertEqual(said.count("trigger fired: handle took"), count)
                    self.assertIn(f"fired for {count} of {count} call", said)
                    self.assert_windows_are_the_slowest_calls(count)

    def test_time_below_max_depth_is_counted_once(self):
        self.watch("throw", "--max-depth", "2")
        self.assertEqual(self.stacks(), {"main": 1, "main;outer": 3, "main;outer;handle": 3})
        rows = self.functions()
        self.assertEqual(sum(row["self_ns"] for row in rows.values()), rows["main"]["total_ns"])

    def test_trigger_that_never_fires(self):
        said = self.watch("return", "--trigger", "yield>1ms", trigger="handle>9s")
        self.assertRegex(said, r"'handle' over 9.* never fired: the slowest of 3 calls took \d")
        self.assertRegex(said, r"'yield' over 1.* never fired: no such call")

    def test_keep_counts_for_each_trigger(self):
        self.watch("throw", "--trigger", "leaf>0", "--keep", "2")
        self.assertEqual(sorted(window["function"] for window in self.report()["windows"]),
                         ["handle", "handle", "leaf", "leaf"])

    def test_call_that_outlasts_the_ring(self):
        self.assertIn("larger --ring", self.watch("flood", "--ring", "16K", trigger="handle>90ms"))
        self.assert_windows_are_the_slowest_calls(1)
        first = self.slow("handle")["calls"][0]
        self.assertGreater(first["missing_ns"], 100 * MS)
        self.assertIsNone(first["cause"])
        self.assertIn("had left the ring", self.fluoro("slow", "handle").stdout)
        self.assertEqual(self.slow()["functions"][0]["name"], "handle")

    def test_frequent_firings_write_each_event_once(self):
        said = self.watch("flood", trigger="leaf>0")
        self.assertLess(said.count("trigger fired"), 100)
        self.assertEqual(self.calls()["leaf"], 100_021)
        self.assertEqual(len(self.report()["windows"]), 100_021)

    def test_limits_on_a_coroutine(self):
        self.record(self.program, "generator", flags=["--max-depth", "2"])
        self.assertEqual(self.stacks(), {"main": 1, "main;resume": 4, "main;nap": 4,
                                         "generator": 1, "generator;step": 3})
        self.record(self.program, "generator", flags=["--min-duration", "15ms"])
        self.assertEqual(self.stacks(), {"main": 1, "main;nap": 4, "generator": 1,
                                         "generator;step": 3, "generator;step;nap": 3})


if __name__ == "__main__":
    unittest.main()
