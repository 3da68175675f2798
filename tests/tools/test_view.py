"""What `fluoro view` puts in its page. tests/viewer/ has the tests that need a browser."""

import base64
import csv
import json
import re
import unittest
import zlib
from collections import Counter, namedtuple

from support import Case, wait_until

SEVERAL, INHERITED, CUT, HAS_VALUE, HAS_PAUSES, HAS_MERGED = 1, 4, 8, 32, 64, 128
MEASURES = ["calls", "total_ns", "self_ns", "uncertain_ns", "min_ns", "p50_ns", "p90_ns", "p99_ns",
            "max_ns"]
SLOW_REQUEST_CALLS = {"handle": 1, "parse": 1, "step": 21, "lookup": 1, "stall": 1}
HEADLESS = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}

Slice = namedtuple("Slice", "name depth start end busy calls height flags value")


def numbers(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


class Page:
    def __init__(self, path):
        self.html = path.read_text()
        packed = re.search(r'<script id="data"[^>]*>([^<]*)</script>', self.html)[1]
        text, columns = zlib.decompress(base64.b64decode(packed, validate=True)).split(b"\0", 1)
        self.data = json.loads(text)
        self.names = [function[0] for function in self.data["functions"]]
        self.legend = [entry["name"] for entry in self.data["legend"]]
        parts, end = [], len(columns)
        for size in reversed([size for size, _ in zip(numbers(columns), range(4))]):
            parts.insert(0, columns[end - size:end])
            end -= size
        self.columns = [iter(parts[0]), *map(numbers, parts[1:])]
        self.lanes = [(lane, list(self.read_lane(lane))) for lane in self.data["lanes"]]

    def read_lane(self, lane):
        all_flags, times, ids, extras = self.columns
        names = self.names if lane["kind"] == "calls" else self.legend
        for depth, count in enumerate(lane["rows"]):
            end = 0
            for _ in range(count):
                flags, start = next(all_flags), end + next(times)
                end = start + next(times)
                busy = end - start - (next(extras) if flags & HAS_PAUSES else 0)
                calls, height = (next(extras), next(extras)) if flags & HAS_MERGED else (1, 0)
                value = next(extras) << 32 | next(extras) if flags & HAS_VALUE else None
                yield Slice(names[next(ids)], depth, start, end, busy, calls, height, flags, value)

    def slices(self, kind="calls"):
        return [one for lane, slices in self.lanes if lane["kind"] == kind for one in slices]

    def measures(self):
        return {self.names[row[0]]: row[1:1 + len(MEASURES)] for row in self.data["measures"]}

    def outliers(self):
        """The name, start and end of the calls that the page lists first."""
        rows = sorted((row for row in self.data["slowest_calls"] if row[6] and not row[7]),
                      key=lambda row: -row[6])
        return [(self.names[row[0]], row[3], row[3] + row[4]) for row in rows]


class ViewCase(Case):
    def view(self, *arguments):
        self.fluoro("view", "-o", "page.html", *arguments)
        return Page(self.dir / "page.html")

    def scene(self, *arguments):
        self.record(self.build("scenes.c"), *arguments)
        return self.view()

    def assert_sums_exact(self, page, *arguments):
        rows = self.functions(*arguments)
        self.assertEqual(page.measures(), {name: [row[measure] for measure in MEASURES]
                                           for name, row in rows.items()})
        self.assertEqual(page.data["traced"], sum(row["self_ns"] for row in rows.values()))

    def assert_every_call_is_in_a_slice(self, page):
        slices = page.slices()
        self.assertEqual(sum(one.calls for one in slices),
                         sum(row[0] for row in page.measures().values()))
        self.assertEqual(sum(one.busy for one in slices if not one.depth), page.data["traced"])

    def assert_explained_as_by_slow(self, page, names):
        listed = list(zip(page.data["slowest_calls"], page.data["explanations"]))
        for name in names:
            ours = [(row[3], why["typical"], why["extra"], why["times"][1],
                     [(page.names[blame[0]], blame[1]) for blame in why["blames"][:1]],
                     why["verdict"] in ("function", "state") and why["cause"][1])
                    for row, why in listed if page.names[row[0]] == name]
            said = self.fluoro("slow", name, "--top", 8, "--format", "json").stdout
            theirs = [(call["start_ns"], call["typical_ns"], call["extra_ns"], call["blocked_ns"],
                       [(blame["name"], blame["extra_ns"]) for blame in call["blame"][:1]],
                       bool(call["cause"]) and call["cause"]["extra_ns"])
                      for call in json.loads(said)["calls"]]
            self.assertEqual(sorted(ours), sorted(theirs), name)

    def exported_calls(self):
        self.fluoro("export", "-f", "calls-csv", "-o", "calls.csv")
        with open(self.dir / "calls.csv") as file:
            rows = csv.reader(file)
            name, start, duration = map(next(rows).index, ["function", "start_ns", "duration_ns"])
            return Counter((row[name], int(row[start]), int(row[duration])) for row in rows)


class Timeline(ViewCase):
    def test_a_small_trace_keeps_every_call(self):
        page = self.scene("serve", 20)
        self.assertEqual(page.data["resolution"], 0)
        self.assertEqual(Counter((one.name, one.start, one.busy) for one in page.slices()),
                         self.exported_calls())
        self.assertEqual([one.value for one in page.slices() if one.name == "handle"], [*range(20)])
        self.assertEqual([(one.name, one.value) for one in page.slices("spans")],
                         [("request", number) for number in range(20)])
        self.assertEqual([(one.name, one.value) for one in page.slices("marks")],
                         [("cache miss", 2**64 - 1)])
        self.assertEqual([sum(map(int, bins.split(",")[1::2])) for bins in page.data["histograms"]],
                         [page.measures()[name][0] for name in page.names])
        self.assert_sums_exact(page)

    def test_a_large_trace_merges_short_calls_but_not_in_the_slowest(self):
        page = self.scene("serve", 50000)
        slices, resolution = page.slices(), page.data["resolution"]
        self.assertLessEqual(len(slices) + len(page.slices("spans")), 1000000)
        self.assert_sums_exact(page)
        self.assert_every_call_is_in_a_slice(page)
        self.assertEqual(sum(one.calls for one in page.slices("spans")), 50000)

        real = self.exported_calls()
        single = Counter((one.name, one.start, one.busy) for one in slices
                         if not one.flags & SEVERAL)
        self.assertFalse(single - real)
        self.assertFalse([call for call in real if call[2] >= resolution and call not in single])

        stall, = (one for one in slices if one.name == "stall")
        (name, start, end), = (call for call in page.outliers()
                               if call[1] <= stall.start and stall.end <= call[2])
        self.assertEqual(name, "handle")
        inside = [one for one in slices if start <= one.start and one.end <= end]
        self.assertEqual(Counter(one.name for one in inside), SLOW_REQUEST_CALLS)

    def test_deep_recursion(self):
        page = self.scene("descend", 50000)
        self.assertEqual([one.depth for one in page.slices()], [*range(512)])
        self.assertEqual(page.slices()[-1].height, 50000 - 512)
        self.assertEqual(page.outliers(), [])
        self.assert_every_call_is_in_a_slice(page)
        self.assert_sums_exact(page)

    def test_each_coroutine_has_a_lane(self):
        page = self.scene("fibres", 5)
        fibres = [slices for lane, slices in page.lanes if lane["stack"]]
        self.assertEqual([Counter(one.name for one in slices) for slices in fibres],
                         [{"fibre": 1, "parse": 3, "yield": 3, "step": 60}] * 5)
        for root, *_ in fibres:
            self.assertGreaterEqual(root.end - root.start - root.busy, 30000000)
        self.assert_every_call_is_in_a_slice(page)

    def test_a_slow_thread_is_kept_past_the_limit(self):
        page = self.scene("threads", 20500)
        kept = sum(lane["kind"] == "calls" for lane, _ in page.lanes)
        self.assertGreater(page.data["stacks_left_out"], 400)
        self.assertEqual(kept + page.data["stacks_left_out"], 20500)
        self.assertIn("stall", {one.name for one in page.slices()})
        self.assertEqual([one.name for one in page.slices("marks")], ["cache miss"])
        self.assert_sums_exact(page)

    def test_an_inherited_call_is_drawn_but_is_no_latency(self):
        page = self.scene("fork")
        self.assertEqual(sorted(one.flags & INHERITED for one in page.slices()
                                if one.name == "split"), [0, INHERITED])
        self.assertEqual(sorted(page.names[row[0]] for row in page.data["slowest_calls"]),
                         ["split", "stall"])

    def test_calls_that_a_window_cuts_are_drawn_but_are_no_latency(self):
        stall, = (one for one in self.scene("serve", 20).slices() if one.name == "stall")
        window = ["--to", f"{stall.start + 1000}ns"]
        page = self.view(*window)
        self.assertEqual([one.name for one in page.slices() if one.flags & CUT],
                         ["handle", "lookup", "stall"])
        self.assertLess(max(row[3] + row[4] for row in page.data["slowest_calls"]), stall.start)
        self.assertEqual(page.data["options"], [" ".join(window)])
        self.assert_sums_exact(page, *window)

    def test_every_listed_call_has_the_explanation_of_slow(self):
        self.record(self.build("scenes.c"), "serve", 2000)
        page = self.view()
        self.assert_explained_as_by_slow(page, page.names)

    def test_explanations_when_there_are_too_many_functions_to_sample(self):
        functions = [f"f{number}" for number in range(1300)]
        (self.dir / "many.c").write_text(
            "#include <unistd.h>\nint n;\nvoid late(void) { if (n == 550) usleep(200000); }\n"
            + "".join(f"void {name}(void) {{}}\n" for name in functions)
            + f"int main(void) {{ for (; n < 600; n++) {{ {'();'.join(functions)}(); late(); }} }}")
        self.record(self.build(self.dir / "many.c", "-O0", "-g0"))
        self.assert_explained_as_by_slow(self.view(), ["late"])

    def test_a_triggering_call_has_its_true_duration(self):
        self.record(self.build("slow_ends.cpp", "-std=c++17"), "flood",
                    flags=["--ring", "16K", "--trigger", "handle>90ms"])
        page = self.view()
        ((name, duration),) = [(page.names[row[0]], row[5]) for row in page.data["slowest_calls"]
                               if row[8]]
        self.assertEqual(name, "handle")
        self.assertAlmostEqual(duration, self.report()["windows"][0]["duration_ns"], delta=1000)

    def test_selections_agree_with_the_report(self):
        self.record(self.build("scenes.c"), "serve", 20)
        for selection in (["--from", "150ms"], ["--function", "parse"], ["--min-duration", "200ms"],
                          ["--compensate"]):
            page = self.view(*selection)
            self.assert_sums_exact(page, *selection)
            self.assertTrue(page.data["slowest_calls"], selection)

    def test_marks_with_endless_names(self):
        page = self.scene("names", 40000)
        counts = {entry["name"]: entry["measures"][0] for entry in page.data["legend"]
                  if entry["kind"] == "mark"}
        self.assertEqual((len(counts), counts["(other names)"]), (32769, 40000 - 32768))
        self.assertEqual(len(page.slices("marks")), 40000)

    def test_names_that_are_too_long_together_are_shortened(self):
        functions = [f"f{number}" for number in range(4000)]
        (self.dir / "long.c").write_text("".join(
            f'void {name}(void) __asm__("{name}<{"x" * 3500}>"); void {name}(void) {{}}\n'
            for name in functions) + f"int main(void) {{ {'();'.join(functions)}(); }}")
        self.record(self.build(self.dir / "long.c", "-O0", "-g0"))
        self.assertEqual(set(self.view().names), {"main", *(f"{name}<..>" for name in functions)})

    def test_several_traces(self):
        self.record(self.build("scenes.c"), "serve", 3, flags=["-o", "first"])
        self.self_record("./prog", "fibres", 2)
        page = self.view("first", "trace.fluoro", "trace.fluoro")
        self.assertEqual([(lane["thread"], bool(lane["stack"])) for lane, slices in page.lanes
                          if lane["kind"] == "calls" and "parse" in {one.name for one in slices}],
                         [(0, False), (1, True), (1, True), (2, True), (2, True)])
        self.assert_sums_exact(page, "first", "trace.fluoro", "trace.fluoro")
        self.assert_every_call_is_in_a_slice(page)


class Command(ViewCase):
    def setUp(self):
        super().setUp()
        self.record(self.build("scenes.c"), "serve", 2)
        self.page = self.dir.resolve() / "trace.fluoro.html"

    def make_opener(self, name):
        (self.dir / name).write_text('#!/bin/sh\necho "$@" >opening && /bin/mv opening opened\n')
        (self.dir / name).chmod(0o755)

    def test_opens_a_browser(self):
        opened = self.dir / "opened"
        for name, env in (("mine", {"BROWSER": "mine"}), ("xdg-open", {"DISPLAY": ":99"})):
            self.make_opener(name)
            self.fluoro("view", env={**HEADLESS, **env, "PATH": str(self.dir)})
            wait_until(opened.exists, "the browser has run")
            self.assertEqual(opened.read_text(), f"{self.page}\n")
            opened.unlink()
        self.assertEqual(Page(self.page).measures()["handle"][0], 2)

    def test_says_where_the_page_is_without_a_browser(self):
        for env, reason in (({}, "no display"), ({"BROWSER": "./absent"}, "cannot run ./absent")):
            said = self.fluoro("view", env={**HEADLESS, **env}).stderr
            self.assertIn(reason, said)
            self.assertIn(str(self.page), said)

    def test_output_flag_opens_nothing(self):
        result = self.fluoro("view", "-o", "-", env={"BROWSER": "./absent"})
        self.assertEqual((result.stdout, result.stderr), (self.view().html, ""))

    def test_failures(self):
        for arguments, status, cause in ((["-o", "trace.fluoro"], 2, "overwrite"),
                                         (["-o", "/dev/full"], 1, "No space"),
                                         (["-o", "absent/page.html"], 1, "absent/page.html"),
                                         (["prog"], 1, "prog")):
            self.assertIn(cause, self.fluoro("view", *arguments, status=status).stderr)
        self.assertEqual(list(self.dir.glob("*.html")), [])
        self.assertEqual(self.calls()["handle"], 2)

    def test_warns_once_and_in_the_page(self):
        trace = self.dir / "trace.fluoro"
        trace.write_bytes(trace.read_bytes()[:-20])
        said = self.fluoro("view", "-o", "page.html").stderr
        warnings = Page(self.dir / "page.html").data["warnings"]
        self.assertTrue(warnings)
        self.assertEqual(said, "".join(f"fluoro: warning: {text}\n" for text in warnings))


if __name__ == "__main__":
    unittest.main()
