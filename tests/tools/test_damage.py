"""Damaged traces, files that are no traces, and traces of every format version."""

import json
import random
import re
import unittest

from support import FLUORO, TESTS, Case

EVENTS = 1


def chunks(data):
    """The start, end, type and number of events of each chunk."""
    for match in re.finditer(b"\x89FLC\x02", data):
        at = match.start()
        stored, events = (int.from_bytes(data[at + n:at + n + 4], "little") for n in (8, 36))
        yield at, at + 104 + stored, data[at + 5], events


class Damage(Case):
    def setUp(self):
        super().setUp()
        self.record(self.build("act.c"), "calls", 200000, "threads", 3, "descend", 10)
        self.data = (self.dir / "trace.fluoro").read_bytes()
        self.chunks = list(chunks(self.data))
        self.random = random.Random(1)

    def check(self, data, lost_from, lost_to):
        """Every chunk outside the lost bytes is read, with names and a warning."""
        (self.dir / "damaged").write_bytes(data)
        result = self.attempt(FLUORO, "report", "--format", "json", "damaged")
        intact = [one for one in self.chunks if one[1] <= lost_from or one[0] >= lost_to]
        self.assertEqual(result.returncode, 0 if intact else 1, (lost_from, result.stderr))
        self.assertRegex(result.stderr, "cut short|damaged|empty")
        if intact:
            report = json.loads(result.stdout)
            self.assertEqual(report["events"], sum(one[3] for one in intact), (lost_from, lost_to))
            self.assertLessEqual({row["name"] for row in report["functions"]},
                                 {"main", "calls", "leaf", "descend"})
            self.assertTrue(report["warnings"])

    def test_cut(self):
        edges = [edge + step for _, edge, _, _ in self.chunks[:-1] for step in (-1, 0, 1)]
        for size in [0, 3, 20, *edges, *self.random.sample(range(len(self.data)), 30)]:
            self.check(self.data[:size], size, len(self.data))

    def test_hole(self):
        starts = [one[0] + 10 for one in self.chunks] + self.random.sample(range(200, 20000), 20)
        for start in [0, *starts]:
            end = min(start + self.random.choice([1, 60, 3000]) + (80 if not start else 0),
                      len(self.data))
            spoiled = bytes(byte ^ 0x55 for byte in self.data[start:end])
            self.check(self.data[:start] + spoiled + self.data[end:], start, end)

    def test_bytes_missing_from_the_middle(self):
        start = next(one[0] for one in self.chunks if one[2] == EVENTS) + 200
        self.check(self.data[:start] + self.data[start + 50:], start, start + 50)

    def test_self_recorded_trace_cut_or_holed(self):
        self.self_record("./prog", "calls", 200000)
        data = (self.dir / "trace.fluoro").read_bytes()
        for damaged in (data[:len(data) // 2], data[:400] + bytes(100000) + data[100400:]):
            (self.dir / "damaged").write_bytes(damaged)
            self.assertTrue(self.report("damaged")["warnings"])
            self.assertTrue(50000 < self.calls("damaged")["leaf"] < 200000)

    def test_other_files_are_named_as_such(self):
        (self.dir / "newer").write_bytes(self.data[:8] + b"\x09" + self.data[9:])
        (self.dir / "text").write_text("hello\n" * 100)
        for name, cause in (("newer", "newer version"), ("text", "not a Fluoro trace"),
                            ("prog", "not a Fluoro trace"), (".", "not a regular file"),
                            ("absent", "No such file")):
            for command in ("report", "tree", "info"):
                self.assertIn(cause, self.fluoro(command, name, status=1).stderr)


class Versions(Case):
    def test_every_released_format_opens_whole(self):
        traces = sorted((TESTS / "formats").glob("*.fluoro"))
        self.assertTrue(traces)
        for trace in traces:
            for warning in self.report(trace)["warnings"]:
                self.assertRegex(warning, "^(a flight recorder saved|the overhead budget dropped|"
                                          "a slow call was longer|the recorder was held up)")
            self.assertEqual(self.fluoro("export", "--format", "folded", trace).stdout,
                             trace.with_suffix(".folded").read_text())
            self.assertIn(f"format version {trace.name[1]},", self.fluoro("info", trace).stdout)

    def test_version_2_keeps_its_values_and_states(self):
        trace = TESTS / "formats/v2-values.fluoro"
        calls = json.loads(self.fluoro("calls", "-f", "json", "--function", "main", trace).stdout)
        self.assertEqual((calls["calls"][0]["arguments"], calls["calls"][0]["result"]),
                         ({"argc": 2, "argv[1]/s": "1"}, 0))
        self.assertIsNotNone(self.functions(trace)["main"]["cpu_ns"])


if __name__ == "__main__":
    unittest.main()
