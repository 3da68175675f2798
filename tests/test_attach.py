"""`fluoro record -p`"""

import contextlib
import json
import os
import random
import shutil
import signal
import time
import unittest
from pathlib import Path

from server import ServerCase
from support import CLANG, FLUORO, PREFIX, SLEDS, TESTS, wait_until

BUSY = {f"{root};handle{rest}" for root in ("work", "visit")
        for rest in ("", ";compute", ";compute;mix")} | {"work", "visit", "spawn_visitors"}
WAITING = {"main", "main;serve", "wait_for_signal", "wait_in_epoll", "wait_in_poll",
           "wait_in_write"}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


class Attach(ServerCase):
    def trace_briefly(self, *flags, **options):
        return self.fluoro("record", "-p", self.server.pid, "--duration", "20ms", *flags, **options)

    def sled_heads(self):
        """What decides whether each sled is on."""
        sleds = json.loads(self.fluoro("sleds", "--format", "json", "prog").stdout)["sleds"]
        base = int(next(line for line in self.mappings() if "/prog" in line).split("-")[0], 16)
        with open(f"/proc/{self.server.pid}/mem", "rb") as memory:
            return [os.pread(memory.fileno(), 1, base + sled["address"]) for sled in sleds]

    def test_200_cycles_on_a_busy_server(self):
        self.serve(self.build("busy_server.c"))
        heads, traced = self.sled_heads(), 0
        for cycle in range(200):
            self.fluoro("record", "-p", self.server.pid, "--duration", "5ms")
            paths = self.stacks(weight="time")
            self.assertLessEqual(set(paths), BUSY | WAITING, cycle)
            traced += "work;handle;compute;mix" in paths
            if cycle == 10:
                code = [line for line in self.mappings() if "r-x" in line]
        self.assertGreater(traced, 100)
        self.wait_until_released()
        self.assertEqual([line for line in self.mappings() if "r-x" in line], code)
        self.assertEqual(self.sled_heads(), heads)
        self.assertEqual(self.finish_server(), "")

    def test_idle_server_and_calls_in_progress(self):
        self.serve(self.build("busy_server.c"), "idle")
        heads = self.sled_heads()
        recorder = self.attach()
        self.assertNotEqual(self.sled_heads(), heads)
        self.assertTrue(self.ask("slow 30"))
        self.stop(recorder)
        self.assertEqual(self.sled_heads(), heads)
        rows = self.functions()
        for name in ("main", "serve", "wait_in_epoll", "wait_in_write", "wait_for_signal"):
            self.assertEqual((rows[name]["calls"], rows[name]["in_progress"]), (0, 1), name)
        self.assertEqual(self.stacks()["main;serve;obey;handle;stall"], 1)
        self.assertGreater(rows["stall"]["min_ns"], 30e6)
        self.assertEqual(self.report()["warnings"], [])
        self.assertIn('mark "request" 30', self.fluoro("info").stdout)
        self.assertFalse(self.ask())
        self.finish_server()

    def test_stripped_binary_with_llvms_runtime(self):
        self.succeed(CLANG, "-O2", "-no-pie", "-s", *SLEDS, f"-I{PREFIX}/include",
                     TESTS / "programs/busy_server.c", PREFIX / "lib/libfluoro-events.a")
        self.serve("./a.out")
        (self.dir / "a.out").unlink()
        self.trace_briefly()
        self.assertEqual(max(path.count(";") for path in self.stacks()), 3)
        self.assertEqual(sum(row["in_progress"] > 0 and not row["calls"]
                             for row in self.report()["functions"]), 8)
        self.finish_server()

    def test_libraries_opened_during_and_between_recordings(self):
        self.serve(self.build("busy_server.c"), "idle")
        self.build("plugin.c", "-fPIC", "-shared", output="first.so")
        shutil.copy(self.dir / "first.so", self.dir / "second.so")
        recorder = self.attach()
        self.ask("open ./first.so")
        self.stop(recorder)
        self.assertIn("first.so", self.fluoro("info").stdout)
        self.ask("open ./second.so")
        self.trace_briefly()
        self.assertIn("second.so", self.fluoro("info").stdout)
        self.finish_server()

    def test_with_a_flight_recorder_and_filters(self):
        self.serve(self.build("busy_server.c"))
        recorder = self.attach("--ring", "64K", "--trigger", "obey>200ms", "--keep", "1",
                               "--skip", "mix", "--overhead", "5%")
        for ms in (210, 0, 400, 0):
            self.ask(f"slow {ms}")
        self.stop(recorder)
        (window,) = self.report()["windows"]
        self.assertGreater(window["duration_ns"], 400e6)
        self.assertIn("main;serve;obey;handle;stall", self.stacks())
        self.assertLessEqual(WAITING - {"main"}, set(self.stacks(weight="time")))
        self.assertNotIn("mix", self.calls())
        self.finish_server()

    def test_recorder_killed_at_any_moment(self):
        rng = random.Random(1)
        for arguments in ([], ["idle"]):
            self.serve(self.build("busy_server.c"), *arguments)
            status = Path(f"/proc/{self.server.pid}/status")
            heads = self.sled_heads()
            for cycle in range(40):
                recorder = self.start(FLUORO, "record", "-p", self.server.pid)
                deadline = time.monotonic() + 0.1
                while "TracerPid:\t0" in status.read_text() and time.monotonic() < deadline:
                    pass
                time.sleep(rng.random() * rng.choice([0, 0.001, 0.004]))
                recorder.kill()
                recorder.communicate()
                wait_until(lambda: "TracerPid:\t0" in status.read_text(), "its helper is done")
            self.trace_briefly()
            recorder = self.attach()
            recorder.kill()
            recorder.wait()
            self.assertFalse(self.ask())
            self.wait_until_released()
            self.assertEqual(self.sled_heads(), heads)
            self.assertEqual(self.finish_server(), "")

    def test_helper_killed_while_the_server_runs_its_call(self):
        rng = random.Random(2)
        self.serve(self.build("busy_server.c"))
        tasks = Path(f"/proc/{self.server.pid}/task")
        killed = 0
        for _ in range(40):
            recorder = self.start(FLUORO, "record", "-p", self.server.pid, "--duration", "1ms")
            children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
            statuses = [tasks / tid / "status" for tid in sorted(os.listdir(tasks), key=int)[:8]]
            while recorder.poll() is None:
                # The thread that is running the call has all but the faults blocked.
                if any("SigBlk:\tffffffffbffbfab7" in path.read_text() for path in statuses):
                    time.sleep(rng.random() * 0.0002)
                    for helper in children.read_text().split():
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(int(helper), signal.SIGKILL)
                    break
            killed += "died" in recorder.communicate()[1]
        self.trace_briefly()
        self.finish_server()
        if not killed:
            self.skipTest("the helper was never caught at work")

    def test_process_ends_or_is_stopped(self):
        pid = self.serve(self.build("busy_server.c"))
        os.kill(pid, signal.SIGSTOP)
        state = Path(f"/proc/{pid}/status")
        wait_until(lambda: "stopped" in state.read_text(), "the server has stopped")
        self.trace_briefly()
        wait_until(lambda: "T (stopped)" in state.read_text(), "the server is stopped again")
        self.server.kill()
        self.serve("./prog")
        recorder = self.attach()
        self.finish_server()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assertEqual(self.functions()["main"]["in_progress"], 1)
        self.assertNotEqual(self.report()["processes"][0]["ending"], "running")

    def refusal(self, pid, **options):
        (self.dir / "trace.fluoro").write_text("earlier")
        errors = self.fluoro("record", "-p", pid, "--duration", "1s", status=1, **options).stderr
        self.assertEqual((self.dir / "trace.fluoro").read_text(), "earlier")
        return errors

    def test_refusals(self):
        plain = self.start("cat")
        self.assertRegex(self.refusal(plain.pid), r"\(cat\) has no sleds.*fluoro cc")
        plain.communicate()
        self.assertIn(f"no process {plain.pid}", self.refusal(plain.pid))
        self.assertIn("statically linked",
                      self.refusal(self.serve(self.build("busy_server.c", "-static"), "idle")))
        self.finish_server()
        self.serve(self.build("busy_server.c"), "idle", env={"FLUORO_OUTPUT": "own.fluoro"})
        self.assertIn("in use by another tracer", self.refusal(self.server.pid))
        self.serve("./prog", "idle")
        recorder = self.attach("-o", "first.fluoro")
        self.assertIn(f"already being recorded, by process {recorder.pid}",
                      self.refusal(self.server.pid))
        self.stop(recorder)
        for flags in (["-p", "1x"], ["-p", self.server.pid, "true"]):
            self.fluoro("record", *flags, status=2)

    def test_confined_processes(self):
        confine = self.build("confine.c", output="confine")
        pid = self.serve(confine, "debugged", self.build("busy_server.c"), "idle")
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        self.assertIn(f"debugger or tracer, process {pid} (confine)", self.refusal(child))
        self.serve(confine, "filtered", "./prog", "idle")
        self.assertIn("--ignore-seccomp", self.refusal(self.server.pid))
        self.trace_briefly("--ignore-seccomp")
        self.finish_server()

    @unittest.skipIf(os.geteuid(), "only root can act as two users")
    def test_other_users(self):
        self.dir.chmod(0o777)
        shutil.copytree(PREFIX / "lib", self.dir / "lib")
        shutil.copytree(PREFIX / "bin", self.dir / "bin")
        pid = self.serve(self.build("busy_server.c"), "idle")
        refused = self.succeed("bin/fluoro", "record", "-p", pid, status=1, **NOBODY).stderr
        self.assertRegex(refused, "no permission.*run as root")
        self.serve("./prog", **NOBODY)
        self.trace_briefly()
        self.assertIn("work;handle;compute;mix", self.stacks())
        self.finish_server()


if __name__ == "__main__":
    unittest.main()
