"""The everyday options: what to leave out of a recording, where it goes, and how it is shown."""

import re
import subprocess
import unittest

from server import ServerCase
from support import FLUORO

LAYERS = {"main": 1, "main;request": 20, "main;request;step": 10000,
          "main;request;step;leaf": 40000}


class Recording(ServerCase):
    def test_delay_keeps_the_open_calls(self):
        source = self.dir / "late.c"
        source.write_text("""#include <unistd.h>
            #define F(name, body) __attribute__((noinline)) void name(void) { body; sink++; }
            static volatile int sink;
            F(early, ) F(late, ) F(run, for (int i = 0; i < 50000; i++) early();
                                        usleep(1500000); late())
            int main(void) { run(); return 0; }""")
        self.build(source)
        for flags in ([], ["--ring", "64M"], ["--max-depth", 5]):
            self.record("./prog", flags=["--delay", "1400ms", *flags])
            self.assertEqual(self.stacks(), {"main;run;late": 1}, flags)
            self.assertEqual(self.report()["warnings"], [])
        said = self.record("./prog", flags=["--delay", "60s"]).stderr
        self.assertIn("no traced function ran after --delay", said)

    def test_max_size_lets_the_program_run_on(self):
        result = self.record(self.build("act.c"), "calls", 20000000, "say", "done",
                             flags=["--max-size", "256K"])
        self.assertEqual(result.stdout, "done\n")
        self.assertIn("reached --max-size", result.stderr)
        self.assertIn((self.dir / "trace.fluoro").stat().st_size, range(100 << 10, 256 << 10))
        self.assertEqual(self.report()["warnings"], [])
        self.assertIn(self.calls()["leaf"], range(1000, 20000000))
        self.assertEqual(self.functions()["main"]["unfinished"], 1)

    def test_a_streamed_trace(self):
        result = subprocess.run([FLUORO, "record", "-o", "-", self.build("act.c"), "calls", "5000",
                                 "say", "hello"], cwd=self.dir, capture_output=True, check=True)
        self.assertTrue(result.stderr.startswith(b"hello\n"))
        self.assertFalse((self.dir / "-").exists())
        (self.dir / "trace.fluoro").write_bytes(result.stdout)
        self.assertEqual((self.calls()["leaf"], self.report()["warnings"]), (5000, []))
        piped = subprocess.run([FLUORO, "report", "-"], input=result.stdout, capture_output=True)
        self.assertRegex(piped.stdout, rb"5,000 .* leaf")
        (self.dir / "trace.fluoro").write_bytes(result.stdout[:-10])
        self.assertIn("killed", " ".join(self.report()["warnings"]))

    def test_a_closed_stream_leaves_the_program_alone(self):
        self.build("act.c")
        result = self.succeed("sh", "-c", f"{FLUORO} record -o - ./prog calls 30000000 say done"
                                          "| head -c 10 >/dev/null")
        self.assertIn("done\n", result.stderr)

    def test_the_pid_in_the_name(self):
        self.record(self.build("layers.c"), 20, flags=["-o", "rank-%p.fluoro"])
        (trace,) = self.dir.glob("rank-*")
        self.assertRegex(self.fluoro("info", trace).stdout, rf"\n  {trace.stem[5:]}  ./prog 20")

    def test_by_source_file(self):
        (self.dir / "db").mkdir()
        (self.dir / "db/get.c").write_text("volatile int n; void get(void) { n++; }")
        (self.dir / "top.c").write_text("void get(void); int main(void) { get(); return 0; }")
        self.build(self.dir / "top.c", "db/get.c")
        self.succeed("gcc", "-O2", "-g", "top.c", "db/get.c", "-o", "plain")
        for command in (["./prog"], ["--patch", "./plain"]):
            for flags, kept in ((["--only-file", "db/*"], "get"),
                                (["--skip-file", "get.c"], "main")):
                self.fluoro("record", *flags, *command)
                self.assertEqual(set(self.calls()) & {"get", "main"}, {kept}, (command, flags))
        said = self.record("./prog", flags=["--skip-file", "et.c"]).stderr
        self.assertIn("'et.c' matches no source file", said)


class Reading(ServerCase):
    def setUp(self):
        super().setUp()
        self.record(self.build("layers.c"), 20)

    def test_hide(self):
        self.assertEqual(self.stacks(), LAYERS)
        self.assertEqual(self.stacks("--hide", "step", "--hide", "ma*"),
                         {"request": 20, "request;leaf": 40000})
        whole, hidden = self.functions(), self.functions("--hide", "step")
        self.assertEqual(hidden["request"]["self_ns"],
                         whole["request"]["self_ns"] + whole["step"]["self_ns"])
        self.assertIn("--hide 'setp' matches nothing that ran; nearest: step",
                      self.fluoro("tree", "--hide", "setp").stderr)

    def test_callers(self):
        text = self.fluoro("tree", "--callers", "step").stdout
        self.assertEqual(re.findall(r"100.0% +10,000  ( *\w+)", text),
                         ["step", "  request", "    main"])
        self.assertIn("nearest: step", self.fluoro("tree", "--callers", "stop", status=1).stderr)
        self.record(self.build("timed.c"))
        text = self.fluoro("tree", "--callers", "recurse").stdout
        self.assertRegex(text, r"100.0% +10  recurse\n.* 9    recurse\n")

    def test_mean_and_columns(self):
        leaf = self.functions()["leaf"]
        self.assertEqual(leaf["mean_ns"], leaf["total_ns"] // 40000)
        self.assertIn(leaf["p999_ns"], range(leaf["p99_ns"], leaf["max_ns"] + 1))
        text = self.fluoro("report", "--columns", "p999,calls,mean", "--sort", "calls").stdout
        self.assertRegex(text, r"p99.9 +Calls +Mean +Function.*\n.* 40,000 .* leaf")
        self.assertIn(" Mean ", self.fluoro("report", "--sort", "mean").stdout)
        self.assertIn("not 'p98'", self.fluoro("report", "-c", "calls,p98", status=2).stderr)

    def test_long_names_and_rust_traits(self):
        symbols = {"long": "_Z4workI" + "9Component" * 60 + "Evv",
                   "rust": "_ZN36_$LT$app..Count$u20$as$u20$Stage$GT$3run17h0123456789abcdefE"}
        (self.dir / "names.c").write_text("volatile int n;\n" + "".join(
            f'void f_{key}(void) __asm__("{symbol}");\n'
            f"__attribute__((noinline)) void f_{key}(void) {{ n++; }}\n"
            for key, symbol in symbols.items())
            + "int main(void) { f_long(); f_rust(); return 0; }")
        self.record(self.build(self.dir / "names.c"))
        for command in ("report", "tree", "calls"):
            self.assertIn("work<..>", self.fluoro(command).stdout)
            self.assertEqual(self.fluoro(command, "--full-names").stdout.count("Component"), 60)
        self.assertEqual(self.calls("--function", "Count::run"), {"<app::Count as Stage>::run": 1})
        self.record("./prog", flags=["--only", "app::Count::run"])
        self.assertEqual(len(self.calls()), 1)


if __name__ == "__main__":
    unittest.main()
