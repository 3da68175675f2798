"""A program that records itself, as a server does: confined, reloading plugins, and read live."""

import os
import unittest

from support import Case


class SelfRecording(Case):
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


if __name__ == "__main__":
    unittest.main()
