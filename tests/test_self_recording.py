"""A program that records itself, as a server does: confined, reloading plugins, and read live."""

import os
import unittest
from pathlib import Path

from server import ServerCase


class SelfRecording(ServerCase):
    def check_steps(self, *steps):
        result = self.self_record("./prog", *steps)
        self.assertEqual(result.stderr, "", steps)
        self.assertEqual(self.report()["warnings"], [], steps)
        self.assertEqual(self.calls()["leaf"], 20000 * len(steps), steps)

    def test_descriptors_closed_or_used_up(self):
        self.build("confined.c")
        self.check_steps("descriptors")
        self.check_steps("close", "closefrom", "descriptors")

    @unittest.skipUnless(os.getuid() == 0, "needs root")
    def test_other_user_or_root(self):
        (self.dir / "empty").mkdir()
        self.build("confined.c")
        self.check_steps("close", "chroot", "closefrom", "setuid")
        self.build("confined.c", "-static", "-w")
        self.check_steps("chroot", "setuid")

    def test_names_of_a_reloaded_library_are_written_once(self):
        source = self.dir / "plugin.c"
        source.write_text("".join(f"void function_{i}(void) {{}}\n" for i in range(500)))
        self.build(source, "-O0", "-shared", "-fPIC", output="plugin.so")
        self.build("confined.c")
        self.check_steps("./plugin.so")
        self.assertEqual(self.calls()["function_0"], 200)
        self.assertEqual((self.dir / "trace.fluoro").read_bytes().count(b"function_499"), 1)

    def test_read_while_the_program_runs(self):
        self.build("act.c")
        steps = ["threads", 50, "calls", 2000, "nap", 1] * 1000
        program = self.start("./prog", "say", "ready", *steps, "wait",
                             env={"FLUORO_OUTPUT": "trace.fluoro"})
        program.stdout.readline()
        for _ in range(10):
            self.assertEqual(self.report()["warnings"],
                             ["the program is still recording: the latest events are missing"])

    def test_threads_leave_the_program_its_mappings(self):
        limit = int(Path("/proc/sys/vm/max_map_count").read_text())
        if limit > 65530:
            self.skipTest("it takes too many threads to come near vm.max_map_count")
        self.build("act.c")
        threads = limit // 10
        result = self.self_record("./prog", "sleepers", threads, "print", "/proc/self/maps")
        self.assertLess(result.stdout.count("\n"), 2 * threads + limit // 7)  # two for a stack
        self.assertIn("with so many threads", result.stderr)
        self.assertEqual(len(self.report()["open_stacks"]) // 10, threads // 10)


if __name__ == "__main__":
    unittest.main()
