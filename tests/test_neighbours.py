"""Sanitizers, static programs and Rust."""

import re
import shutil
import unittest
from pathlib import Path

from support import CLANG, CLANGS, ROOT, TESTS, Case

WORK = ["calls", 10000, "threads", 5, "say", "done"]
STACKS = {"main": 1, "main;calls": 1, "main;calls;leaf": 10000, "calls": 5, "calls;leaf": 50}


class Neighbours(Case):
    def check(self, *flags, clang=CLANG):
        program = self.build("act.c", *flags, clang=clang)
        for record in (self.record, self.self_record):
            result = record(program, *WORK)
            self.assertEqual(result.stdout, "done\n")
            self.assertNotIn("Sanitizer", result.stderr)
            ours = {path: count for path, count in self.stacks().items()
                    if "san.module" not in path}
            self.assertEqual(ours, STACKS)

    def test_sanitizers(self):
        for sanitizer in ("address", "undefined", "thread"):
            for clang in CLANGS[1:]:
                with self.subTest(sanitizer=sanitizer, clang=clang):
                    self.check(f"-fsanitize={sanitizer}", clang=clang)

    def test_sanitizer_in_a_shared_library(self):
        library = self.succeed(CLANG, "-print-file-name=libclang_rt.asan-x86_64.so").stdout
        self.check("-fsanitize=address", "-shared-libasan", f"-Wl,-rpath,{Path(library).parent}")

    def test_static(self):
        for flags in (["-static"], ["-static-pie"], ["-static", "-Wl,--gc-sections"]):
            with self.subTest(flags):
                self.check(*flags)

    def test_rust(self):
        unstable = {"RUSTC_BOOTSTRAP": "1"}
        if "instrument-xray" not in self.attempt("rustc", "-Z", "help", env=unstable).stdout:
            self.skipTest("sleds need Rust 1.69 or later")
        for mangling in ([], ["-C", "symbol-mangling-version=v0"]):
            self.succeed("rustc", "-Z", "instrument-xray=always", *mangling,
                         TESTS / "programs/fib.rs", env=unstable)
            self.assertEqual(self.record("./fib").stdout, "55\n")
            self.assertEqual(self.calls()["fib::fib"], 177)
            self.assertTrue(any(path.endswith("fib::main;fib::fib") for path in self.stacks()))

    @unittest.skipUnless(shutil.which("cargo"), "needs cargo")
    def test_cargo_as_the_hint_says(self):
        self.succeed("cargo", "init", "--vcs", "none", "--name", "fib")
        shutil.copy(TESTS / "programs/fib.rs", self.dir / "src/main.rs")
        self.succeed("cargo", "build")
        hint = re.search("build it with (.*)", self.record("target/debug/fib").stderr)[1]
        self.assertIn(hint, (ROOT / "docs/usage.md").read_text())
        self.succeed("sh", "-c", hint)
        self.record("target/debug/fib")
        self.assertEqual(self.calls()["fib::fib"], 177)


if __name__ == "__main__":
    unittest.main()
