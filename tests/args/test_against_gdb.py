"""Random signatures: each recorded value is the true one or null, and none that gdb has is null."""

import json
import os
import shutil
import unittest
from pathlib import Path

from signatures import make_program
from values import ValuesCase, leaves, unfold

SEED = int(os.environ.get("SEED", "1"))
FUNCTIONS = 40
COMPILERS = ["gcc", "clang-14", "clang-22"]


@unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
class AgainstGdb(ValuesCase):
    def ask_gdb(self, program):
        self.succeed("gdb", "-batch", "-nx", "-x", Path(__file__).with_name("gdb_values.py"),
                     program, env={"DEBUGINFOD_URLS": ""})
        return json.loads((self.dir / "gdb.json").read_text())

    def compare(self, compiler, level, static=False):
        source, expected = make_program(f"{SEED}{compiler}{level}", FUNCTIONS, static)
        (self.dir / "prog.c").write_text(source)
        program, flags = "./prog", ["--args", "f[0-9]*"]
        if compiler == "gcc":
            self.succeed("gcc", level, "-g", "-w", "prog.c", "-o", program)
            flags += ["--patch", "--only", "f[0-9]*"]
        else:
            self.build(self.dir / "prog.c", level, "-w", clang=compiler)
        self.record(program, flags=flags)
        recorded = [call for call in self.listed() if call["name"] != "main"]
        from_gdb = self.ask_gdb(program)
        self.assertEqual([call["name"] for call in recorded], [call[0] for call in expected])
        self.assertEqual([call[0] for call in from_gdb], [call[0] for call in expected])
        wrong, missed, total = [], [], 0
        for (name, arguments, result, ignored), call, (_, seen, seen_result) in zip(
                expected, recorded, from_gdb):
            self.assertEqual(list(call["arguments"]), list(arguments))
            for item, truth in [*arguments.items(), ("retval", result)]:
                ours = unfold(call["arguments"].get(item, call["result"]))
                for true, our, gdb in leaves(truth, ours, seen.get(item, seen_result)):
                    total += 1
                    if our not in (true, None):
                        wrong.append(f"{name} {item} is {true}, not {our}")
                    elif our is None and (level == "-O0" or gdb == true and item not in ignored):
                        missed.append(f"{name} {item}")
        self.assertEqual(wrong, [])
        # Of a changed function, gdb knows more after the prologue, and guesses the result.
        self.assertLessEqual(len(missed), total * 0.1 if static else 0, missed)

    def test_unoptimised(self):
        for compiler in COMPILERS:
            with self.subTest(compiler):
                self.compare(compiler, "-O0")

    def test_optimised(self):
        for compiler in COMPILERS:
            with self.subTest(compiler):
                self.compare(compiler, "-O2")

    def test_functions_that_the_compiler_may_change(self):
        for compiler in COMPILERS:
            with self.subTest(compiler):
                self.compare(compiler, "-O2", static=True)


if __name__ == "__main__":
    unittest.main()
