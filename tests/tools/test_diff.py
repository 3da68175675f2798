"""fluoro diff: its verdicts on made-up runs with made-up noise, and on real builds."""

import json
import random
import unittest

from support import FLUORO, Case
from timetable import MS, US, call, write


class Diff(Case):
    def diff(self, *flags):
        result = self.attempt(FLUORO, "diff", "-f", "json", "--fail-above", "10%", *flags,
                              "old", "new")
        found = json.loads(result.stdout)
        self.assertEqual(result.returncode, found["failed"])
        self.rows = {row["name"]: row for row in found["functions"]}
        return found

    def verdicts(self):
        return {name: row["verdict"] for name, row in self.rows.items()
                if row["verdict"] != "noise" and name != "#1"}  # its time is the tracer's


def requests(times, count=400, speed=1, held_up=0, seed=0):
    """`times` lists each callee and its time. A call is held up with a chance that grows with its
    length, by `held_up` times that length on average."""
    rng = random.Random(seed)

    def one(function, time):
        stall = 4 * MS * (rng.random() < held_up * time / (4 * MS))
        return call(function, time * speed * rng.uniform(1, 1.03) + stall)

    return [call(1, 50, *[one(*pair) for pair in times]) for _ in range(count)]


USUAL = [(2, 40 * US), (3, 60 * US), (4, 200)]


class MadeUpRuns(Diff):
    def fails(self, old, new, *flags, gap=40):
        write(self.dir / "old", *old, gap=40)
        write(self.dir / "new", *new, gap=gap)
        return self.diff(*flags)["failed"]

    def fails_with(self, times, *flags, gap=40, **options):
        return self.fails([requests(USUAL)], [requests(times, seed=1, **options)], *flags, gap=gap)

    def test_regression_and_limit(self):
        slower = [(2, 52 * US), (3, 60 * US), (4, 200)]
        self.assertTrue(self.fails_with(slower))
        self.assertEqual((list(self.rows)[0], self.verdicts()), ("#2", {"#2": "slower"}))
        self.assertAlmostEqual(self.rows["#2"]["effect_percent"], 30, delta=1)
        self.assertAlmostEqual(self.rows["#2"]["new"]["p50_ns"], 52.8 * US, delta=US)
        self.assertFalse(self.fails_with(slower, "--fail-above", "150%"))
        self.assertFalse(self.fails_with(slower, "--ignore", "#2"))
        self.assertIn("#2", self.fluoro("diff", "old", "new").stdout)
        self.assertIn("Failed: #2 takes 30% more time",
                      self.fluoro("diff", "--fail-above", 10, "old", "new", status=1).stdout)

    def test_improvement(self):
        self.assertFalse(self.fails_with([(2, 10 * US), (3, 60 * US), (4, 200)]))
        self.assertEqual(self.verdicts(), {"#2": "faster"})

    def test_hold_ups_are_noise_and_hide_no_regression(self):
        for seed in range(5):
            held_up = requests(USUAL, count=2000, held_up=1.5, seed=seed)
            self.assertFalse(self.fails([requests(USUAL, count=2000)], [held_up]))
            self.assertEqual(self.verdicts(), {})
            self.assertTrue(self.fails([held_up], [requests([(2, 60 * US), *USUAL[1:]], 2000)]))

    def test_slower_machine_is_told_from_slower_code(self):
        self.assertFalse(self.fails_with(USUAL, speed=1.4, gap=76))
        self.assertIn("slower in the new run", self.fluoro("diff", "old", "new").stdout)
        self.assertTrue(self.fails_with(USUAL, speed=1.4))

    def test_small_function(self):
        slower = [*USUAL[:2], (4, 1500)]
        self.assertFalse(self.fails([requests(USUAL, 2000)], [requests(slower, 2000)]))
        self.assertEqual(self.verdicts(), {"#4": "minor"})
        self.assertTrue(self.diff("--min-share", "0.5%")["failed"])

    def test_small_changes_add_up(self):
        old, new = ([(n, time) for n in range(2, 102)] for time in (10 * US, 15 * US))
        self.assertTrue(self.fails([requests(old, 100)], [requests(new, 100)]))
        self.assertEqual(set(self.verdicts().values()), {"minor"})

    def test_more_calls(self):
        self.assertTrue(self.fails_with([*USUAL, (2, 40 * US)]))
        self.assertEqual([self.rows["#2"][side]["calls"] for side in ("old", "new")], [400, 800])
        self.assertFalse(self.fails_with([(2, 20 * US), (2, 20 * US), *USUAL[1:]]))

    def test_rare_long_calls(self):
        new = requests(USUAL, 384) + requests([(2, 20 * MS), *USUAL[1:]], 16)
        random.Random(0).shuffle(new)
        self.assertTrue(self.fails([requests(USUAL)], [new]))
        self.assertEqual(self.verdicts(), {"#2": "slower"})
        self.assertFalse(self.fails([requests(USUAL)],
                                    [requests(USUAL, 399) + [call(1, 50, call(2, 500 * MS))]]))

    def test_hold_ups_that_gather_in_one_function(self):
        def run(held_up):
            calls = requests(USUAL, 1960, held_up=held_up) + requests([(2, 8 * MS), *USUAL[1:]], 40)
            random.Random(0).shuffle(calls)
            return [calls]

        self.assertTrue(self.fails([requests(USUAL, 2000)], run(0)))
        self.assertFalse(self.fails([requests(USUAL, 2000)], run(0.5)))

    def test_single_calls(self):
        for new, failed in [(140 * MS, False), (200 * MS, True)]:
            self.assertEqual(self.fails([[call(1, 100 * MS)]], [[call(1, new)]]), failed)
        self.assertFalse(self.fails([[call(1, MS)]], [[call(1, 9 * MS)]]))

    def test_new_renamed_and_inlined_functions(self):
        self.assertTrue(self.fails_with([*USUAL, (9, 30 * US)]))
        self.assertEqual((self.verdicts(), self.rows["#9"]["fails"]), ({"#9": "new"}, True))
        self.assertFalse(self.fails_with([(9, 40 * US), *USUAL[1:]]))
        self.assertEqual(self.verdicts(), {"#9": "new", "#2": "vanished"})
        self.assertRegex(self.fluoro("diff", "-n", 1, "old", "new").stdout,
                         "Also (vanished: #2|new: #9)")
        self.assertTrue(self.fails_with([(9, 40 * US), (3, 90 * US), (4, 200)]))
        self.assertFalse(self.fails_with([(3, 100 * US), (4, 200)]))

    def test_threads_that_wait_for_a_held_up_one(self):
        def run(held_up):
            work = requests(USUAL, 2000, held_up=held_up)
            length = sum(callee[1] for request in work for callee in request[2])
            return [work, [call(7, length)], [call(8, MS)] * (length // MS)]

        self.assertFalse(self.fails(run(0), run(2)))
        self.assertGreater(self.rows["#8"]["new"]["calls"], 2 * self.rows["#8"]["old"]["calls"])

    def test_idle_threads_hide_no_regression(self):
        def run(times):
            work = requests(times, 100)
            length = sum(callee[1] for request in work for callee in request[2])
            return [work, [call(7, length)], [call(8, MS)] * (length // MS)]

        for slower in ([(2, 4 * MS)], [(2, 2 * MS)] * 2):
            self.assertTrue(self.fails(run([(2, 2 * MS)]), run(slower)))
            self.assertEqual((self.verdicts()["#2"], self.rows["#7"]["verdict"]),
                             ("slower", "noise"))

    def test_sleeps_that_end_late(self):
        def run(late):
            return [[call(5, 350 * US + (n % 4 == 0) * late) for n in range(200)] + requests(USUAL)]

        self.assertFalse(self.fails(run(0), run(5 * MS)))
        self.assertTrue(self.fails(run(0), run(50 * MS)))

    def test_program_that_runs_for_a_set_time(self):
        def run(held_up):
            calls, left = [], 1000 * MS
            for request in requests([(2, 100 * US)], 10000, held_up=held_up):
                left -= request[2][0][1]
                calls += [request] * (left > 0)
            return [calls]

        self.assertFalse(self.fails(run(1), run(0)))

    def test_several_runs_give_their_spread(self):
        def fails(olds, news):
            names = [write(self.dir / f"run{n}", requests([(2, time * US), *USUAL[1:]], seed=n))
                     for n, time in enumerate(olds + news)]
            return self.attempt(FLUORO, "diff", *names[:len(olds)], "--fail-above", "10%", "--new",
                                *names[len(olds):]).returncode

        self.assertEqual(fails([40], [60]), 1)
        self.assertEqual(fails([40, 58, 44], [60, 42, 62]), 0)
        self.assertEqual(fails([40, 41, 40], [47, 46, 47]), 1)
        self.assertEqual(fails([40, 41, 40, 41], [50]), 1)

    def test_mistakes(self):
        write(self.dir / "old", requests(USUAL, 1))
        write(self.dir / "empty", [])
        for arguments, status, words in [(["old"], 2, "two traces"),
                                         (["old", "old", "old"], 2, "--new"),
                                         (["old", "old", "--new"], 2, "two traces"),
                                         (["old", "old", "--fail-above", "ten"], 2, "percentage"),
                                         (["old", "old", "--fail-above", "-1%"], 2, "percentage"),
                                         (["old", "absent"], 1, "cannot open absent"),
                                         (["old", "empty"], 1, "empty holds a header and no"),
                                         (["old", "old", "--ignore", "f"], 0, "matches no")]:
            self.assertIn(words, self.fluoro("diff", *arguments, status=status).stderr)


PROGRAM = """
#include <unistd.h>
#define TRACED __attribute__((noinline, disable_tail_calls))
%s
TRACED void fetch(void) { usleep(%d); }
TRACED void store(void) { usleep(3000); }
int main(void) { for (int i = 0; i < 40; i++) { %s fetch(); store(); } }
"""


class RealBuilds(Diff):
    def run_build(self, output, *parts):
        (self.dir / "prog.c").write_text(PROGRAM % parts)
        self.record(self.build(self.dir / "prog.c"), flags=["-o", output])

    def test_rerun_and_regression(self):
        self.run_build("old", "", 3000, "")
        self.record("./prog", flags=["-o", "new"])
        self.assertFalse(self.diff()["failed"])
        # The added function shifts the others' addresses and ids.
        self.run_build("new", "TRACED void check(void) { getpid(); }", 30000, "check();")
        self.assertTrue(self.diff()["failed"])
        self.assertEqual((list(self.rows)[0], self.rows["fetch"]["fails"]), ("fetch", True))
        self.assertEqual(self.rows["check"]["verdict"], "new")
        if self.rows["fetch"]["judged"] != "elapsed":  # as it is without perf events
            self.assertEqual(self.rows["fetch"]["judged"], "blocked")
            self.assertGreater(self.rows["fetch"]["new"]["blocked_ns"], 1000 * MS)

    def test_a_function_without_a_sled_is_not_new(self):
        check = "TRACED %s void check(void) { usleep(3000); }"
        for side, attribute in ("old", "__attribute__((xray_never_instrument))"), ("new", ""):
            (self.dir / "prog.c").write_text(PROGRAM % (check % attribute, 100, "check();"))
            self.record(self.build(self.dir / "prog.c", output=f"{side}.out"), flags=["-o", side])
        self.diff()
        self.assertEqual((self.rows["check"]["verdict"], self.rows["check"]["fails"]),
                         ("no_sled", False))
        for sides, lacking in (("old", "new"), "old"), (("new", "old"), "new"):
            self.assertIn(f"No sled in the {lacking} run, so part of its callers: check",
                          self.fluoro("diff", *sides).stdout)

    def test_preemption_is_left_out(self):
        program = self.build("waits.c", "-pthread")
        self.record(program, "crowd", 40, 4, flags=["-o", "new"])
        self.record(program, "work", 10, 4, flags=["-o", "old"])
        self.diff()
        compute = self.rows["compute"]
        if compute["judged"] == "elapsed":
            self.skipTest("perf events are refused here")
        self.assertGreater(compute["new"]["preempted_ns"], 2 * compute["new"]["cpu_ns"])
        self.assertFalse(compute["fails"])


if __name__ == "__main__":
    unittest.main()
