"""Seeded random logs give the same output as llvm-xray 22."""

import unittest
from collections import Counter

from logs import (CUSTOM, TYPED, ToolCase, basic_log, fdr_log, named_vertices, random_records,
                  sorted_lines, yaml_log)

STATISTICS = ["count", "min", "med", "90p", "99p", "max", "sum"]
WRITERS = [basic_log, fdr_log, yaml_log]


class RandomLogs(ToolCase):
    def logs(self, seeds, writers=WRITERS, **options):
        for seed in seeds:
            records = random_records(seed, **options)
            yield seed, self.write(writers[seed % len(writers)](records), f"seed-{seed}")

    def test_account(self):
        for seed, log in self.logs(range(6), [basic_log, yaml_log], threads=3):
            self.assertIn("Functions with latencies: 6", self.same("account", log).stdout)
            self.same("account", log, "-f", "csv", "-s", STATISTICS[1 + seed], "-r", "dsc", "-p=4")
            self.same("account", log, "--recursive-calls-only", "-f=csv")

    def test_lost_exits(self):
        for _, log in self.logs(range(10, 16), lost_exits=0.1):
            self.assertEqual(self.same("account", log).returncode, 1)
            self.same("account", log, "-k")
            self.same("account", log, "-kd", "-f", "csv")
            self.same("stack", log, "-k")
            for flags in (["-k"], ["-d"], []):
                self.same("graph", log, "-e", "sum", "-v", "count", *flags, view=sorted_lines)

    def test_exits_whose_entries_were_overwritten(self):
        for seed in range(3):
            log = self.write(WRITERS[seed](random_records(seed, lost_exits=0.1)[40:]))
            for flags in (["-d"], ["-k", "-d"]):
                self.same("account", log, *flags)
                self.same("graph", log, *flags, view=sorted_lines)
            self.same("stack", log)
            self.same("stack", log, "-k")

    def test_stack(self):
        for _, log in self.logs(range(20, 23)):
            self.assertIn("Sum: ", self.same("stack", log).stdout)
            self.same("stack", log, "--per-thread-stacks")
            self.same("stack", log, "--all-stacks", "--stack-format=flame")
        flame = ["--all", "--stack-format", "flame"]
        for _, log in self.logs(range(23, 26), threads=3):
            self.same("stack", log, *flame, "--aggregation-type=count", view=sorted_lines)
            # llvm-xray can crash when it merges threads, so its unmerged lines are summed here.
            sums = Counter()
            for line in self.same("stack", log, *flame, view=sorted_lines).stdout.splitlines():
                path, time = line.partition(";")[2].split()
                sums[path] += int(time)
            merged = self.tool("stack", log, *flame, "--aggregate-threads").stdout
            self.assertEqual(sorted_lines(merged), sorted(f"{p} {t}" for p, t in sums.items()))

    def test_graph(self):
        for seed, log in self.logs(range(7), threads=3):
            flags = [f"-{letter}={STATISTICS[(seed + i) % 7]}" for i, letter in enumerate("evcb")]
            self.assertIn("->", self.same("graph", log, *flags, view=sorted_lines).stdout)

    def test_graph_diff(self):
        other = self.write(basic_log(random_records(99, count=40), frequency=2 * 10**9), "other")
        for seed, log in self.logs(range(7), threads=2):
            flags = [f"-{letter}={STATISTICS[(seed + i) % 7]}" for i, letter in enumerate("evcb")]
            files = [log, other] if seed % 2 else [other, log]
            self.same("graph-diff", *files, *flags[seed % 3:], view=named_vertices)

    def test_convert(self):
        for _, log in self.logs(range(30, 36), threads=3):
            self.same("convert", log, "-f", "yaml")
            self.same("convert", log, "-f", "yaml", "-y", "--sort=false", view=sorted_lines)
        for _, log in self.logs(range(36, 42)):
            self.same("convert", log, "-f", "trace_event", view=sorted_lines)

    def test_every_version_and_byte_order(self):
        for version in range(1, 6):
            events = [CUSTOM, TYPED][:1 + (version == 5)]
            records = random_records(version, threads=2, events=events)
            log = self.write(fdr_log(records, version))
            self.assertIn("custom-event", self.same("convert", log, "-f", "yaml").stdout)
            self.same("fdr-dump", log)
            self.same("fdr-dump", "--verify", log, view=sorted_lines)
            swapped = self.write(fdr_log(records, version, ">"), "swapped")
            self.assertEqual(self.yaml(swapped), self.yaml(log))
        records = [record._replace(pid=0) for record in random_records(5, threads=2)]
        for version in range(1, 4):
            for order in "<>":
                log = self.write(basic_log(records, version, order=order))
                self.same("convert", log, "-f=yaml")

    def test_time_that_runs_backward(self):
        records = random_records(3)
        records = records[:1] + [r._replace(tsc=records[1].tsc + r.tsc % 1000) for r in records[1:]]
        log = self.write(basic_log(records, frequency=0))
        self.same("account", log)
        self.same("stack", log)
        self.same("convert", log, "-f", "yaml")
        self.same("graph", log, "-k", "-d", "-e", "max", view=sorted_lines)


if __name__ == "__main__":
    unittest.main()
