"""Recording only some functions."""

import unittest

from support import Case


class Filters(Case):
    def filtered(self, *flags):
        self.build("plugin.c", "-fPIC", "-shared", output="libplugin.so")
        return self.record(self.build("act.c"), "calls", 3, "descend", 2, "use", "./libplugin.so",
                           flags=flags)

    def test_only_and_skip(self):
        self.filtered("--only", "ma?n", "--only", "l*", "--only", "d*", "--skip", "descend")
        self.assertEqual(self.stacks(), {"main": 1, "main;leaf": 3})
        self.assertEqual(self.report()["warnings"], [])
        self.assertRegex(self.fluoro("info").stdout, r"Lacks +\d+ functions that a filter left out")

    def test_by_library(self):
        self.filtered("--skip-library", "libplug*")
        self.assertEqual(set(self.calls()), {"main", "calls", "leaf", "descend"})
        self.filtered("--only-library", "libplugin.so")
        self.assertEqual(self.stacks(), {"entry": 1, "entry;helper": 1})

    def test_patterns_from_a_file(self):
        (self.dir / "list").write_bytes(b"\xef\xbb\xbfcalls\r\n\r\n# a comment\r  leaf ")
        self.filtered("--only", "@list")
        self.assertEqual(self.stacks(), {"calls": 1, "calls;leaf": 3})
        (self.dir / "wide").write_text("calls\n", encoding="utf-16")
        (self.dir / "blank").write_text("\n")
        for name, cause in (("absent", "No such file"), ("wide", "not UTF-8"),
                            ("blank", "no pattern")):
            self.assertIn(cause, self.record("true", flags=["--only", f"@{name}"], status=1).stderr)

    def test_pattern_that_matches_nothing(self):
        self.assertIn("'desend' matches no function with sleds; nearest: descend,",
                      self.filtered("--skip", "desend").stderr)

    def test_cxx_names_with_or_without_parameters(self):
        self.record(self.build("names.cpp"), flags=["--only", "quoted", "--only", "formula()"])
        self.assertEqual(self.stacks(), {"quoted()": 1, "formula()": 1})

    def test_tail_call_to_a_skipped_function(self):
        self.record(self.build("timed.c"), flags=["--skip", "tail_callee"])
        self.assertIn("main;tail_out", self.stacks())
        self.assertEqual(self.functions()["tail_caller"]["uncertain_ns"], 0)


if __name__ == "__main__":
    unittest.main()
