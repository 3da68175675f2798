"""What the numbers mean, and how they are printed."""

import csv
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
import unittest

from support import FLUORO, Case

MS = 1000000


class Meanings(Case):
    """Sleeps give lower bounds; the rest are identities that hold however slow the machine is."""

    def test_times(self):
        for clock in ("counter", "monotonic"):
            self.record(self.build("timed.c"), env={"FLUORO_CLOCK": clock})
            rows = self.functions()
            total = {name: row["total_ns"] for name, row in rows.items()}
            self.assertGreaterEqual(rows["nap"]["self_ns"], 10 * MS)
            self.assertEqual(rows["recurse"]["calls"], 10)
            self.assertEqual(total["recurse"], rows["recurse"]["max_ns"])
            self.assertEqual(total["recurse"], rows["recurse"]["self_ns"] + total["nap"])
            self.assertEqual(total["tail_caller"],
                             rows["tail_caller"]["self_ns"] + total["tail_callee"])
            for name in ("tail_out", "jumper"):
                self.assertGreaterEqual(total[name] - rows[name]["uncertain_ns"], 10 * MS, name)
            for name in ("main", "nap", "tail_out", "tail_caller", "catcher"):
                self.assertEqual(rows[name]["uncertain_ns"], 0, name)
            self.assertGreaterEqual(rows["main"]["self_ns"], 300 * MS)
            self.assertLess(total["suspended"], rows["main"]["self_ns"])
            self.assertEqual(sum(row["self_ns"] for row in rows.values()),
                             total["main"] + total["suspended"])
        self.assertIn("clock_gettime", self.fluoro("info").stdout)
        self.record(self.build("timed.c"), flags=["--no-exact-tails"])
        self.assertRegex(self.fluoro("report").stdout, r"ms\? .* tail_out")


class Output(Case):
    def setUp(self):
        super().setUp()
        self.record(self.build("act.c"), "calls", 1500, "threads", 2, "descend", 100)

    def test_csv_agrees_with_json(self):
        only_json = ("unknown_ns", "sample_count", "samples")
        for flags in ([], ["--per-thread"]):
            rows = csv.DictReader(self.fluoro("report", "-f", "csv", *flags).stdout.splitlines())
            self.assertEqual(list(rows), [{key: {"False": "false", "None": ""}.get(str(value),
                                                                                   str(value))
                                           for key, value in row.items() if key not in only_json}
                                          for row in self.report(*flags)["functions"]])

    def test_sort_and_top(self):
        for key in ("self", "total", "min", "p50", "p90", "p99", "max"):
            values = [row[f"{key}_ns"] for row in self.report("--sort", key)["functions"]]
            self.assertEqual(values, sorted(values, reverse=True))
        self.assertEqual(list(self.calls("--sort", "name")), ["calls", "descend", "leaf", "main"])
        self.assertEqual(self.calls("--sort", "calls", "--top", 2), {"leaf": 1520, "descend": 100})
        self.assertIn("... and 3 more", self.fluoro("report", "--top", 1).stdout)

    def test_per_thread(self):
        rows = [row for row in self.report("--per-thread")["functions"] if row["name"] == "leaf"]
        self.assertEqual(sorted(row["calls"] for row in rows), [10, 10, 1500])
        self.assertEqual(len({row["thread"] for row in rows}), 3)
        self.assertEqual({row["thread_name"] for row in rows}, {"prog"})

    def test_traces_merge_by_name(self):
        self.record(self.build("act.c", "-O0", output="other"), "calls", 80, flags=["-o", "second"])
        self.assertEqual(self.calls("trace.fluoro", "second")["leaf"], 1600)

    def test_tree(self):
        lines = self.fluoro("tree", "--max-depth", 3).stdout.splitlines()
        for ending in ("    1  main", "1,500      leaf", "   20    leaf", "    1      descend ..."):
            self.assertTrue(any(line.endswith(ending) for line in lines), (ending, lines))
        self.assertNotIn("leaf", self.fluoro("tree", "--min-share", "100%").stdout)

    def test_folded_depth_keeps_the_time(self):
        whole, cut = self.stacks(weight="time"), self.stacks("--max-depth", 1, weight="time")
        self.assertEqual(set(cut), {"main", "calls"})
        self.assertEqual(sum(cut.values()), sum(whole.values()))

    def test_export_to_a_file(self):
        self.fluoro("export", "-f", "folded", "-w", "calls", "-o", "out")
        self.assertIn("main;calls;leaf 1500\n", (self.dir / "out").read_text())
        self.fluoro("export", "-f", "folded", "-o", "trace.fluoro", status=2)
        self.assertIn("No space", self.fluoro("export", "-f", "folded", "-o", "/dev/full",
                                              status=1).stderr)
        self.assertEqual(self.calls()["leaf"], 1520)

    def test_sleds(self):
        self.build("timed.c", output="timed")
        self.build("values.c", output="values")
        kinds = {}
        for binary in ("timed", "values"):
            for sled in json.loads(self.fluoro("sleds", "-f", "json", binary).stdout)["sleds"]:
                kinds.setdefault(sled["function"], []).append(sled["kind"])
        self.assertEqual([kinds[name] for name in ("tail_caller", "handle", "custom", "typed")],
                         [["entry", "tail"], ["entry-arg", "exit"], ["entry", "custom", "exit"],
                          ["entry", "typed", "exit"]])
        self.assertIn("not an ELF", self.fluoro("sleds", "trace.fluoro", status=1).stderr)


class Names(Case):
    HOSTILE = b'a"b,c;</script>\x1b[31m\n\xff'

    def setUp(self):
        super().setUp()
        self.build("names.cpp")
        subprocess.run([b"objcopy", b"--redefine-sym", b"_Z6quotedv=" + self.HOSTILE,
                        b"--redefine-sym", b"_Z7formulav=@SUM(A1)", b"prog"],
                       cwd=self.dir, check=True)
        self.record("./prog")

    def test_hostile_names_stay_text(self):
        self.assertIn('a"b,c;</script>\x1b[31m\n\\xff', self.calls())
        rows = csv.reader(self.fluoro("report", "-f", "csv").stdout.splitlines())
        self.assertLessEqual({'a"b,c;</script>\\x1b[31m\\x0a\\xff', "'@SUM(A1)"},
                             {row[0] for row in rows})
        self.assertIn('main;a"b,c\\x3b</script>\\x1b[31m\\x0a\\xff', self.stacks())
        for command in (["report"], ["tree"], ["sleds", "prog"]):
            self.assertIn("\\x1b[31m\\x0a\\xff", self.fluoro(*command).stdout)

    def on_terminal(self, command, columns, **env):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        subprocess.run([FLUORO, *command], cwd=self.dir, stdout=theirs, check=True,
                       env={"TERM": "xterm", **env})
        os.write(theirs, b"END")
        output = b""
        while not output.endswith(b"END"):
            output += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        return output.decode()

    def test_terminal_gets_colour_and_names_that_fit(self):
        for command in (["report"], ["tree", "--min-share", "0"]):
            piped = self.fluoro(*command, "--full-names").stdout
            self.assertNotIn("\x1b", piped)
            self.assertIn("std::allocator<char>", piped)
            self.assertIn("\x1b[1m", self.on_terminal(command, 100))
            fitted = self.on_terminal(command, 100, NO_COLOR="1")
            self.assertIn("shop::weigh<", fitted)
            self.assertLessEqual(max(map(len, fitted.splitlines())), 100)


if __name__ == "__main__":
    unittest.main()
