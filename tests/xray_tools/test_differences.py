"""Where llvm-xray is wrong: order, damage, size and round trips."""

import json
import random
import struct
import unittest

from logs import (CUSTOM, ENTER, ENTER_ARG, EXIT, TOOL, TYPED, Record, ToolCase, basic_log, call,
                  fdr_buffer, fdr_buffers, fdr_log, header, metadata, random_records, yaml_log)

THREE_CALLS = call(1, 10, 20) + call(2, 30, 40) + call(3, 50, 60)


class Order(ToolCase):
    def test_threads_and_buffers_come_in_any_order(self):
        records = random_records(1, count=900, threads=4)
        expected = self.tool("account", self.write(basic_log(records))).stdout
        buffers = fdr_buffers(records)
        random.Random(1).shuffle(buffers)
        for log in (basic_log(sorted(records, key=lambda r: -r.tid)),
                    header(5, 1) + b"".join(buffers)):
            result = self.tool("account", self.write(log))
            self.assertEqual((result.stdout, result.stderr), (expected, ""))

    def test_processes_may_share_a_thread_id(self):
        first, second = call(1, 10, 30, pid=1), call(2, 20, 40, pid=2)
        log = self.write(basic_log([first[0], second[0], first[1], second[1]]))
        self.assertEqual(self.counts(log), {1: 1, 2: 1})

    def test_a_leaf_is_a_leaf_whatever_other_threads_do(self):
        first, second = call(1, 10, 40, tid=1), call(2, 20, 30, tid=2)
        log = self.write(basic_log([first[0], *second, first[1]]))
        self.assertIn("Unique Stacks: 2", self.tool("stack", log).stdout)

    def test_open_calls_carry_over_to_the_next_file(self):
        start, end = (self.write(basic_log([r]), f"part{r.tsc}") for r in call(1, 10, 35))
        self.assertIn("Sum: 25", self.tool("stack", start, end).stdout)
        self.assertIn("Sum: 25", self.tool("stack", "-k", start, "absent", end).stdout)
        self.assertIn("'absent'", self.tool("stack", start, "absent", end, status=1).stderr)

    def test_sorting_more_than_fits_in_memory(self):
        count = 300_000
        event = Record(CUSTOM, 0, 4, tid=2, data=bytes(range(65, 91)) * 9000)
        threads = [[Record(i % 2, 1, 2 * i + tid, tid) for i in range(count)] for tid in (2, 1)]
        threads[0].insert(2, event)
        log = self.write(fdr_log(threads[0] + threads[1], size=5000))
        self.tool("convert", log, "-o", "sorted")
        records = list(struct.iter_unpack("<8xQI12x", (self.dir / "sorted").read_bytes()[32:]))
        self.assertEqual(records, [(i + 1, 1 + i % 2) for i in range(2 * count)])
        self.assertIn(event.data.decode(), self.yaml(log).splitlines()[12])
        error = self.tool("convert", log, "-o", "sorted", env={"TMPDIR": "absent"}, status=1).stderr
        self.assertIn("temporary file in absent", error)


class Errors(ToolCase):
    def test_keep_going_prints_a_bounded_amount(self):
        records = [Record(ENTER, 1, 1)] * 30_000 + [Record(EXIT, 2, 2)] * 30_000 + call(3, 3, 4)
        log = self.write(basic_log(records))
        for command in ("account", "graph"):
            result = self.tool(command, "-k", "-d", log)
            self.assertIn("#3", result.stdout)
            self.assertIn("29,999 more exits had no matching entry", result.stderr)

    def test_trace_event_ignores_an_exit_with_no_entry(self):
        log = self.write(basic_log([Record(ENTER, 1, 1000), Record(EXIT, 2, 2000),
                                    Record(EXIT, 1, 3000)]))
        events = json.loads(self.tool("convert", "-f", "trace_event", log).stdout)["traceEvents"]
        self.assertEqual([(e["ph"], e["ts"]) for e in events], [("B", "1.0000"), ("E", "3.0000")])

    def test_statistics_that_are_zero(self):
        log = self.write(basic_log(call(1, 5, 5) + call(1, 5, 10)))
        self.assertIn('[label="0.000000e+00" color="#FFF7EC"]',
                      self.tool("graph", log, "-e", "min", "-c", "min").stdout)
        self.assertIn('label="0.00%" color="#F7F7F7"',
                      self.tool("graph-diff", log, log, "-e", "min", "-c", "min").stdout)

    def test_graph_diff_keeps_going(self):
        good = self.write(basic_log(THREE_CALLS), "good")
        bad = self.write(basic_log(THREE_CALLS[1:]), "bad")
        self.tool("graph-diff", good, bad, "-k1", status=1)
        self.tool("graph-diff", good, bad, "-k", "-k2=false", status=1)
        self.assertIn('[label="#1" color="#FF0000"]',
                      self.tool("graph-diff", good, bad, "-k2").stdout)

    def test_sort_by_name(self):
        log = self.write(basic_log(call(9, 1, 2) + call(10, 3, 4)))
        self.assertEqual(list(self.counts(log, "-s", "func")), [10, 9])


class Damage(ToolCase):
    def assert_partial(self, content, counts, cause):
        log = self.write(content)
        self.assertEqual(self.counts(log), counts)
        self.assertIn(cause, self.tool("account", log).stderr)
        self.assertIn(cause, " ".join(self.report(log)["warnings"]))

    def test_basic(self):
        log = basic_log(THREE_CALLS)
        self.assert_partial(log[:-5], {1: 1, 2: 1}, "cut short inside the record at byte 192")
        self.assert_partial(log[:96] + b"\xff" + log[97:], {1: 1, 3: 1}, "byte 96, has an unknown")

    def test_fdr(self):
        start, (one, two, three) = header(5, 1), fdr_buffers(THREE_CALLS, 2)
        self.assert_partial(start + one + two + three[:-3], {1: 1, 2: 1}, "cut short")
        self.assert_partial(start + one + two[:80] + b"\x7f" + two[81:] + three, {1: 1, 3: 1},
                            "Unknown metadata record kind 63 at offset 208")
        self.assert_partial(start + one + bytes(32) + two[32:] + three, {1: 1, 3: 1}, "offset 128")
        short = metadata(7, "Q", len(two) - 20) + two[16:-4]
        self.assert_partial(start + one + short + three, {1: 1, 3: 1}, "past the end of its buffer")
        huge = metadata(7, "Q", 80) + two[16:80] + metadata(5, "ii", 2**30, 0)
        self.assert_partial(start + one + huge, {1: 1}, "the limit is 16,777,216 bytes")

    def test_yaml(self):
        self.assert_partial(yaml_log(THREE_CALLS)[:-40], {1: 1, 2: 1}, "invalid YAML")
        self.assert_partial(yaml_log(THREE_CALLS) * 2, {1: 1, 2: 1, 3: 1}, "more follows")

    def test_every_prefix_is_read_or_refused(self):
        records = random_records(2, count=8, events=[CUSTOM, TYPED])
        for whole in (fdr_log(records, size=4), fdr_log(records, 1, size=4)):
            for size in range(0, len(whole), 7):
                log = self.write(whole[:size])
                for command in (["convert", "-f", "yaml"], ["fdr-dump", "--verify"]):
                    result = self.attempt(TOOL, *command, log)
                    self.assertEqual(result.returncode != 0, "llvm-xray: " in result.stderr
                                     and "warning" not in result.stderr, (size, result.stderr))

    def test_the_real_cause_is_given(self):
        text = yaml_log(THREE_CALLS)
        for content, cause in [
                (b"ab", "File 'log' too small for XRay."),
                (header(3, 0), "a header and no records"),
                (header(5, 1), "a header and no records"),
                (header(3, 0)[:20], "cut short inside its header"),
                (header(4, 0) + bytes(32), "Unsupported version for Basic/Naive Mode logging: 4"),
                (b"just some text", "neither an XRay log nor a Fluoro trace"),
                (text.replace(b"version: 1", b"version: 6"), "Unsupported XRay file version: 6"),
                (text.replace(b"tsc: 50", b"tsc: 5e1"), "log:13: tsc: expected a whole number"),
                (text.replace(b"tsc: 50", b"time: 50"), "not 'time'"),
                (text.replace(b"tsc: 50, ", b""), "log:13: the key 'tsc' is missing"),
                (b"header: " + b"[" * 100_000, "expected a mapping")]:
            self.assertIn(cause, self.tool("account", self.write(content), status=1).stderr)

    def test_profile(self):
        def profile(calls):
            body = struct.pack("<2iQQ3iQQ", 1, 0, 1, 100, 2, 1, 0, calls, 31)
            return (struct.pack("<4Q", 0x7872617970726F66, 0x20180424, 0, 9)
                    + struct.pack("<IIQ", 16 + 2 * len(body), 0, 7) + 2 * body)

        self.assertEqual(self.stacks(self.write(profile(3)), weight="time"),
                         {"#1": 138, "#1;#2": 62})
        self.assertEqual(self.calls(self.write(profile(3)[:-1])), {"#1": 2, "#2": 3})
        self.assertIn("limit", self.fluoro("report", self.write(profile(2**60)), status=1).stderr)


class RoundTrips(ToolCase):
    def test_yaml_output_reads_back(self):
        payloads = [b"", b"a, b", b"\xff\0\xfe\x80", b"\x7f", "é\u2028".encode(), b"# x", b"1e3"]
        records = [Record(ENTER_ARG, 1, 1, args=(2**64 - 1,))]
        records += [Record(TYPED, 0, 2, data=data, type=4) for data in payloads]
        text = self.yaml(self.write(header(5, 1) + fdr_buffer(records)))
        self.assertEqual(text.count("typed-event"), len(payloads))
        self.assertIn("data: !!binary /wD+gA== }", text)
        for saved in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"),
                      text.encode("utf-16")):
            self.assertEqual(self.yaml(self.write(saved)), text)

    def test_yaml_in_any_style(self):
        log = self.write(b"records:\n- kind: function-enter\n  tsc: 0x10\n  cpu: 0\n  type: 0\n"
                         b"- {kind: 'function-exit', tsc: 030, cpu: 0, type: 0} # octal\n"
                         b"header: {version: 1, type: 0, constant-tsc: yes, nonstop-tsc: no,\n"
                         b"  cycle-frequency: 0}\n")
        self.assertIn(" 8.000000]", self.same("account", log).stdout)

    def test_raw_output_keeps_arguments_and_reads_back(self):
        records = random_records(4, threads=2)
        self.tool("convert", self.write(fdr_log(records)), "-o", "raw")
        self.assertEqual((self.dir / "raw").read_bytes()[32:], basic_log(records)[32:])
        self.same("account", "raw")


if __name__ == "__main__":
    unittest.main()
