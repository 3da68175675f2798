"""`fluoro record --resolution`: every call, with times by a clock that the recorder keeps."""

import csv
import signal
import time
import unittest

from server import ServerCase
from support import FLUORO

MS = 1000000
COARSE = ["--resolution", "50us"]
# Cheap enough that the recorder keeps the clock on any machine, however crowded.
COARSER = ["--resolution", "2ms"]


class Resolution(ServerCase):
    def test_counts_and_trees_are_exact(self):
        for source, words in (("layers.c", [400]), ("timed.c", []),
                              ("act.c", ["calls", 200000, "threads", 3, "descend", 100])):
            self.record(self.build(source), *words)
            exact = self.stacks()
            for flags in (COARSE, COARSER, [*COARSER, "--ring", "64M"], [*COARSE, "--call-sites"]):
                self.record("./prog", *words, flags=flags)
                self.assertEqual(self.stacks(), exact, (source, flags))

    def test_a_long_call_is_right(self):
        self.record(self.build("timed.c"), flags=COARSE)
        rows = self.functions()
        self.assertGreaterEqual(rows["main"]["self_ns"], 299 * MS)
        self.assertEqual(self.report()["resolution_ns"], 50000)
        self.assertIn("Resolution 50.0 us", self.fluoro("info").stdout)

    def test_a_short_duration_is_no_number(self):
        self.record(self.build("layers.c"), 200, flags=COARSE)
        self.assertEqual([self.functions()["leaf"][key] for key in ("min_ns", "p99_ns")],
                         [None, None])
        self.assertEqual([row["samples"] for row in self.functions().values()], [[]] * 4)
        self.assertRegex(self.fluoro("report").stdout, r"<50 us .* leaf")
        self.assertIn("p50 <50 us", self.fluoro("slow", "leaf").stdout)
        self.assertRegex(self.fluoro("calls", "--function", "step").stdout, r"<50 us .* step")
        self.assertRegex(self.fluoro("export", "-f", "calls-csv", "-o", "-").stdout,
                         r",leaf,\d+,,")

    def test_a_trigger_keeps_the_exact_clock(self):
        self.record(self.build("layers.c"), 400, flags=[*COARSE, "--trigger", "step>1s"])
        self.assertLess(0, self.functions()["step"]["min_ns"])
        self.assertLess(self.functions()["step"]["min_ns"], 20000)

    def test_a_stopped_recorder_is_a_hold_up(self):
        self.serve(self.build("busy_server.c"))
        recorder = self.attach(*COARSER)
        for _ in range(5):
            self.assertTrue(self.ask())
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.03)
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.03)
        self.stop(recorder)
        self.finish_server()
        self.assertRegex("\n".join(self.report()["warnings"]),
                         "held up, so times are coarser than 2.00 ms")

    def test_a_sleep_in_a_hold_up_is_not_taken_for_short(self):
        self.record(self.build("page_cases.cpp", "-std=c++17", "-pthread"), "hold-up",
                    flags=COARSER)
        rows = list(csv.DictReader(self.fluoro("export", "-f", "calls-csv").stdout.splitlines()))
        (sleep,) = [row for row in rows if row["function"] == "work" and row["depth"] == "1"]
        self.assertGreater(int(sleep["duration_ns"] or 400 * MS), 350 * MS)
        self.assertEqual(self.functions()["work"]["unfinished"], 0)

    def test_a_budget_keeps_results_right(self):
        self.serve(FLUORO, "record", *COARSE, "--overhead", "0.2%", self.build("busy_server.c"))
        self.ask("slow 300")
        self.finish_server()
        self.assertTrue(self.functions()["mix"]["partial"])
        self.assertEqual([path for path in self.stacks() if "mix;" in path], [])

    def test_refusals(self):
        for flags, reason in ((["--resolution", "1us"], "from 10us to 100ms"),
                              ([*COARSE, "--min-duration", "1us"], "cannot be finer")):
            self.assertIn(reason, self.record("true", flags=flags, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
