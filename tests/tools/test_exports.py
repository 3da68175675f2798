"""Each export says what the report says, in a form that its readers take."""

import csv
import gzip
import os
import pty
import re
import struct
import subprocess
import time
import unittest
from collections import Counter

from support import FLUORO, LINK_RUNTIME, ROOT, TESTS, Case
from timelines import READERS, instants, outline, slices
from xray_tools.logs import (CUSTOM, ENTER, ENTER_ARG, EXIT, TYPED, Record, basic_log, call,
                             fdr_log)

FORMATS = ["folded", "perfetto", "chrome", "pprof", "speedscope", "calls-csv"]
WITH_MARKS = ["perfetto", "chrome"]
TEXT_COLUMNS = {"trace", "function", "span"}


def on_track(path):
    """Perfetto nests 255 slices, so a deeper stack goes on in another track."""
    return path[(len(path) - 1) // 255 * 255:]


class ExportCase(Case):
    def export(self, form, *arguments, **options):
        self.fluoro("export", "-f", form, "-o", "out", *arguments, **options)
        return self.dir / "out"

    def tracks(self, form, *arguments):
        return READERS[form](self.export(form, *arguments))

    def rows(self, *arguments):
        with self.export("calls-csv", *arguments).open(encoding="utf-8", newline="") as text:
            return [{key: value if key in TEXT_COLUMNS or not value else int(value)
                     for key, value in row.items()} for row in csv.DictReader(text, strict=True)]

    def pprof(self, *options):
        return self.succeed("go", "tool", "pprof", *options, "out",
                            env={"HOME": str(self.dir)}).stdout

    def pprof_stacks(self, weight, *arguments):
        self.export("pprof", "--weight", weight, *arguments)
        found = Counter()
        for sample in re.split(r"-+\+-+\n", self.pprof("-traces", "-unit=ns"))[1:-1]:
            value, names = re.fullmatch(r" *(\d+)\S* +(.*)\n", sample, re.S).groups()
            found[";".join(reversed(re.split(r"\n +", names)))] += int(value)
        return dict(+found)

    def check_agreement(self, *arguments):
        """Compares every format with the folded stacks, and returns the rows of the CSV."""
        counts, times = (self.stacks(*arguments, weight=weight) for weight in ("calls", "time"))
        self.assertEqual(self.pprof_stacks("calls", *arguments), counts)
        self.assertEqual(self.pprof_stacks("time", *arguments), times)

        rows = self.rows(*arguments)
        paths, row_counts, row_times = {0: ()}, Counter(), Counter()
        for row in sorted(rows, key=lambda row: row["id"]):
            path = paths[row["id"]] = paths[row["parent"]] + (row["function"],)
            self.assertEqual(row["depth"], len(path))
            row_counts[";".join(path)] += 1 - row["inherited"]
            row_times[";".join(path)] += row["self_ns"]
        self.assertEqual((+row_counts, +row_times), (counts, times))

        expected = Counter((on_track(paths[row["id"]]), row["start_ns"], row["duration_ns"],
                            row["uncertain_ns"], bool(row["inherited"] or row["cut"]))
                           for row in rows)
        for form in WITH_MARKS:
            tracks = self.tracks(form, *arguments)
            self.assertEqual(expected, Counter(
                (path, start, details.get("running_ns", end - start),
                 details.get("uncertain_ns", 0), "partial" in details)
                for path, start, end, details in slices(tracks)), form)
        self.assertEqual(outline(tracks), Counter(
            (on_track(path), start, end)
            for path, start, end in outline(self.tracks("speedscope", *arguments)).elements()))
        return rows

    def scenario(self, name):
        self.record(self.build(TESTS / "scenarios" / name))
        return self.check_agreement()


class Calls(ExportCase):
    def test_threads(self):
        self.record(self.build("act.c"), "calls", 9000, "threads", 70, "descend", 3)
        self.assertEqual(len({row["thread"] for row in self.check_agreement()}), 71)
        self.assertEqual([(track.name, track.process) for track in self.tracks("perfetto")],
                         71 * [("prog", "./prog calls 9000 threads 70 descend 3")])

    def test_a_child_inherits_open_calls(self):
        rows = self.scenario("fork.c")
        mains = [row for row in rows if row["function"] == "main"]
        self.assertEqual(sorted(row["inherited"] for row in mains)[:2], [0, 1])
        self.assertEqual(len({row["process"] for row in mains}), len(mains))

    def test_ends_that_were_not_seen(self):
        self.assertTrue(any(row["uncertain_ns"] for row in self.scenario("longjmp.c")))

    def test_a_coroutine_keeps_its_track_across_threads(self):
        moved = [row for row in self.scenario("coroutine_migrates.c") if row["stack"]]
        self.assertEqual(len({row["thread"] for row in moved}), 2)
        for form in READERS:
            track, = (track for track in self.tracks(form) if track.name.startswith("coroutine"))
            self.assertEqual([piece.path[-1] for piece in track.slices],
                             ["first_half", "suspend", "second_half", "body"])

    def test_coroutines_that_never_end(self):
        for name in ("coroutine_pool.c", "coroutine_stack_reused.c", "fibres.c"):
            self.assertTrue(any(row["stack"] for row in self.scenario(name)))

    def test_source_locations_of_a_program_that_records_itself(self):
        self.build("act.c", *LINK_RUNTIME)
        self.self_record("./prog", "calls", 1)
        source = (TESTS / "programs/act.c").read_text()
        line = source[:source.index("void leaf(")].count("\n") + 1
        leaf = slices(self.tracks("perfetto"))[0]
        self.assertRegex(leaf.details["source"], rf"programs/act\.c:({line}|{line + 1})$")
        self.assertIn('programs/act.c","line":', self.export("speedscope").read_text())
        self.export("pprof")
        self.assertRegex(self.pprof("-raw"), r"leaf \S*programs/act\.c:")

    def test_depth(self):
        self.record(self.build("act.c"), "descend", 600, "descend", 254, "descend", 255)
        tid = self.check_agreement()[0]["thread"]
        for form in WITH_MARKS:
            self.assertEqual([(track.name, len(track.slices)) for track in self.tracks(form)],
                             [("prog", 1 + 3 * 254), (f"prog {tid} from depth 256", 256),
                              (f"prog {tid} from depth 511", 91)])
            for depth, counts in ((255, [763]), (257, [763, 3])):
                self.assertEqual([len(track.slices) for track in self.tracks(form, "-d", depth)],
                                 counts)
        self.assertEqual([row["depth"] for row in self.rows("-d", 2)], [2, 2, 2, 1])
        self.assertEqual(self.pprof_stacks("time", "-d", 3), self.stacks("-d", 3, weight="time"))

    def test_memory_does_not_grow_with_the_trace(self):
        self.record(self.build("act.c"), "calls", 10, flags=["-o", "small"])
        self.record("./prog", "crowd", 6)
        for form in FORMATS:
            small, large = (int(self.succeed(
                "time", "-f%M", FLUORO, "export", "-f", form, "-o", "/dev/null", trace,
                env={"ASAN_OPTIONS": "quarantine_size_mb=0"}).stderr.split()[-1])
                for trace in ("small", "trace.fluoro"))
            self.assertLess(large - small, 16000, form)
        refused = self.fluoro("export", "-f", "speedscope", "-o", "out", status=1,
                              env={"TMPDIR": "missing"})
        self.assertIn("temporary file in missing", refused.stderr)


class Selections(ExportCase):
    def test_a_window_cuts_the_calls_that_are_open(self):
        self.record(self.build("act.c"), "doze", 5, "calls", 20, "doze", 5)
        first, last = (row["start_ns"] + 1000 for row in self.rows() if row["function"] == "doze")
        window = ["--from", f"{first}ns", "--to", f"{last}ns"]
        rows = self.check_agreement(*window)
        self.assertEqual([(row["function"], row["inherited"], row["cut"]) for row in rows
                          if row["inherited"] or row["cut"]],
                         [("doze", 1, 0), ("doze", 0, 1), ("main", 1, 1)])
        for form in WITH_MARKS:
            found = slices(self.tracks(form, *window))
            self.assertEqual((found[-1].start, found[-1].end), (first, last))
            self.assertEqual([piece.details["partial"] for piece in found
                              if "partial" in piece.details],
                             ["began earlier", "ends later", "began earlier, ends later"])

    def test_coroutines_under_each_selection(self):
        self.record(self.build(TESTS / "scenarios/coroutines.c"))
        rows = self.rows()
        middle = sorted(row["start_ns"] for row in rows)[len(rows) // 2]
        for flags in (["--from", f"{middle}ns"], ["--to", f"{middle}ns"], ["--compensate"],
                      ["--min-duration", "300ns"], ["--function", rows[0]["function"]]):
            with self.subTest(flags):
                self.assertNotIn(self.check_agreement(*flags), (rows, []))

    def test_a_selected_call_keeps_its_argument_and_marks(self):
        self.record(self.build("requests.c"))
        for flags in (["--function", "handle"], ["--min-duration", "1ns"]):
            self.assertEqual([row["argument"] for row in self.rows(*flags)
                              if row["function"] == "handle"], [7, 2**64 - 1])
            self.assertEqual([piece.details for piece in instants(self.tracks("perfetto", *flags))],
                             [{"value": 7}, {"value": 2**64 - 1}])


class Marks(ExportCase):
    def test_marks_spans_and_arguments(self):
        self.record(self.build("requests.c"))
        for form, largest in (("perfetto", 2**64 - 1), ("chrome", str(2**64 - 1))):
            calls, spans, marks = self.tracks(form)
            self.assertEqual(calls.name, 'late "name"\\xfe')
            self.assertEqual([piece.details["argument"] for piece in slices([calls])
                              if piece.path[-1] == "handle"], [7, largest])
            self.assertEqual([(piece.path, piece.details) for piece in marks.slices],
                             [(('cache "miss",\\x0a\\xff',), {"value": value})
                              for value in (7, largest)])
            self.assertEqual([(piece.path, piece.details["value"]) for piece in spans.slices],
                             [(("request", "=parsing, <b>"), 0), (("request",), 7),
                              (("request", "=parsing, <b>"), 0), (("request",), largest)])
        self.assertEqual(outline(self.tracks("speedscope")), outline([calls, spans]))
        self.assertEqual([(row["function"], row["argument"], row["span"], row["span_value"])
                          for row in self.rows()][3:],
                         [("accept_request", "", "", ""), ("parse", "", "'=parsing, <b>", 0),
                          ("handle", 2**64 - 1, "request", 2**64 - 1), ("main", "", "", "")])

    def test_more_names_than_perfetto_keeps(self):
        self.record(self.build("requests.c"), 140000)
        tracks = self.tracks("perfetto")
        self.assertEqual([piece.path[0] for piece in instants(tracks)][:-2],
                         [str(number) for number in range(140000, 0, -1)])
        self.assertEqual(outline(tracks), outline(self.tracks("chrome")))

    def test_payloads(self):
        self.record(self.build("values.c"))
        for form in WITH_MARKS:
            found = [(piece.path[0], piece.details) for piece in instants(self.tracks(form))]
            self.assertEqual(found[1:3], [("custom event", {"data": "swapped"}),
                                          ("typed event", {"type": 7, "data": 'a"\\x1b\\x00z'})])
            self.assertEqual(found[-1][1]["full_size"], 100000)


class Inputs(ExportCase):
    def test_xray_logs_keep_their_times(self):
        records = [Record(ENTER_ARG, 1, 1000, args=(5, 6)), *call(2, 1001, 3500),
                   Record(EXIT, 1, 5 * 10**9), *call(2, 1200, 1200, tid=8)]
        for log in (basic_log(records), fdr_log(records)):
            (self.dir / "log").write_bytes(log)
            self.assertEqual(
                [[row[key] for key in ("process", "thread", "function", "start_ns", "duration_ns",
                                       "self_ns", "argument")]
                 for row in self.check_agreement("log")],
                [[9, 7, "#2", 1, 2499, 2499, ""], [9, 7, "#1", 0, 4999999000, 4999996501, 5],
                 [9, 8, "#2", 200, 0, 0, ""]])
            for form in WITH_MARKS:
                second, warning = instants(self.tracks(form, "log"))
                self.assertEqual((second.path, second.details), (("argument",), {"value": 6}))
                self.assertIn("has no names", warning.path[0])
        self.export("pprof", "log")
        self.assertIn("has no names", self.pprof("-comments"))
        self.assertIn("when it was recorded", self.fluoro(
            "export", "-f", "calls-csv", "--clock", "wall", "log", status=1).stderr)

    def test_xray_events_outside_calls(self):
        (self.dir / "log").write_bytes(fdr_log([
            Record(CUSTOM, 0, 10, data=b"first"), Record(ENTER, 1, 20), Record(EXIT, 1, 30),
            Record(TYPED, 0, 40, data=b"last", type=3)]))
        for form in WITH_MARKS:
            self.assertEqual([piece.details for piece in instants(self.tracks(form, "log"))][:2],
                             [{"data": "first"}, {"type": 3, "data": "last"}])

    def test_a_profile_has_only_paths(self):
        path = struct.pack("<iiQQ", 1, 0, 3, 900)
        (self.dir / "log").write_bytes(struct.pack("<4Q", 0x7872617970726f66, 0x20180424, 1, 9) +
                                       struct.pack("<IIQ", 16 + len(path), 0, 7) + path)
        self.assertEqual(self.pprof_stacks("calls", "log"), {"#1": 3})
        for form in [*READERS, "calls-csv"]:
            self.assertIn("is a profile",
                          self.fluoro("export", "-f", form, "log", status=1).stderr)

    def test_traces_with_the_same_process_ids_stay_apart(self):
        self.record(self.build(TESTS / "scenarios/coroutine_migrates.c"), flags=["-o", "one"])
        (self.dir / "t,wo").symlink_to("one")
        rows = self.check_agreement("one", "t,wo")
        self.assertEqual(Counter(row["trace"] for row in rows), {"one": 10, "t,wo": 10})
        pid, = {row["process"] for row in rows}
        for form in WITH_MARKS:
            tracks = self.tracks(form, "one", "t,wo")
            self.assertEqual(Counter((track.process, track.pid == pid) for track in tracks),
                             {("one: ./prog", True): 3, (f"t,wo: ./prog (pid {pid})", False): 3})

    def test_wall_clock_orders_traces(self):
        self.build("act.c")
        moments = [time.time_ns()]
        for name in ("first", "second"):
            self.record("./prog", "nap", 20, flags=["-o", name])
            moments.append(time.time_ns())
        arguments = ["--clock", "wall", "second", "first"]
        second, first = (row["start_ns"] for row in self.rows(*arguments))
        self.assertTrue(moments[0] < first < moments[1] < second < moments[2])
        self.assertEqual({piece.start for piece in slices(self.tracks("perfetto", *arguments))},
                         {first, second})

    def test_a_trace_without_events(self):
        self.record(self.build("act.c"), flags=["--skip", "*", "-o", "log"])
        self.assertEqual(self.rows("log"), [])
        for form in READERS:
            self.assertEqual(self.tracks(form, "log"), [])
        self.assertIn(b"no events", gzip.decompress(self.export("pprof", "log").read_bytes()))

    def test_hostile_names_stay_text(self):
        self.build("names.cpp")
        subprocess.run([b"objcopy", b"--redefine-sym", b"_Z7formulav='quote\\", b"--redefine-sym",
                        b'_Z6quotedv=a"b,c</script>\x1b[31m\n\xff\xc3\xa9', b"prog"],
                       cwd=self.dir, check=True)
        self.record("./prog")
        names = {row["function"] for row in self.check_agreement()}
        self.assertLessEqual({'a"b,c</script>\\x1b[31m\\x0a\\xff\xe9', "'quote\\"}, names)
        loaded = self.succeed(ROOT / "scripts/clickhouse", "--query",
                              "SELECT function FROM calls FORMAT TSVRaw", "trace.fluoro",
                              env={"FLUORO": FLUORO}, encoding="utf-8")
        self.assertEqual(set(loaded.stdout.splitlines()), names)


class Fleet(ExportCase):
    def test_clickhouse_gives_percentiles_per_host(self):
        self.build("act.c")
        hosts = {"web1": 101, "web2": 1001, "web3": 5001}
        for host, count in hosts.items():
            self.record("./prog", "calls", count, flags=["-o", f"{host}.fluoro"])
        shown = self.succeed(ROOT / "scripts/clickhouse", *(f"./{host}.fluoro" for host in hosts),
                             env={"FLUORO": FLUORO}, encoding="utf-8").stdout
        table = [line.replace("\u2502", " ").split() for line in shown.splitlines()]
        for host, count in hosts.items():
            times = sorted(row["duration_ns"] for row in self.rows(f"{host}.fluoro")
                           if row["function"] == "leaf")
            self.assertIn(["leaf", host, *map(str, (
                count, times[count // 2], times[count * 99 // 100], times[-1]))], table)


class Output(ExportCase):
    def setUp(self):
        super().setUp()
        self.record(self.build("act.c"), "calls", 40000)

    def test_standard_output_is_the_same_as_a_file(self):
        for form in FORMATS:
            (self.dir / "out").write_bytes(bytes(9000000))
            piped = subprocess.check_output([FLUORO, "export", "-f", form], cwd=self.dir)
            self.assertEqual(self.export(form).read_bytes(), piped)

    def test_binary_never_reaches_a_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        for form, status in (("perfetto", 2), ("pprof", 2), ("folded", 0)):
            self.assertEqual(subprocess.run([FLUORO, "export", "-f", form], cwd=self.dir,
                                            stdout=theirs, stderr=subprocess.DEVNULL).returncode,
                             status)
            self.fluoro("export", "-f", form, "-o", os.ttyname(theirs), status=status)
        self.assertTrue(os.read(ours, 100).startswith(b"main"))

    def test_inputs_are_never_overwritten(self):
        os.link(self.dir / "trace.fluoro", self.dir / "alias")
        before = [(self.dir / name).read_bytes() for name in ("alias", "prog")]
        for form in FORMATS:
            for arguments in (["-o", "alias"], ["-o", "alias", "missing", "trace.fluoro"],
                              ["-o", "prog", "-m", "./prog"]):
                self.assertIn("is an input",
                              self.fluoro("export", "-f", form, *arguments, status=2).stderr)
            self.succeed("sh", "-c", f'"$0" export -f {form} >>alias', FLUORO, status=2)
        self.assertEqual([(self.dir / name).read_bytes() for name in ("alias", "prog")], before)

    def test_write_errors(self):
        for form in FORMATS:
            for path, cause in (("/dev/full", "No space"), ("missing/out", "No such file")):
                self.assertIn(f"cannot write {path}: {cause}",
                              self.fluoro("export", "-f", form, "-o", path, status=1).stderr)
            self.assertIn("No space", self.succeed(
                "sh", "-c", f'"$0" export -f {form} >/dev/full', FLUORO, status=1).stderr)

    def test_a_failure_leaves_no_partial_file(self):
        out = self.dir / "out"
        for form in FORMATS:
            out.write_text("earlier")
            self.export(form, "missing", status=1)
            self.assertEqual(out.read_text(), "earlier")
            out.unlink()
            self.assertFalse(self.export(form, "missing", status=1).exists())
        out.write_text("earlier")
        self.assertFalse(self.export("chrome", "trace.fluoro", "missing", status=1).exists())

    def test_flags_that_do_not_apply_are_refused(self):
        for arguments in ([], ["-f", "chrome", "-w", "calls"], ["-f", "chrome", "--clock", "wall"]):
            self.fluoro("export", *arguments, status=2)


if __name__ == "__main__":
    unittest.main()
