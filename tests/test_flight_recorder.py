"""`fluoro record --ring`, and `fluoro snapshot`"""

import json
import re
import time
import unittest
from pathlib import Path

from server import ServerCase
from support import FLUORO

SLOT_SIZE = 16


class FlightRecorder(ServerCase):
    def ring(self, scene, *flags, **options):
        return self.record(self.build("steered.c"), scene, flags=["--ring", "64K", *flags],
                           **options)

    def test_window_at_a_crash(self):
        self.ring("crash", status=134)
        report = self.report()
        self.assertIn(report["events"], range(3500, 65536 // SLOT_SIZE))
        self.assertEqual(set(self.stacks()), {"main;repeat", "main;repeat;filler"})
        self.assertEqual([frame["name"] for frame in report["open_stacks"][0]["frames"]],
                         ["repeat", "main"])
        self.assertIn("flight recorder", *report["warnings"])

    def test_snapshot_from_the_api(self):
        self.assertEqual(self.ring("snapshot").stdout, "1\n")
        stacks = self.stacks()
        self.assertEqual((stacks["main;repeat;before"], stacks["main;repeat;after"]), (5, 5))
        self.assertNotIn("main;repeat;hidden", stacks)
        self.assertEqual([window["cause"] for window in self.report()["windows"]], ["snapshot"])

    def slow_requests(self):
        calls = json.loads(self.fluoro("slow", "request", "--format", "json").stdout)["calls"]
        return [call["duration_ns"] // 150_000_000 for call in calls]

    def test_triggers(self):
        self.ring("requests", "--trigger", "request>100ms")
        self.assertEqual(self.slow_requests(), [3, 2, 1])
        self.assertEqual(self.stacks()["main;requests;request;nap"], 3)
        self.ring("requests", "--trigger", "request > 100ms", "--keep", "2", "--only", "filler")
        self.assertEqual(self.slow_requests(), [3, 2])
        self.assertEqual([window["function"] for window in self.report()["windows"]],
                         ["request"] * 2)
        self.assertRegex(self.fluoro("info").stdout, r"request took \d+ ms")

    def test_call_that_outgrows_the_ring(self):
        self.assertIn("larger --ring", self.ring("snapshot", "--trigger", "repeat>0").stderr)

    def test_threads_that_ended_and_a_forked_child(self):
        self.ring("threads")
        self.assertEqual(set(self.stacks()), {
            "run_requests;requests;repeat;filler", "main", "main;in_child",
            "main;in_child;repeat;hidden"})
        for thread in ("left", "right"):  # a ring is cut an eighth at a time
            self.assertIn(self.calls("--thread", thread)["filler"] * 2,
                          range(3500, 65536 // SLOT_SIZE))

    def test_snapshot_of_a_live_server(self):
        recorder = self.serve(FLUORO, "record", "--ring", "64K", self.build("busy_server.c"))
        trace = self.dir / "trace.fluoro"
        size = trace.stat().st_size
        self.ask("slow 600")
        self.assertEqual(trace.stat().st_size, size)
        (program,) = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()
        for pid in (program, recorder):
            self.assertIn(str(trace), self.fluoro("snapshot", pid).stderr)
            self.assertEqual(self.stacks()["main;serve;obey;handle;stall"], 1)
        self.assertTrue(self.functions()["stall"]["file"].endswith("busy_server.c"))
        self.finish_server()
        report = self.report()
        self.assertEqual((len(report["windows"]), report["dropped_events"]), (2, 0))
        self.assertEqual({path.split(";")[0] for path in self.stacks() if "compute" in path},
                         {"main", "work", "visit"})

    def test_wrong_use(self):
        self.assertIn("neither a recorder nor being recorded",
                      self.fluoro("snapshot", self.start("cat").pid, status=1).stderr)
        for flags in (["--trigger", "handle"], ["--trigger", ">5ms"], ["--trigger", "f>5"],
                      ["--keep", "2"], ["--ring", "100"]):
            self.record("true", flags=flags, status=2)
        self.assertIn("nearest: request", self.ring("late", "--trigger", "reqest>1s").stderr)

    def peak_memory(self, calls):
        """The recorder's own. The queue that it shares with the program has a fixed limit."""
        recorder = self.start(FLUORO, "record", "--ring", "1M", "./prog", "flood", calls)
        peak = 0
        while recorder.poll() is None:
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.005)
        self.assertEqual(recorder.returncode, 0)
        return peak << 10

    def test_a_flood_in_constant_memory(self):
        self.build("steered.c")
        self.assertLess(self.peak_memory(50_000_000), self.peak_memory(2_000_000) + (8 << 20))
        report = self.report()
        self.assertIn(report["events"], range(57000, (1 << 20) // SLOT_SIZE))
        self.assertEqual(set(self.stacks()), {"main;repeat;filler"})


if __name__ == "__main__":
    unittest.main()
