"""`fluoro record --overhead`, and the recorder's limits on duration and depth."""

import re
import unittest

from server import ServerCase
from support import FLUORO


class Budget(ServerCase):
    def test_follows_the_phases_of_a_program(self):
        naps = self.record(self.build("steered.c"), "phases", flags=["--overhead", "5%"]).stdout
        report, rows = self.report(), self.functions()
        self.assertEqual({name for name, row in rows.items() if row["partial"]},
                         {"first_hot", "second_hot"})
        self.assertEqual((rows["nap"]["calls"], rows["repeat"]["calls"]),
                         (int(naps), rows["before"]["calls"]))
        self.assertEqual(sum(row["self_ns"] for row in rows.values()), rows["main"]["total_ns"])
        self.assertEqual(set(self.stacks()), {
            "main", "main;phases", "main;phases;nap", "main;phases;first_hot", "main;phases;burn",
            "main;phases;burn;before", "main;phases;burn;repeat",
            "main;phases;burn;repeat;first_hot", "main;phases;burn;repeat;second_hot"})
        first = {}
        for period in report["dropped_functions"]:
            first.setdefault(period["name"], period["from_ns"])
        self.assertLess(first["first_hot"], first["second_hot"])
        self.assertIn("first_hot, second_hot", *report["warnings"])
        for command in ("report", "info"):
            self.assertRegex(self.fluoro(command).stdout, r"second_hot: [\d.]+ m?s to [\d.]+ m?s")
        self.assertRegex(self.fluoro("report").stdout, r"\d\* .* first_hot")

    def test_tree_estimates_what_was_dropped(self):
        self.record(self.build("layers.c"), 4000, flags=["--overhead", "5%"])
        self.assertTrue(self.functions()["leaf"]["partial"])
        text = self.fluoro("tree").stdout
        rows = [(len(indent) // 2, name, mark, int(calls.replace(",", ""))) for mark, calls, indent,
                name in re.findall(r" (~?)([\d,]+)  ( *)([a-z]+)$", text, re.M)]
        self.assertEqual([row[:3] for row in rows], [(0, "main", ""), (1, "request", ""),
                                                     (2, "step", "~"), (3, "leaf", "~")])
        for row, calls in zip(rows, (1, 4000, 4000 * 500, 4000 * 500 * 4)):
            self.assertAlmostEqual(row[3] / calls, 1, delta=0.35, msg=text)
        self.assertNotIn("~", self.fluoro("tree", "--measured").stdout)
        self.assertRegex(self.fluoro("tree", "--max-depth", 3).stdout, r"step \.\.\.\n\n")

    def test_drops_nothing_that_fits(self):
        self.record(self.build("steered.c"), "flood", 20000, flags=["--overhead", "5%"])
        self.assertEqual((self.calls()["filler"], self.report()["warnings"]), (20000, []))

    def test_threads_keep_right_results(self):
        self.serve(FLUORO, "record", "--overhead", "0.2%", self.build("busy_server.c"))
        self.ask("slow 900")
        self.finish_server()
        rows = self.functions()
        self.assertEqual((rows["mix"]["partial"], rows["stall"]["partial"]), (True, False))
        self.assertEqual([path for path in self.stacks() if "mix;" in path], [])

    def test_minimum_duration_keeps_slow_calls_and_marks(self):
        self.record(self.build("steered.c"), "requests", flags=["--min-duration", "100ms"])
        self.assertEqual(self.stacks(), {"main": 1, "main;requests": 1, "main;requests;request": 3,
                                         "main;requests;request;nap": 3})
        self.assertLess(self.report()["events"], 2000)
        info = self.fluoro("info", "--values", 0).stdout
        self.assertEqual(info.count(": span "), 7)
        self.assertIn("calls shorter than 100 ms", info)

    def test_duration_leaves_the_program_running(self):
        self.serve(FLUORO, "record", "--duration", "300ms", self.build("busy_server.c"))
        said = next(line for line in self.server.stderr if "perf events" not in line)
        self.assertIn("the recording is over", said)
        self.assertFalse(self.ask())
        self.assertEqual(self.report()["warnings"], [])
        self.assertEqual(self.functions()["main"]["unfinished"], 1)
        self.finish_server()


if __name__ == "__main__":
    unittest.main()
