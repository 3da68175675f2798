"""<fluoro/fluoro.h>"""

import csv
import io
import unittest

from support import Case


class Api(Case):
    def test_does_nothing_when_no_one_records(self):
        self.assertEqual(self.succeed(self.build("steered.c"), "pausing").stdout, "0 0 0 1\n")
        self.assertEqual(self.succeed("./prog", "by-name").stdout, "0 0\n")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["prog"])

    def test_stop_and_start(self):
        for record in (self.record, self.self_record):
            self.assertEqual(record(self.build("steered.c"), "pausing").stdout, "1 0 1 1\n")
            report, calls = self.report(), self.calls()
            self.assertEqual((calls["before"], calls["after"]), (20, 20))
            self.assertNotIn("hidden", calls)
            self.assertEqual((len(report["pauses"]), report["warnings"]), (20, []))
            self.assertEqual(self.functions()["pausing"]["unfinished"], 1)
            self.assertLessEqual(set(self.stacks()), {
                "main", "main;pausing", "main;pausing;nap", "main;pausing;before", "before",
                "after", "spin", "spin;repeat", "spin;repeat;filler", "repeat", "repeat;filler",
                "filler"})
            info = self.fluoro("info").stdout
            self.assertIn("a spinner with a long name", info)
            self.assertNotIn("unseen\"", info)

    def test_paused_from_the_start(self):
        self.record(self.build("steered.c"), "late", flags=["--paused"])
        self.assertEqual(self.stacks(), {"repeat": 1, "repeat;after": 3})
        self.self_record("./prog", "late", env={"FLUORO_PAUSED": "1"})
        self.assertEqual(self.stacks(), {"repeat": 1, "repeat;after": 3})
        self.assertIn("fluoro_start", self.record("./prog", "flood", 1, flags=["--paused"]).stderr)

    def test_trace_a_function_by_name(self):
        result = self.record(self.build("steered.c"), "by-name", flags=["--only", "main"])
        self.assertEqual(result.stdout, "1 0\n")
        self.assertEqual(self.stacks(), {"main": 1, "main;hidden": 3})
        self.assertTrue(self.functions()["hidden"]["partial"])

    def test_marks_and_spans(self):
        self.record(self.build("steered.c"), "threads")
        listed = self.fluoro("info", "--values", 0).stdout
        self.assertEqual(listed.count('request: span "request" 1\n'), 2)
        self.assertRegex(listed, r'request: mark "half .*way.*" 2\n')
        self.assertEqual(self.functions()["request"]["uncertain_ns"], 0)
        rows = csv.DictReader(io.StringIO(self.fluoro("export", "-f", "calls-csv").stdout))
        self.assertEqual(sum(row["function"] == "request" for row in rows), 4)

    def test_from_cxx_and_from_a_library(self):
        (self.dir / "part.cpp").write_text(
            '#include <fluoro/fluoro.h>\nvoid part() { fluoro_mark("in part", 7); }\n')
        (self.dir / "main.cpp").write_text("void part();\nint main() { part(); }\n")
        self.build(self.dir / "part.cpp", "-shared", "-fPIC", "-Wl,-z,defs", output="libpart.so")
        self.succeed("clang++-22", "main.cpp", "./libpart.so", "-o", "prog")
        self.record("./prog")
        self.assertIn('part(): mark "in part" 7', self.fluoro("info").stdout)


if __name__ == "__main__":
    unittest.main()
