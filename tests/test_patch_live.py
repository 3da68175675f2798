"""--patch on a process whose threads are running."""

import os
import unittest

from patching import PatchCase
from support import ON_X86, PREFIX, wait_until


class Live(PatchCase):
    def serve_busily(self, *flags):
        return self.serve(self.compile("busy_server.c", f"-I{PREFIX}/include",
                                       PREFIX / "lib/libfluoro-events.a", *flags))

    def changed_bytes(self):
        """How far the program's code in memory is from its file."""
        file = (self.dir / "prog").read_bytes()
        changed = 0
        with open(f"/proc/{self.server.pid}/mem", "rb") as memory:
            for words in (line.split() for line in self.mappings() if "/prog" in line):
                start, end = (int(word, 16) for word in words[0].split("-"))
                code = os.pread(memory.fileno(), end - start, start) if "x" in words[1] else b""
                changed += sum(a != b for a, b in zip(code, file[int(words[2], 16):]))
        return changed

    def test_cycles_on_a_busy_server(self):
        """At -Os it has relays, and each filter makes another plan."""
        self.serve_busily("-Os")
        choices = [[], ["--skip", "compute"], ["--library-calls"]]
        traced = 0
        for cycle in range(45):
            said = self.fluoro("record", "-p", self.server.pid, "--patch", "--duration", "5ms",
                               *choices[cycle % 3]).stderr
            self.assertNotRegex(said, "missing|stay")
            self.assertEqual(self.changed_bytes(), 0, cycle)
            paths = self.stacks(weight="time")
            self.assertIn("wait_in_write", paths)
            self.assertLessEqual({path.split(";")[-2] for path in paths if path.endswith(";mix")},
                                 {"compute", "handle"})
            traced += "work;handle;compute;mix" in paths
            if cycle == 5:
                code = [line for line in self.mappings() if "r-x" in line]
        self.assertGreater(traced, 10)
        self.assertEqual([line for line in self.mappings() if "r-x" in line], code)
        self.assertEqual(self.finish_server(), "")

    def test_budget_takes_hot_detours_away_and_a_trigger_still_fires(self):
        self.serve_busily()
        recorder = self.attach("--patch", "--paused")
        all_patched = self.changed_bytes()
        self.stop(recorder)
        recorder = self.attach("--patch", "--overhead", "2%", "--trigger", "stall>20ms")
        if ON_X86:  # AArch64 cannot undo a detour while threads run
            wait_until(lambda: 0 < self.changed_bytes() < all_patched, "hot functions are restored")
        self.assertTrue(self.ask("slow 30"))
        self.assertIn("trigger 'stall' over 20.0 ms fired for 1 of 1", self.stop(recorder))
        self.assertGreater(self.functions()["stall"]["max_ns"], 30e6)
        self.assertEqual(self.changed_bytes(), 0)
        self.assertEqual(self.finish_server(), "")

    def test_a_library_that_is_opened_after_attaching(self):
        script = ('$| = 1; print "ready\\n"; <STDIN>; require List::Util; '
                  'print List::Util::sum(1 .. 4), "\\n"; <STDIN>')
        self.serve("perl", "-e", script)
        recorder = self.attach("--patch-library", "Util.so", "--library-calls")
        print(file=self.server.stdin, flush=True)
        self.assertEqual(self.server.stdout.readline(), "10\n")
        self.stop(recorder)
        self.assertEqual(self.calls()["boot_List__Util"], 1)
        self.assertEqual(self.server.communicate(timeout=60), ("", ""))

    def test_after_the_recorder_is_killed(self):
        self.serve_busily("-Os")
        self.attach("--patch").kill()
        self.wait_until_released()
        self.fluoro("record", "-p", self.server.pid, "--patch", "--duration", "50ms")
        self.assertIn("mix", self.calls())
        self.assertEqual(self.changed_bytes(), 0)
        self.finish_server()


if __name__ == "__main__":
    unittest.main()
