"""The buffers fit in a program's limits, and are there for all its threads and children."""

import os
import re
import resource
import signal
import subprocess
import unittest
from pathlib import Path

from support import FLUORO, PREFIX, Case

MB = 1024  # /proc counts in kB
MANY = 3000000


def limit_locked_memory():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20, 8 << 20))


class Buffers(Case):
    def setUp(self):
        super().setUp()
        self.build("limits.c", f"-I{PREFIX}/include")

    def run_whole(self, calls, *words, flags=(), **options):
        """Records the program, checks that no call was lost, and gives the numbers it printed."""
        result = self.record("./prog", *words, flags=flags, **options)
        self.assertEqual(self.calls()["leaf"], calls)
        self.assertNotIn("dropp", result.stderr)
        return [int(line) for line in result.stdout.split()]

    def need_locked_memory(self):
        if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 << 20:
            self.skipTest("this machine does not let a test lock 8 MB")

    def test_little_is_mapped_at_first(self):
        untraced = int(self.succeed("./prog", "status", "VmSize").stdout)
        for flags in ([], ["--only", "leaf"]):
            [traced] = self.run_whole(10, "calls", 10, "status", "VmSize", flags=flags)
            self.assertLess(traced - untraced, 4 * MB)

    def test_locking_memory(self):
        self.need_locked_memory()
        for lock in ("lock", "raw-lock"):
            for user in (["user"], []):
                [locked] = self.run_whole(MANY, *user, lock, "calls", MANY, "allocate", 2, "status",
                                          "VmLck", preexec_fn=limit_locked_memory)
                self.assertLess(locked, 8 * MB)

    def test_locking_memory_that_fits_only_without_the_runtime(self):
        self.need_locked_memory()
        words = ["user", "allocate", 4, "lock", "calls", 10, "status", "VmLck"]
        untraced = int(self.succeed("./prog", *words, preexec_fn=limit_locked_memory).stdout)
        [traced] = self.run_whole(10, *words, preexec_fn=limit_locked_memory)
        self.assertGreater(untraced, 6 * MB)
        self.assertAlmostEqual(traced, untraced, delta=MB)
        self.record("./prog", "user", "allocate", 7, "lock", preexec_fn=limit_locked_memory,
                    status=1)

    def test_locking_memory_after_much_tracing(self):
        self.need_locked_memory()
        self.run_whole(2 * MANY, "user", "calls", MANY, "lock", "calls", MANY,
                       preexec_fn=limit_locked_memory)

    def test_attaching_to_locked_memory(self):
        self.need_locked_memory()
        program = subprocess.Popen(["./prog", "lock", "say", "ready", "wait", "calls", "100000"],
                                   cwd=self.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   preexec_fn=limit_locked_memory)
        self.addCleanup(program.kill)
        program.stdout.readline()
        recorder = subprocess.Popen([FLUORO, "record", "-p", str(program.pid)], cwd=self.dir,
                                    stderr=subprocess.PIPE, text=True)
        self.addCleanup(recorder.send_signal, signal.SIGKILL)
        self.assertIn("attached", recorder.stderr.readline())
        status = Path(f"/proc/{program.pid}/status").read_text()
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]), 16 * MB)
        program.communicate(b"\n", timeout=60)
        recorder.communicate(timeout=60)
        self.assertEqual(self.calls()["leaf"], 100000)

    def test_address_space_that_only_the_program_limits(self):
        self.record("sh", "-c", f"ulimit -v {32 * MB}; exec ./prog calls {MANY} allocate 20")
        self.assertEqual(self.calls()["leaf"], MANY)

    def test_more_is_mapped_inside_a_sandbox(self):
        self.run_whole(MANY + 500, "sandbox", "threads", 500, "calls", MANY)

    def test_program_that_can_map_no_more(self):
        self.run_whole(MANY, "refuse-mremap", "calls", MANY)
        result = self.record("./prog", "refuse-mremap", "threads", 40)
        self.assertIn("cannot map more buffers: Operation not permitted", result.stderr)

    def test_thousands_of_threads(self):
        self.run_whole(3000, "threads", 3000)

    def test_blocks_of_dead_children_are_used_again(self):
        self.run_whole(2300, "children", 2000, "zombies", 300, flags=["--buffer-size", "2M"])

    def test_static_program_with_another_runtime_records_itself(self):
        self.build("limits.c", f"-I{PREFIX}/include", "-static")
        self.assertNotIn("records itself", self.record("./prog", "calls", 5).stderr)
        program = self.dir / "prog"
        program.write_bytes(re.sub(rb"arena \d\0", b"0.1.0\0\0\0", program.read_bytes()))
        result = self.record("./prog", "calls", 7, flags=["--max-depth", "1"])
        self.assertIn("records itself", result.stderr)
        self.assertIn("ignoring --max-depth", result.stderr)
        self.assertEqual(self.calls()["leaf"], 7)
        self.record("env", "./prog")
        self.assertIn("not tracing ./prog: it is linked with another", self.report()["warnings"][0])


class StoppedRecorder(Case):
    """The recorder is stopped, as if it were reading a large program's symbols."""

    def start(self, flags, *words):
        self.build("limits.c", f"-I{PREFIX}/include")
        self.recorder = subprocess.Popen(
            [FLUORO, "record", *flags, "--", "./prog", "say", "ready", "wait", *map(str, words)],
            cwd=self.dir, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE)
        self.addCleanup(self.recorder.kill)
        self.recorder.stdout.readline()
        self.recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.recorder.pid, os.WSTOPPED)
        print(file=self.recorder.stdin, flush=True)

    def finish(self):
        self.recorder.send_signal(signal.SIGCONT)
        return self.recorder.communicate("\n", timeout=60)

    def assert_no_wait(self):
        """A thread that waits does so for 2,000 ms."""
        before, after = (int(self.recorder.stdout.readline()) for _ in range(2))
        self.assertLess(after - before, 1900)

    def test_live_program_drops_and_counts(self):
        for mode in (["--ring", "1M"], ["--overhead", "5%"]):
            self.start([*mode, "--buffer-size", "2M"], "time", "calls", 200000, "time")
            self.assert_no_wait()
            self.assertRegex(self.finish()[1], r"[\d,]+ events were dropped")

    def test_pausing_does_not_wait(self):
        self.start(["--ring", "1M"], "time", "pauses", 100, "time")
        self.assert_no_wait()
        self.assertNotIn("held up", self.finish()[1])
        self.assertEqual(self.calls()["leaf"], 100)

    def test_pauses_that_find_no_room_are_reported(self):
        self.start(["--ring", "1M"], "time", "pauses", 600, "time")
        self.assert_no_wait()
        self.assertIn("fluoro_stop are not in the trace", self.finish()[1])
        self.assertIn("fluoro_stop are not in the trace", self.fluoro("report").stderr)

    def packing_threads(self, calls):
        """How many threads the recorder started for a backlog of 8 threads with so many calls."""
        self.start([], "calls-each", calls, "threads", 8, "say", "made", "wait")
        self.recorder.stdout.readline()
        self.recorder.send_signal(signal.SIGCONT)
        self.fluoro("snapshot", self.recorder.pid)
        names = self.succeed("sh", "-c", f"cat /proc/{self.recorder.pid}/task/*/comm; :").stdout
        self.finish()
        self.assertEqual(self.stacks(), {"leaf": 8 * calls})
        return names.count("fluoro-pack")

    def test_a_backlog_is_packed_on_several_threads(self):
        self.assertEqual(self.packing_threads(5000), 0)
        self.assertEqual(self.packing_threads(100000), min(len(os.sched_getaffinity(0)), 8) - 1)

    def test_requests_of_killed_processes_are_reclaimed(self):
        self.start([], "killed-askers", 20, "say", "killed", "wait", "ask")
        self.recorder.stdout.readline()
        self.assertEqual(self.finish()[0], "1\n")


if __name__ == "__main__":
    unittest.main()
