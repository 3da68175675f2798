"""The buffers fit in a program's limits, and are there for all its threads and children."""

import resource
import signal
import subprocess
import unittest
from pathlib import Path

from support import FLUORO, Case

MB = 1024  # /proc counts in kB
MANY = 3000000


def limit_locked_memory():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20, 8 << 20))


class Buffers(Case):
    def setUp(self):
        super().setUp()
        self.build("limits.c")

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
            self.assertLess(traced - untraced, 3 * MB)

    def test_locking_memory(self):
        self.need_locked_memory()
        for lock in ("lock", "raw-lock"):
            for user in (["user"], []):
                [locked] = self.run_whole(MANY, *user, lock, "calls", MANY, "allocate", 2, "status",
                                          "VmLck", preexec_fn=limit_locked_memory)
                self.assertLess(locked, 8 * MB)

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
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]), 8 * MB)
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


if __name__ == "__main__":
    unittest.main()
