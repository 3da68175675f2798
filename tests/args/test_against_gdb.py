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


class AgainstGdb(ValuesCase):
    def ask_gdb(self, program):
        self.succeed("gdb", "-batch", "-nx", "-x", Path(__file__).with_name("gdb_values.py"),
                     program, env={"DEBUGINFOD_URLS": ""})
        return json.loads((self.dir / "gdb.json").read_text())

    def compare(self, compiler, level, static=False):
        source, expected = make_program(f"{SEED}{compiler}{level}", FUNCTIONS, static)
        (self.dir / "prog.c").write_text(source)
        program = self.build(self.dir / "prog.c", level, "-w", "-fxray-instruction-threshold=1",
                             clang=compiler)
        self.record(program, flags=["--args", "f[0-9]*"])
        recorded = [call for call in self.listed() if call["name"] != "main"]
        from_gdb = self.ask_gdb(program)
        self.assertEqual([call["name"] for call in recorded], [call[0] for call in expected])
        self.assertEqual([call[0] for call in from_gdb], [call[0] for call in expected])
        wrong, known, total = [], 0, 0
        for (name, arguments, result), call, (_, seen, seen_result) in zip(expected, recorded,
                                                                           from_gdb):
            self.assertEqual(list(call["arguments"]), list(arguments))
            for item, truth in [*arguments.items(), ("retval", result)]:
                ours = unfold(call["arguments"].get(item, call["result"]))
                for true, our, gdb in leaves(truth, ours, seen.get(item, seen_result)):
                    # gdb takes a result from its register even where none is returned.
                    excused = gdb != true or static
                    if our != true and (our is not None or not excused):
                        wrong.append(f"{name} {item}: {our}, not {true}; gdb has {gdb}")
                    known += our is not None
                    total += 1
        self.assertEqual(wrong, [], "\n".join(wrong[:20]))
        self.assertGreater(known / total, 0.999 if level == "-O0" else 0.5 if static else 0.9)

    def test_unoptimised(self):
        for compiler in "clang-14", "clang-22":
            with self.subTest(compiler):
                self.compare(compiler, "-O0")

    def test_optimised(self):
        for compiler in "clang-14", "clang-22":
            with self.subTest(compiler):
                self.compare(compiler, "-O2")

    def test_functions_that_the_compiler_may_change(self):
        for compiler in "clang-14", "clang-22":
            with self.subTest(compiler):
                self.compare(compiler, "-O2", static=True)


if __name__ == "__main__":
    if not shutil.which("gdb"):
        AgainstGdb = unittest.skip("gdb is not installed")(AgainstGdb)
    unittest.main()
