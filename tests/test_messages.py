"""What `fluoro record` says of a recording, and when; and what a trace says of its own gaps."""

import os
import resource
import unittest

from server import ServerCase
from support import FLUORO

MS = 1_000_000


class Messages(ServerCase):
    def setUp(self):
        super().setUp()
        self.build("act.c")

    def test_empty_recording_moves_the_earlier_trace(self):
        self.record("./prog", "calls", 3)
        self.assertIn("trace.fluoro.old", self.record("true").stderr)
        self.assertEqual(self.calls("trace.fluoro.old")["leaf"], 3)
        self.assertIn("has no sleds", self.report()["warnings"][0])
        gate = self.attempt(FLUORO, "diff", "--fail-above", "10%", "trace.fluoro.old",
                            "trace.fluoro")
        self.assertNotEqual(gate.returncode, 0)

    def test_said_while_the_program_runs(self):
        for words, text in ((["cat"], "has no sleds"),
                            (["--only", "laef", "./prog", "wait"], "'laef' matches no function"),
                            (["--trigger", "laef>1s", "./prog", "wait"], "'laef' matches no")):
            recorder = self.start("timeout", 30, FLUORO, "record", *words)
            self.assertIn(text, recorder.stderr.readline())
            recorder.communicate()
            self.assertEqual(recorder.returncode, 0)

    def test_ring_counts_each_event_once(self):
        said = self.record("./prog", "calls", 100, flags=["--ring", "1M"]).stderr
        self.assertIn(f"fluoro: {self.report()['events']} events", said)

    def test_open_calls_end_where_the_disk_filled(self):
        for size in range(20_000, 200_000, 23_000):
            self.record("./prog", "calls", 3_000_000, "nap", 200, preexec_fn=lambda size=size:
                        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
            report = self.report()
            self.assertGreater(report["dropped_events"], 0)
            self.assertEqual(report["open_stacks"], [])
            for row in report["functions"]:
                self.assertLess(row["total_ns"], 200 * MS)

    def test_step_between_the_clocks(self):
        shift = ["unshare", "-T", "-f", "--monotonic", "100"]
        if os.geteuid() or self.attempt(*shift, "true").returncode:
            self.skipTest("no time namespaces")
        self.self_record("./prog", "doze", 200, "system", f"{' '.join(shift)} ./prog doze 200")
        self.assertIn(self.functions()["doze"]["min_ns"] // MS, range(199, 2000))


if __name__ == "__main__":
    unittest.main()
