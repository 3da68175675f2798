"""When Fluoro itself is in trouble, the program is not."""

import os
import resource
import signal
import subprocess
import unittest

from support import FLUORO, Case, wait_until

CALLS = 3000000
EVENTS = 2 * CALLS + 4
WORK = ["./prog", "calls", CALLS, "say", "done"]


class Faults(Case):
    def setUp(self):
        super().setUp()
        self.build("act.c")

    def assert_drops_counted(self, result, cause):
        report = self.report()
        self.assertEqual(result.stdout, "done\n")
        self.assertIn(cause, result.stderr)
        self.assertIn(cause, " ".join(report["warnings"]))
        self.assertGreater(report["dropped_events"], 0)
        self.assertGreater(self.calls()["leaf"], 0)
        # The runtime's few notes are counted too when they are dropped.
        self.assertAlmostEqual(report["events"] + report["dropped_events"], EVENTS, delta=4)

    def test_file_size_limit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (150000, 150000))

        for record in (self.record, self.self_record):
            self.assert_drops_counted(record(*WORK, preexec_fn=limit), "File too large")

    def in_small_file_system(self, place, size, command):
        if self.attempt("unshare", "-Urm", "mount", "-t", "tmpfs", "none", place).returncode:
            self.skipTest("this machine does not let a test mount a file system of its own")
        return self.succeed("unshare", "-Urm", "sh", "-ec",
                            f"mount -t tmpfs -o size={size} none {place}; {command}")

    def test_full_disk(self):
        (self.dir / "small").mkdir()
        work = " ".join(map(str, WORK))
        for recorder in (f"{FLUORO} record -o small/t --", "FLUORO_OUTPUT=small/t"):
            result = self.in_small_file_system("small", "160k",
                                               f"{recorder} {work}; cp small/t trace.fluoro")
            self.assert_drops_counted(result, "No space left")

    def test_full_dev_shm_does_not_matter(self):
        self.in_small_file_system("/dev/shm", "4k", f"{FLUORO} record -- ./prog calls {CALLS}")
        self.assertEqual(self.calls()["leaf"], CALLS)

    def test_small_address_space(self):
        limits = (1 << 27, 1 << 27)
        self.record(*WORK, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limits))
        self.assertEqual(self.calls()["leaf"], CALLS)

    def test_more_threads_than_buffers(self):
        result = self.record("./prog", "sleepers", 40, "say", "done", flags=["--buffer-size", "2M"])
        self.assertEqual(result.stdout, "done\n")
        self.assertIn("dropped because the buffers were full", self.report()["warnings"][0])

    def test_output_that_cannot_be_opened(self):
        result = self.succeed(*WORK, env={"FLUORO_OUTPUT": "absent/t"})
        self.assertEqual(result.stdout, "done\n")
        self.assertIn("absent/t: No such file", result.stderr)

    def test_output_deleted_while_recording(self):
        result = self.self_record("./prog", "system", "rm trace.fluoro", *WORK[1:])
        self.assertEqual((result.stdout, result.stderr), ("done\n", ""))

    def test_refused_mprotect(self):
        for recorder in ([FLUORO, "record", "--"], ["env", "FLUORO_OUTPUT=trace.fluoro"]):
            result = self.succeed("./prog", "harden", "exec", *recorder, *WORK)
            self.assertEqual(result.stdout, "done\n")
            self.assertIn("cannot be made writable: Permission denied", result.stderr)
            self.assertIn("cannot be made writable", self.report()["warnings"][0])

    def start(self, *words):
        recorder = subprocess.Popen(
            [FLUORO, "record", "--buffer-size", "4M", "--", "./prog", *map(str, words)],
            cwd=self.dir, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE)
        self.addCleanup(recorder.kill)
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        return recorder

    def test_recorder_killed(self):
        recorder = self.start("calls", 10, "say", "ready", "wait", *WORK[1:])
        wait_until(lambda: self.calls().get("leaf") == 10, "the first events are in the file")
        recorder.kill()
        recorder.wait()
        output, errors = recorder.communicate("\n", timeout=60)
        self.assertEqual(output, "done\n")
        self.assertIn("the recorder has died", errors)
        self.assertEqual(self.calls()["leaf"], 10)
        self.assertIn("the recorder was killed", self.report()["warnings"][0])

    def test_recorder_stopped(self):
        recorder = self.start("say", "ready", "wait", *WORK[1:], "wait", "nap", 100, "descend", 3)
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        self.assertEqual(recorder.stdout.readline(), "done\n")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: self.report()["dropped_events"], "the recorder is back")
        self.assertIn("dropped", recorder.communicate("\n", timeout=60)[1])
        report = self.report()
        self.assertEqual(report["events"] + report["dropped_events"], EVENTS + 10)
        self.assertEqual(self.calls()["descend"], 3)


if __name__ == "__main__":
    unittest.main()
