"""What tail calls and the linker hide, and the options that bring it back."""

import unittest

from support import CLANG, CLANGS, TESTS, Case

MISSING = "[possibly missing frames]"
LINKERS = ["-fuse-ld=lld", "-fuse-ld=gold"]
FOLDING = ["-ffunction-sections", "-Wl,--icf=all"]
SITES = TESTS / "programs/sites.c"


class CallSites(Case):
    def make(self, *flags, compiler=CLANG, debug=("-g",), clang=CLANG):
        self.succeed(compiler, "-O2", *debug, "-c", TESTS / "programs/hidden.c")
        self.build("sites.c", *debug, "hidden.o", *flags, clang=clang)

    def check_inferred(self, *flags):
        self.record("./prog", flags=["--call-sites", *flags])
        (self.dir / "prog").unlink()
        self.assertEqual({path: count for path, count in self.stacks().items()
                          if path.endswith((";c", ";other"))}, {
            "main;a;b [inferred];c": 1,
            "main;a;first [inferred];second [inferred];c": 1,
            f"main;a;either [inferred];{MISSING};second [inferred];c": 1,
            f"main;a;via_pointer [inferred];{MISSING};other": 1,
            "main;a;jumps_to_b;b [inferred];c": 1,
            "main;a;other": 2,
        })

    def test_without_the_option(self):
        self.make()
        self.record("./prog")
        self.assertEqual((self.stacks()["main;a;c"], self.stacks()["main;a;jumps_to_b;c"]), (3, 1))

    def test_each_compiler_and_kind_of_debug_information(self):
        for compiler in (*CLANGS, "gcc"):
            for debug in (["-gdwarf-5"], ["-gdwarf-4"], ["-g", "-gsplit-dwarf"]):
                with self.subTest(compiler=compiler, debug=debug):
                    self.make(compiler=compiler, debug=debug,
                              clang=CLANG if compiler == "gcc" else compiler)
                    self.check_inferred()

    def test_each_linker_with_a_separate_debug_file_and_unseen_ends(self):
        for flags in ([LINKERS[0]], [LINKERS[1]], ["-no-pie"]):
            self.make(*flags)
            self.succeed("objcopy", "--only-keep-debug", "prog", "prog.debug")
            self.succeed("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", "prog")
            self.check_inferred("--no-exact-tails")

    def test_without_debug_information(self):
        self.make(debug=["-g0"])
        self.assertIn("build with -g", self.record("./prog", flags=["--call-sites"]).stderr)
        self.assertEqual(self.stacks()["main;a;c"], 3)

    def test_tree_by_site(self):
        self.make()
        self.record("./prog", flags=["--call-sites"])
        lines = SITES.read_text().splitlines()
        plain, inlined = (next(number for number, line in enumerate(lines, 1) if mark in line)
                          for mark in ("plain call", "inlined call"))
        tree = self.fluoro("tree", "--by-site").stdout
        self.assertIn(f"1      other (called at sites.c:{plain})\n", tree)
        self.assertRegex(tree,
                         rf"helper \[inlined\]\n.*1        other \(called at sites.c:{inlined}")

    def test_folded_functions(self):
        for linker in LINKERS:
            self.make(linker, *FOLDING)
            for flags, expected in (([], {"f|g": 10}),
                                    (["--call-sites"], {"f": 3, "g": 5, "f|g": 2})):
                self.record("./prog", flags=flags)
                self.assertEqual({name: count for name, count in self.calls().items()
                                  if name in ("f", "g", "f|g")}, expected)
                self.assertEqual(self.report()["warnings"], [])

    def virtual_stacks(self, *flags, clang=CLANG):
        self.record(self.build("virtuals.cpp", *flags, clang=clang), flags=["--call-sites"])
        return {path.removeprefix("main;a;") for path in self.stacks()
                if path.endswith(("Base::f()", "alone()", "shared()"))}

    def test_virtual_calls(self):
        self.assertEqual(self.virtual_stacks(), {
            "Derived::f();Base::f()", "Derived::g();alone()", "Derived::i();shared()"})
        untraced = "-DUNTRACED=__attribute__((xray_never_instrument))"
        # Base::f is in Sibling's table too, so the call may have gone straight there.
        common = {f"{MISSING};Base::f()", "Derived::g() [inferred];alone()"}
        for linker in LINKERS:
            self.assertEqual(self.virtual_stacks(untraced, linker),
                             {*common, "Derived::i() [inferred];shared()"})
        # Older compilers do not say which slot of the table a call goes through.
        self.assertEqual(self.virtual_stacks(untraced, clang="clang-19"),
                         {*common, f"{MISSING};shared()"})


class UncertainEnds(Case):
    def test_call_that_a_tail_call_proves_over(self):
        self.record(self.build("two_tails.c"), flags=["--no-exact-tails"])
        sleeper = self.functions()["sleeper"]
        self.assertGreaterEqual(sleeper["min_ns"], 10_000_000)
        self.assertGreaterEqual(sleeper["uncertain_ns"], 30_000_000)


if __name__ == "__main__":
    unittest.main()
