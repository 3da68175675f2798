"""The flags with which every reader narrows what it reads, and --compensate."""

import json
import unittest

from support import TESTS, Case


class Selection(Case):
    def test_by_thread_and_process(self):
        self.record(self.build("steered.c"), "threads")
        rows = self.report("--per-thread")["functions"]
        (tid,) = {row["thread"] for row in rows if row["thread_name"] == "left"}
        (child,) = {row["pid"] for row in rows if row["name"] == "hidden"}
        one = {"run_requests": 1, "requests": 1, "request": 2, "repeat": 3, "filler": 60000}
        self.assertEqual(self.calls("--thread", tid), one)
        self.assertEqual(self.calls("--thread", "ri*"), one)
        self.assertEqual(self.calls("--thread", tid, "--thread", "right")["request"], 4)
        self.assertEqual(self.stacks("--pid", child),
                         {"main;in_child;repeat": 1, "main;in_child;repeat;hidden": 400000})
        self.assertEqual(self.calls("--pid", child, "--thread", tid), {})
        self.assertIn("matches nothing", *self.report("--thread", "middle")["warnings"])

    def test_by_function_and_duration(self):
        self.record(self.build("steered.c"), "requests")
        self.assertEqual(self.stacks("--function", "request"), {"request": 7, "request;nap": 3})
        self.assertIn("nearest: request", *self.report("--function", "reqest")["warnings"])
        rows = self.functions("--min-duration", "280ms")
        self.assertEqual({name: row["calls"] for name, row in rows.items()},
                         {"main": 1, "requests": 1, "request": 2, "nap": 2})
        self.assertEqual(sum(row["self_ns"] for row in rows.values()),
                         self.functions()["main"]["total_ns"])
        chrome = self.fluoro("export", "-f", "chrome", "--min-duration", "280ms").stdout
        self.assertEqual(sum("half" in event.get("name", "")
                             for event in json.loads(chrome)["traceEvents"]), 7)

    def test_window_inside_one_call(self):
        self.record(self.build("steered.c"), "requests")
        slowest = json.loads(self.fluoro("slow", "nap", "-f", "json").stdout)["calls"][0]
        start = slowest["start_ns"] + 1000
        window = ["--from", f"{start}ns", "--to", f"{start + 5000}ns"]
        self.assertEqual(self.stacks(*window, weight="time"), {"main;requests;request;nap": 5000})
        self.assertEqual(self.functions(*window)["nap"]["in_progress"], 1)
        self.assertIn("past the end", self.report("--from", "1000s")["warnings"][0])
        self.fluoro("report", "--from", "2s", "--to", "1s", status=2)

    def test_window_does_not_decode_the_rest(self):
        self.record(self.build("steered.c"), "flood", 5_000_000)
        rows = self.fluoro("slow", "repeat", "-f", "json").stdout
        call = json.loads(rows)["calls"][0]
        window = ["--from", f"{call['start_ns'] + call['duration_ns'] - 1000}ns"]
        expected = self.stacks(*window)
        trace = self.dir / "trace.fluoro"
        damaged = bytearray(trace.read_bytes())
        damaged[damaged.index(b"\x89FLC\x02\x01", len(damaged) // 4) + 200] ^= 0xff
        trace.write_bytes(damaged)
        self.assertIn("damaged", self.report()["warnings"][0])
        self.assertEqual((self.stacks(*window), self.report(*window)["warnings"]), (expected, []))

    def test_windows_of_coroutines_and_forks_add_up(self):
        for name in ("coroutine_pool", "coroutine_migrates", "fork", "signal_altstack"):
            self.record(self.build(TESTS / f"scenarios/{name}.c"))
            rows = self.fluoro("export", "-f", "calls-csv").stdout.splitlines()[1:]
            edge = sorted(int(row.split(",")[8]) for row in rows)[len(rows) // 2]
            early, late = self.stacks("--to", f"{edge}ns"), self.stacks("--from", f"{edge}ns")
            self.assertTrue(early and late)
            self.assertEqual({path: early.get(path, 0) + late.get(path, 0)
                              for path in {*early, *late}}, self.stacks(), name)

    def test_compensation(self):
        self.record(self.build("steered.c"), "flood", 1_000_000)
        self.assertIn("is the cost of tracing", self.fluoro("report").stdout)
        report, plain, fair = self.report(), self.functions(), self.functions("--compensate")
        # Half of the events end in the leaf. Changes of block are taken out too, and take as long
        # as the recorder makes them, but they fall to its caller.
        taken = {name: plain[name]["self_ns"] - fair[name]["self_ns"] for name in plain}
        expected = min(report["probe_ns"] / 2, plain["filler"]["self_ns"])
        self.assertAlmostEqual(taken["filler"] / expected, 1, delta=0.5, msg=(taken, report))
        self.assertEqual(sum(row["self_ns"] for row in fair.values()), fair["main"]["total_ns"])
        self.assertEqual(self.stacks("--compensate"), self.stacks())
        self.assertEqual(sum(self.stacks("--compensate", weight="time").values()),
                         fair["main"]["total_ns"])


if __name__ == "__main__":
    unittest.main()
