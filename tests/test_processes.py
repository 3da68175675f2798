"""Several processes in one trace, and every way for one to end."""

import os
import pty
import re
import signal
import subprocess
import unittest

from support import FLUORO, Case, wait_until


class Processes(Case):
    def setUp(self):
        super().setUp()
        self.build("act.c")

    def endings(self):
        return sorted((one["ending"], one["code"]) for one in self.report()["processes"])

    def test_script_starts_fifty_programs(self):
        self.record("sh", "-c", "for i in $(seq 50); do ./prog calls 100 & done; wait")
        self.assertEqual(self.stacks(), {"main": 50, "main;calls": 50, "main;calls;leaf": 5000})
        self.assertEqual(self.endings(), [("exit", 0)] * 50)

    def test_children_join_a_program_that_records_itself(self):
        self.self_record("./prog", "system", "for i in $(seq 50); do ./prog calls 9 & done; wait")
        self.assertEqual(self.stacks(), {"main": 51, "main;calls": 50, "main;calls;leaf": 450})

    def test_second_run_replaces_the_first_unless_named_by_pid(self):
        for _ in range(2):
            self.self_record("./prog", "calls", 5)
            pid = self.succeed("./prog", "pid", env={"FLUORO_OUTPUT": "run-%p"}).stdout.strip()
            self.assertEqual(self.calls(f"run-{pid}"), {"main": 1})
        self.assertEqual(self.calls()["leaf"], 5)

    def test_exec(self):
        for record in (self.record, self.self_record):
            record("./prog", "calls", 1, "exec", "./prog", "calls", 2, "exit", 4, status=4)
            self.assertEqual(self.stacks(), {"main": 2, "main;calls": 2, "main;calls;leaf": 3})
            self.assertEqual(self.endings(), [("exec", 0), ("exit", 4)])

    def test_exec_of_an_untraced_program_ends_the_calls(self):
        self.record("./prog", "exec", "sleep", "1")
        self.assertEqual(self.endings(), [("exec", 0)])
        self.assertLess(self.functions()["main"]["total_ns"], 10**9)

    def test_daemon_is_recorded_to_its_end(self):
        result = self.record("./prog", "daemon", "nap", 700, "calls", 7,
                             "raise", signal.SIGABRT.value)
        self.assertIn("still recording", result.stderr)
        self.assertEqual(self.stacks()["main;calls;leaf"], 7)
        self.assertEqual(self.calls()["main"], 1)
        self.assertIn(("signal", signal.SIGABRT), self.endings())

    def test_child_that_its_parent_waits_for(self):
        for flags in ([], ["--ring", "64K"]):
            result = self.record("./prog", "child", "wait", 11, "child", "waitid", 6,
                                 "child", "waitpid", 9, "child", "waitpid", 0, flags=flags)
            self.assertEqual(result.stdout.split(), ["6", "9", "7"])
            self.assertEqual(self.endings(), [("exit", 0), ("exit", 7), ("signal", 6),
                                              ("signal", 9), ("signal", 11)])
        self.assertIn("was killed by SIGSEGV", self.fluoro("report").stdout)

    @unittest.skipIf([int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 15],
                     "the kernel tells only a parent how a process ended")
    def test_child_that_the_c_library_waits_for(self):
        self.record("./prog", "system", "exec ./prog raise 11")
        self.assertEqual(self.endings(), [("exit", 0), ("signal", 11)])

    def test_fatal_signals_keep_every_event_and_the_stacks(self):
        for fatal in (signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM, signal.SIGPIPE):
            command = ["./prog", "sleepers", 2, "calls", 10000, "raise", fatal.value]
            for record, status in ((self.self_record, -fatal), (self.record, 128 + fatal)):
                record(*command, status=status)
                self.assertEqual(self.calls()["leaf"], 10000)
                stacks = [[frame["name"] for frame in stack["frames"]]
                          for stack in self.report()["open_stacks"]]
                self.assertEqual(sorted(stacks), [["die", "main"], ["sleeper"], ["sleeper"]])
            self.assertRegex(self.fluoro("report").stdout,
                             rf"(?s)killed by {fatal.name}.*was in:\n +die +act.c:\d+\n +main")

    def start(self, *words, **options):
        process = subprocess.Popen([FLUORO, "record", "--", "./prog", *map(str, words)],
                                   cwd=self.dir, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def test_kill_reaches_the_program(self):
        for sent in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            recorder = self.start("calls", 10, "say", "ready", "wait",
                                  preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL))
            recorder.send_signal(sent)
            self.assertEqual(recorder.wait(30), 128 + sent)
            recorder.communicate()
            self.assertEqual((self.calls()["leaf"], self.report()["warnings"]), (10, []))

    def test_ctrl_c_reaches_the_program_once(self):
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.dir)
            os.execv(FLUORO, [FLUORO, "record", "--", "./prog", "catch", "2", "say", "ready",
                              "nap", "20000", "nap", "200", "signals"])
        self.addCleanup(os.close, terminal)
        self.assertIn(b"ready", os.read(terminal, 100))
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)
        self.assertEqual((self.calls()["on_signal"], self.report()["warnings"]), (1, []))

    def test_signal_stops_the_wait_for_a_daemon_and_spares_it(self):
        recorder = self.start("daemon", "calls", 3, "say", "ready", "wait", "calls", 100000,
                              "say", "alive")
        self.assertIn("still recording", recorder.stderr.readline())
        recorder.terminate()
        self.assertEqual(recorder.wait(30), 0)
        self.assertEqual(recorder.communicate("\n")[0], "alive\n")
        self.assertEqual(self.calls()["leaf"], 3)
        self.assertIn(("running", 0), self.endings())

    def test_trace_can_be_read_while_it_is_recorded(self):
        recorder = self.start("calls", 10, "say", "ready", "wait")
        wait_until(lambda: self.calls().get("leaf") == 10, "the events are in the file")
        self.assertIn("still running", self.report()["warnings"][0])
        self.assertIn("another recording", self.record("./prog", status=1).stderr)
        recorder.communicate("\n")

    def test_short_threads_reuse_their_buffers(self):
        """Twenty thousand threads, and room for only 32 at a time."""
        self.record("./prog", "threads", 20000, flags=["--buffer-size", "2M"])
        self.assertEqual((self.calls()["leaf"], self.report()["warnings"]), (200000, []))
        self.self_record("./prog", "threads", 5000)
        self.assertEqual(self.calls()["leaf"], 50000)
        self.assertLess((self.dir / "trace.fluoro").stat().st_size, 5000 * 400)

    def test_more_busy_threads_than_the_recorder_can_follow(self):
        self.record("./prog", "crowd", 16, flags=["--buffer-size", "4M"])
        self.assertEqual((self.calls()["leaf"], self.report()["warnings"]), (16000000, []))


if __name__ == "__main__":
    unittest.main()
