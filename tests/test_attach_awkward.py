"""Attaching to processes with unusual threads, stacks and pasts."""

import shutil
import signal
import time
import unittest
from pathlib import Path

from server import AwkwardCase
from support import FLUORO, PREFIX, SLOWNESS, wait_until


class Awkward(AwkwardCase):
    def test_small_coroutine_stack(self):
        self.serve(self.build("awkward.c", "-Wl,-z,now"), "fibre")
        self.assertGreater(self.trace()["tick"], 0)
        self.finish()

    def test_kernel_worker_among_the_threads(self):
        if self.attempt(self.build("awkward.c"), "io_uring").returncode == 77:
            self.skipTest("io_uring is not allowed")
        self.serve("./prog", "io_uring")
        self.assertGreater(self.trace()["tick"], 0)
        self.finish()

    def test_main_thread_has_ended(self):
        self.serve(self.build("awkward.c"), "no_main")
        for _ in range(2):
            self.assertGreater(self.trace()["tick"], 0)
        self.finish()

    def test_threads_on_reused_stacks(self):
        self.serve(self.build("awkward.c"), "threads")
        recorder = self.attach()
        self.finish()
        self.assertEqual(recorder.wait(timeout=60), 0)
        calls = self.calls()
        self.assertEqual((calls["request"], calls["tick"]), (20, 1000))

    def test_thread_control_block_in_use(self):
        pid = self.serve(self.build("awkward.c"), "dirty")
        self.assertIn("thread control block", self.fluoro("record", "-p", pid, status=1).stderr)
        self.finish()

    def test_process_that_keeps_calling_exec(self):
        self.build("awkward.c")
        for pause_us in (0, 1000, 5000):
            process = self.start("./prog", "exec", pause_us)
            for _ in range(8):
                result = self.attempt(FLUORO, "record", "-p", process.pid, "--duration", "1ms")
                if result.returncode:
                    self.assertRegex(result.stderr, "called exec|starting|loading a library")
                self.assertIsNone(process.poll())
            process.kill()

    def test_process_that_is_ending(self):
        self.build("awkward.c")
        for step in range(12):
            recorder = self.start(FLUORO, "record", "-p", self.serve("./prog", "plain"))
            time.sleep(step / 1500)
            self.server.stdin.close()
            errors = recorder.communicate(timeout=60)[1]
            if recorder.returncode:
                self.assertIn("has ended", errors)
            self.assertEqual(self.server.wait(), 0)

    def test_another_build_with_packed_relocations(self):
        packed = PREFIX / "tests/libfluoro_packed.so"
        if not packed.exists():
            self.skipTest("the linker cannot pack relocations, or this is an installation")
        self.assertIn(".relr.dyn", self.succeed("readelf", "-S", packed).stdout)
        shutil.copytree(PREFIX / "bin", self.dir / "other/bin")
        (self.dir / "other/lib").mkdir()
        shutil.copy(packed, self.dir / "other/lib/libfluoro.so")
        self.serve(self.build("awkward.c"), "plain")
        for command in (FLUORO, "other/bin/fluoro", FLUORO):
            self.assertGreater(self.trace(command)["tick"], 0)
        self.finish()

    def test_a_sleep_keeps_its_deadline(self):
        self.serve(self.build("borrowed.c"), 2 * SLOWNESS)
        time.sleep(0.7 * SLOWNESS)
        if_restarted = time.monotonic() + 2 * SLOWNESS
        if self.attempt(FLUORO, "record", "-p", self.server.pid, "--duration", "1ms").returncode:
            self.skipTest("the sleep was over first")
        self.assertLess(float(self.server.stdout.readline()), if_restarted)
        self.finish()

    def test_vector_registers_survive(self):
        self.serve(self.build("borrowed.c"), "vectors")
        self.trace()
        self.server.send_signal(signal.SIGUSR1)
        self.finish()

    def test_a_signal_during_the_stop_still_interrupts(self):
        status = Path(f"/proc/{self.serve(self.build('borrowed.c'), 'pause')}/status")
        wait_until(lambda: "sleeping" in status.read_text(), "it reads")
        recorder = self.start(FLUORO, "record", "-p", self.server.pid, "--duration", "1ms")
        while "SigBlk:\t0" in status.read_text() and recorder.poll() is None:
            pass
        self.server.send_signal(signal.SIGUSR1)
        self.assertEqual(self.server.wait(timeout=60), 0)

    def test_nohup(self):
        pid = self.serve(self.build("awkward.c"), "plain")
        recorder = self.start("nohup", FLUORO, "record", "-p", pid)
        self.assertIn("attached", recorder.stderr.readline())
        recorder.send_signal(signal.SIGHUP)
        time.sleep(0.3)
        self.assertIsNone(recorder.poll())
        self.stop(recorder)
        recorder = self.attach()
        recorder.send_signal(signal.SIGHUP)
        self.assertEqual(recorder.wait(timeout=60), 0)


if __name__ == "__main__":
    unittest.main()
