"""Where recorded values appear, and `fluoro calls`."""

import csv
import io
import json
import re
import subprocess
import unittest

from support import FLUORO
from tools.timelines import READERS
from values import SLOW_KEY, ValuesCase


class Values(ValuesCase):
    def setUp(self):
        super().setUp()
        self.capture("requests kinds", "handle", "plain@number,real,text,retval")

    def test_slow(self):
        self.assertIn(f'  Values:   key="{SLOW_KEY}"\n            steps=20000\n  Result:   20000\n',
                      self.fluoro("slow", "handle").stdout)
        call = json.loads(self.fluoro("slow", "twice", "-f", "json").stdout)["calls"][0]
        self.assertEqual((call["arguments"], call["result"]), (None, None))

    def test_timelines(self):
        for form, number, real in ("perfetto", -2, "0.25"), ("chrome", -2, 0.25):
            self.fluoro("export", "-f", form, "-o", "out")
            details = [each.details for track in READERS[form](self.dir / "out")
                       for each in track.slices if each.path[-1] in ("handle", "plain")]
            self.assertEqual({name: details[40][name] for name in ("key", "steps", "retval")},
                             {"key": SLOW_KEY, "steps": 20000, "retval": 20000})
            self.assertEqual([details[-1][name] for name in ("number", "real", "text")],
                             [number, real, "text"])

    def test_csv(self):
        rows = list(csv.DictReader(io.StringIO(self.fluoro("export", "-f", "calls-csv").stdout)))
        handled = [row for row in rows if row["function"] == "handle"]
        self.assertEqual((json.loads(handled[40]["arguments"]), handled[40]["result"]),
                         ({"key": SLOW_KEY, "steps": 20000}, "20000"))
        self.assertEqual((rows[-1]["arguments"], rows[-1]["result"]), ("", ""))
        self.record("./prog", "kinds", flags=["-o", "bare.fluoro"])
        mixed = self.fluoro("export", "-f", "calls-csv", "bare.fluoro", "trace.fluoro")
        self.assertRegex(mixed.stdout, "^trace,.*,span_value\n")
        self.assertIn("its arguments and results are left out", mixed.stderr)

    def test_report_by(self):
        rows = self.report("--by", "key", "--sort", "calls")["functions"]
        self.assertEqual([(row["name"], row["value"], row["calls"]) for row in rows],
                         [("handle", "get", 39), ("handle", "set", 20), ("handle", SLOW_KEY, 1)])
        self.assertEqual(sum(row["total_ns"] for row in rows),
                         self.functions()["handle"]["total_ns"])
        self.assertRegex(self.fluoro("report", "--by", "retval").stdout, r"\n +19 .* handle: 1 ")
        self.assertRegex(self.fluoro("report", "--by", "number", "-f", "csv").stdout,
                         r",value\nplain,1,.*,-2\n$")
        self.assertIn("no call has a value named 'kye'; there are: key, steps, retval, number",
                      self.fluoro("report", "--by", "kye", status=2).stderr)

    def test_a_window_that_begins_inside_a_call(self):
        slow = next(call for call in self.listed() if call["result"] == 20000)
        first = self.listed("--from", f"{slow['start_ns'] + slow['duration_ns'] // 2}ns",
                            "--function", "handle")[0]
        self.assertEqual((first["arguments"], first["result"], first["began_earlier"]),
                         (slow["arguments"], 20000, True))


class Calls(ValuesCase):
    def lines(self, *arguments):
        heading, *lines = self.fluoro("calls", *arguments).stdout.splitlines()
        return [line[heading.index("Call"):] for line in lines]

    def test_outline(self):
        self.capture("tails", "to_*", "left")
        self.assertEqual(self.lines()[:8], [
            "main() {", "  tails() {", "    to_traced(n=3) {", "      twice()", "      twice()",
            "    } to_traced = 14", '    to_untraced(digits="41") = 41', "    chain() {"])
        self.assertIn("    } left = null  (its end was not seen)", self.lines())
        self.assertEqual(self.lines("--max-depth", "2"), ["main() {", "  tails()", "} main"])

    def test_runs_of_equal_calls_are_folded(self):
        self.capture("requests", "handle")
        self.assertEqual(self.lines("--min-duration", "50ms", "--function", "handle"),
                         [f'handle(key="{SLOW_KEY}", steps=20000) = 20000'])
        lines = self.lines("--function", "handle")
        start = lines.index(f'handle(key="{SLOW_KEY}", steps=20000) {{')
        self.assertEqual(lines[start + 1:start + 8], ["  twice()"] * 5 + [
            "  ... 19,995 more such calls of twice", "} handle = 20000"])
        self.assertEqual(sum("handle(" in line for line in lines), 60)
        self.assertEqual(sum("twice" in line for line in self.lines("--no-fold")),
                         self.calls()["twice"])

    def test_marks(self):
        self.record(self.build("scenes.c"), "serve", 10)
        self.assertTrue(any(re.match(r' *\* span "request" 7$', line) for line in self.lines()))
        marks = json.loads(self.fluoro("calls", "-f", "json").stdout)["marks"]
        self.assertIn(("span_begin", "request", 7),
                      [(mark["kind"], mark["text"], mark["value"]) for mark in marks])

    def test_more_calls_than_it_holds_at_once(self):
        """Two threads, a child and signal handlers; `main` and `count` outlast the queue."""
        self.capture("busy", "three", "count")
        calls, counts = self.listed(), self.calls()
        self.assertEqual([call["start_ns"] for call in calls],
                         sorted(call["start_ns"] for call in calls))
        for name, count in counts.items():
            self.assertEqual(sum(call["name"] == name and "began_earlier" not in call
                                 for call in calls), count)
        text = self.fluoro("calls", "--no-fold").stdout.splitlines()[1:]
        times = [float(line.split()[0]) for line in text if "}" not in line]
        self.assertEqual(times, sorted(times))
        self.assertEqual(sum("count(limit=0x7530) {" in line for line in text), 2)
        self.assertEqual(sum(" three(" in line for line in text), counts["three"])
        rows = self.report("--by", "a")
        self.assertEqual((len(rows["functions"]), rows["functions"][0]["other_values"]),
                         (1001, True))
        self.assertIn("--by keeps 1,000 values", rows["warnings"][-1])
        for form in "text", "json":
            with subprocess.Popen([FLUORO, "calls", "-f", form], cwd=self.dir,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE) as listing:
                listing.stdout.readline()
                listing.stdout.close()
                self.assertEqual((listing.stderr.read(), listing.wait()), (b"", 0))


if __name__ == "__main__":
    unittest.main()
