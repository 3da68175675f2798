"""Plants one stall in a request (programs/waits.c), and checks what Fluoro says the thread did."""

import csv
import json
import os
import shutil
import signal
import sys
import tempfile
import time
import unittest
from pathlib import Path

from server import ServerCase
from support import (CLANG, FLUORO, LINK_RUNTIME, PREFIX, SLOWNESS, TESTS, SecondTry, run,
                     wait_until)

sys.path.append(str(TESTS / "tools"))
from timelines import read_perfetto  # noqa: E402

MS = 1_000_000
STALL_MS = 150 * min(SLOWNESS, 4)  # under a second, so that it is printed in ms
STALL = STALL_MS * MS
STATES = ("cpu_ns", "blocked_ns", "preempted_ns")
NOBODY = 65534


def setUpModule():
    global PROGRAM, WITHOUT_PERF, HAS_PERF
    folder = tempfile.TemporaryDirectory(prefix="fluoro-test-")
    unittest.addModuleCleanup(folder.cleanup)
    os.chmod(folder.name, 0o755)
    PROGRAM, WITHOUT_PERF = Path(folder.name, "waits"), Path(folder.name, "without_perf")
    run([FLUORO, "cc", "-O2", "-g", "-pthread", TESTS / "programs/waits.c", "-o", PROGRAM],
        env={"FLUORO_CC": CLANG}, check=True)
    run([CLANG, TESTS / "programs/without_perf.c", "-o", WITHOUT_PERF], check=True)
    HAS_PERF = "perf events" not in run([FLUORO, "record", "--", PROGRAM, "sleep", 1],
                                        cwd=folder.name).stderr


class WaitCase(SecondTry, ServerCase):
    exact = True

    def setUp(self):
        super().setUp()
        if self.exact and not HAS_PERF:
            self.skipTest("perf events are refused here")
        self.recorder = [*([] if self.exact else [WITHOUT_PERF]), FLUORO, "record"]

    def slowest(self, *arguments):
        answer = self.fluoro("slow", "request", "-f", "json", *arguments).stdout
        return json.loads(answer)["calls"][0]

    def planted(self, kind, *flags, rounds=1, before=(), **options):
        self.said = self.succeed(*self.recorder, *flags, "--", *before, PROGRAM, kind, STALL_MS,
                                 rounds, **options).stderr
        return self.slowest()

    def text(self):
        return self.fluoro("slow", "request", "-n", 1).stdout

    def assert_blocked(self, call, function, syscall):
        """Returns the wait."""
        self.assertEqual((call["cause"]["kind"], call["cause"]["name"]), ("blocked", function))
        wait = call["waits"][0]
        self.assertEqual((wait["function"], wait["syscall"]), (function, syscall))
        self.assertGreater(wait["ns"], STALL / 2)
        if self.exact:
            self.assertEqual(sum(call[state] for state in STATES), call["duration_ns"])
            self.assertLess(call["cpu_ns"], STALL / 4)
        return wait

    def assert_held_by_compactor(self, call):
        holder = self.assert_blocked(call, "take_lock", "futex")["holder"]
        self.assertEqual(holder["stack"], ["compact", "nap"])
        self.assertNotEqual(holder["thread"], call["thread"])
        return holder

    def shares(self, row):
        return {sample["name"]: sample["share"] for sample in row["samples"]}


class Causes(WaitCase):
    def test_sleep(self):
        wait = self.assert_blocked(self.planted("sleep"), "nap", "clock_nanosleep")
        self.assertEqual((wait["holder"], wait["finished"]), (None, []))
        self.assertRegex(self.text(), r"Cause: +blocked for \d+ ms in clock_nanosleep, in nap\n")

    def test_pipe_and_socket(self):
        for kind, name in ("pipe", r"^pipe:\[\d+\]$"), ("socket", r"^UNIX\S* socket:\[\d+\]$"):
            self.assertRegex(self.assert_blocked(self.planted(kind), "receive", "read")["file"],
                             name)

    def test_fsync(self):
        call = self.planted("fsync")
        if (call["blocked_ns"] or 0) < 15 * MS:
            self.skipTest("this file system does not wait for a disk")
        self.assertIn(("flush_file", "fsync", str(self.dir.resolve() / "journal")),
                      [(wait["function"], wait["syscall"], wait["file"]) for wait in call["waits"]])

    def test_mutex(self):
        holder = self.assert_held_by_compactor(self.planted("mutex"))
        self.assertEqual(holder["syscall"], "clock_nanosleep")
        self.assertRegex(self.text(), r"on a mutex, in take_lock\n +Thread %d \(compactor\) held "
                         r"it, in compact > nap\n" % holder["thread"])
        for flags in (["--function", "request"], ["--min-duration", "5ms"], ["--compensate"]):
            call = self.slowest(*flags)
            self.assertEqual(call["waits"][0]["holder"]["stack"], holder["stack"], flags)

    def test_other_holders(self):
        for kind, function, helper in (("rwlock", "read_table", "write_table"),
                                       ("join", "await_helper", "linger")):
            wait = self.assert_blocked(self.planted(kind), function, "futex")
            self.assertEqual((wait["kind"], wait["holder"]["stack"]), (kind, [helper, "nap"]))

    def test_condition_variable(self):
        wait = self.assert_blocked(self.planted("condition"), "await_filling", "futex")
        self.assertEqual((wait["kind"], wait["holder"]), ("futex", None))
        self.assertIn(wait["finished"][0]["name"], ("fill", "nap"))

    def test_crowded_core(self):
        call = self.planted("crowd")
        self.assertEqual(call["cause"]["kind"], "preempted")
        if self.exact:
            self.assertAlmostEqual(call["cpu_ns"], STALL / 4, delta=STALL / 10)
            self.assertEqual(call["blocked_ns"], 0)
        self.assertIn("it could run, but had no CPU", self.text())

    def test_plain_work(self):
        call = self.planted("work")
        # A page fault can block any code, if the system has taken its page.
        self.assertEqual([wait for wait in call["waits"] if wait["syscall"]], [])
        if call["preempted_ns"] is not None and call["preempted_ns"] < STALL:
            self.assertEqual(call["cause"]["kind"], "code")
            self.assertAlmostEqual(call["cpu_ns"], STALL, delta=STALL / 4)

    def test_ring(self):
        for flags in (["--trigger", "request>50ms"], ["--trigger", "request>50ms", "--keep", 1],
                      ["--ring", "4K"]):
            with self.subTest(flags):
                self.assert_held_by_compactor(self.planted("mutex", *flags, rounds=3))

    def test_budget(self):
        self.assert_held_by_compactor(self.planted("mutex", "--overhead", "2%"))

    def test_forked_child_after_exec(self):
        self.assert_held_by_compactor(self.planted(
            "mutex", before=["sh", "-c", '"$@"; true', "sh"], env={"WAITS_IN_CHILD": "1"}))

    def test_container(self):
        unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
        if self.attempt(*unshare, "true").returncode:
            self.skipTest("namespaces cannot be made here")
        holder = self.assert_held_by_compactor(self.planted("mutex", before=unshare))
        self.assertEqual(holder["thread"], 2)

    def test_attached(self):
        server = self.start(PROGRAM, "mutex", STALL_MS, 0)
        wait_until(lambda: len(os.listdir(f"/proc/{server.pid}/task")) > 1, "it has started")
        self.succeed(*self.recorder, "-p", server.pid, "--duration", f"{4 * STALL_MS}ms")
        self.assert_held_by_compactor(self.slowest())

    def test_thousands_of_threads(self):
        self.assert_held_by_compactor(
            self.planted("mutex", rounds=2, env={"WAITS_IDLE_THREADS": "2000"}))
        if self.exact:
            idle = self.functions()["idle"]
            self.assertEqual(idle["calls"], 2000)
            self.assertLess(idle["cpu_ns"], idle["blocked_ns"] / 100)


class CausesWithoutPerfEvents(Causes):
    exact = False

    def test_it_says_once_what_is_missing(self):
        self.assertEqual(self.planted("mixed")["samples"], [])
        self.assertEqual(self.said.count("perf_event_paranoid"), 1, self.said)
        for text in (self.text(), self.fluoro("report").stdout):
            self.assertEqual(text.count("waits under 10 ms may count as running"), 1)


class Samples(WaitCase):
    def test_inlined_and_untraced_code(self):
        call = self.planted("mixed")
        for row in (call, self.functions()["mixed_work"]):
            self.assertAlmostEqual(row["sample_count"], STALL_MS, delta=STALL_MS / 3)
            for name in ("stir", "untraced_stir"):
                self.assertAlmostEqual(self.shares(row)[name], 0.5, delta=0.25)
        for text in (self.text(), self.fluoro("report").stdout):
            self.assertRegex(text, r"\d+% +\d+  stir, inlined in mixed_work\n")

    def test_the_runtime_is_the_tracers(self):
        self.assertGreater(self.shares(self.planted("calls"))["[tracer]"], 0.5)

    def test_the_attached_runtime_too(self):
        server = self.start(PROGRAM, "calls", 30, 0)
        time.sleep(0.1)
        self.fluoro("record", "-p", server.pid, "--duration", "300ms")
        self.assertGreater(self.shares(self.functions()["tick"])["[tracer]"], 0.4)

    def test_none_on_request(self):
        call = self.planted("mixed", "--sample-rate", 0)
        self.assertEqual(call["samples"], [])
        self.assertGreater(call["cpu_ns"], STALL / 2)
        self.fluoro("record", "--sample-rate", 1_000_000, "--", PROGRAM, status=2)

    def test_an_ordinary_user_sees_waits_and_the_kernels_share(self):
        options = {}
        if not os.geteuid():
            for part in ("bin", "lib"):
                shutil.copytree(PREFIX / part, self.dir / part)
            os.chown(self.dir, NOBODY, NOBODY)
            self.recorder = [self.dir / "bin/fluoro", "record"]
            options = {"user": NOBODY, "group": NOBODY}
        self.assert_held_by_compactor(self.planted("mutex", **options))
        samples = self.planted("kernel", **options)["samples"]
        if "perf events" in self.said:
            self.skipTest("perf events are refused to ordinary users here")
        self.assertGreater(sum(each["share"] for each in samples if each["in_kernel"]), 0.8)


class Readers(WaitCase):
    def test_states_add_up_whatever_is_selected(self):
        self.planted("pipe", rounds=2)
        for flags in ([], ["--per-thread"], ["--min-duration", "1ms"], ["--compensate"],
                      ["--from", "80ms", "--to", "200ms"], ["--function", "receive"]):
            rows = self.report(*flags)["functions"]
            for row in rows:
                self.assertEqual(sum(row[state] for state in STATES), row["self_ns"], flags)
            receive = next(row for row in rows if row["name"] == "receive")
            self.assertGreater(receive["blocked_ns"], receive["self_ns"] / 2, flags)

    def test_sorting_and_weights(self):
        self.record("sh", "-c", f"{PROGRAM} sleep 200; {PROGRAM} mixed 50")
        for key, first in ("cpu", "mixed_work"), ("blocked", "nap"):
            text = self.fluoro("report", "-f", "csv", "--sort", key).stdout
            rows = list(csv.DictReader(text.splitlines()))
            self.assertEqual(rows[0]["name"], first)
            self.assertEqual(self.stacks(weight=key)[f"request;{first}"], int(rows[0][f"{key}_ns"]))
            self.assertTrue(self.fluoro("tree", "-w", key).stdout.split("\n")[2].endswith(first))
        parts = [self.stacks(weight=weight) for weight in ("cpu", "wait")]
        self.assertEqual({path: sum(part.get(path, 0) for part in parts)
                          for path in {*parts[0], *parts[1]}}, self.stacks(weight="time"))

    def test_split_by_an_argument(self):
        self.record(PROGRAM, "sleep", STALL_MS, flags=["--args", "request@stall", "--skip", "nap"])
        waiting, quick = self.report("--by", "stall", "--sort", "blocked")["functions"]
        self.assertEqual((waiting["calls"], quick["blocked_ns"]), (1, 0))
        self.assertGreater(waiting["blocked_ns"], STALL / 2)

    def test_perfetto_has_each_threads_states(self):
        call = self.planted("mutex")
        self.fluoro("export", "-f", "perfetto", "-o", "out")
        tracks = {track.name: track for track in read_perfetto(self.dir / "out", of_states=True)}
        self.assertEqual(len(tracks), 2)
        wait = call["waits"][0]
        self.assertIn((("blocked on a mutex",), wait["start_ns"],
                       wait["start_ns"] + wait["longest_ns"]),
                      [each[:3] for each in tracks[f"state of waits {call['thread']}"].slices])

    def test_a_trace_without_states_reads_as_before(self):
        program = self.build("waits.c", "-pthread", *LINK_RUNTIME)
        self.self_record(program, "sleep")
        call = self.slowest()
        self.assertEqual((call["cause"]["kind"], call["cause"]["name"]), ("code", "nap"))
        self.assertEqual([call[state] for state in STATES], [None] * 3)
        self.assertEqual((call["waits"], call["samples"]), ([], []))
        self.assertIsNone(self.functions()["nap"]["cpu_ns"])
        self.assertNotIn("Blocked", self.fluoro("report").stdout)
        self.assertIn("does not say when", self.fluoro("tree", "-w", "cpu", status=1).stderr)


class Limits(WaitCase):
    def test_lost_switches_make_a_stretch_unknown(self):
        (self.dir / "hold").touch()
        recorder = self.start(FLUORO, "record", "--", PROGRAM, "chatter")
        wait_until((self.dir / "chatting").exists, "the stall has begun")
        recorder.send_signal(signal.SIGSTOP)
        (self.dir / "hold").unlink()
        wait_until((self.dir / "chatted").exists, "the stall is over")
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(60), 0)
        call = self.slowest()
        self.assertEqual([call[state] for state in STATES], [None] * 3)
        self.assertGreater(call["unknown_ns"], 0)
        self.assertIsNotNone(self.functions("--to", f"{call['start_ns']}ns")["compute"]["cpu_ns"])

    def test_a_ring_bounds_the_states_too(self):
        sizes = []
        for flags in ([], ["--ring", "4K"]):
            self.planted("chatter", *flags, rounds=12)
            sizes.append((self.dir / "trace.fluoro").stat().st_size)
        self.assertLess(sizes[1], sizes[0] / 2)

    def test_a_paused_process_leaves_no_states(self):
        self.record(PROGRAM, "chatter", 1, 4, flags=["--paused"])
        self.assertLess((self.dir / "trace.fluoro").stat().st_size, 20_000)

    def test_a_budget_gives_up_perf_events_that_cost_too_much(self):
        self.planted("chatter", "--overhead", "1%", rounds=5)
        self.assertIn("switches too often", self.said)


if __name__ == "__main__":
    unittest.main()
