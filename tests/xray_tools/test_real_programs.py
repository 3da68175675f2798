"""Binaries and logs made on the spot, with clang and LLVM's own runtime."""

import re
import unittest
from pathlib import Path

from logs import ENTER, TAIL, TOOL, Record, ToolCase, basic_log, call, sorted_lines
from support import CLANGS, SLEDS

WORKLOAD = Path(__file__).with_name("workload.cpp")
CALLS = {"work": 1, "jumps": 20, "target": 20, "leaves": 20, "descend(int)": 50}
TWO_FUNCTIONS = b"int one(int x) { return x + 1; }\nint two(int x) { return x * 3; }\n"


class RealPrograms(ToolCase):
    def compile(self, *flags, clang="clang-22"):
        self.succeed(clang.replace("g", "g++"), "-O2", *SLEDS, *flags, WORKLOAD, "-o", "prog")

    def log(self, mode):
        options, arguments = f"xray_logfile_base={mode}.", [mode]
        if mode == "xray-basic":
            options, arguments = f"{options} patch_premain=true xray_mode={mode}", []
        self.succeed("./prog", *arguments, env={
            "XRAY_OPTIONS": options, "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0"})
        return next(self.dir.glob(f"{mode}.*")).name

    def test_same_output_as_llvm_xray(self):
        for clang, flags in zip(CLANGS, (["-g"], [], ["-g", "-no-pie"])):
            self.compile(*flags, clang=clang)
            self.assertIn("descend(int)", self.same("extract", "prog", "-s").stdout)
            self.same("extract", "prog", "-s", "--no-demangle")
            for mode in ("xray-basic", "xray-fdr"):
                log = self.log(mode)
                self.assertIn("measure<int>", self.same("account", log, "-m", "prog").stdout)
                self.same("stack", log, "-m", "prog")
                self.same("graph", log, "-m", "prog", "-e=99p", "-v=sum", view=sorted_lines)
                self.same("convert", log, "-m", "prog", "-y", "-f", "yaml")
                self.same("convert", log, "-m=prog", "-yf", "trace_event", view=sorted_lines)
                if mode == "xray-fdr":
                    self.same("fdr-dump", log)
                    self.same("fdr-dump", log, "--verify")
                (self.dir / log).unlink()
        self.tool("extract", "prog", "-o", "map.yaml")
        self.same("extract", "map.yaml", "-s")
        self.succeed("strip", "prog")
        self.assertIn("@(", self.same("account", self.log("xray-fdr"), "-m", "prog").stdout)

    def test_fluoro_reads_every_mode(self):
        self.compile("-g", "-fxray-modes=xray-basic,xray-fdr,xray-profiling")
        for mode in ("xray-basic", "xray-fdr", "xray-profiling"):
            log = self.log(mode)
            calls = self.calls("-m", "prog", log)
            self.assertEqual({name: calls[name] for name in CALLS}, CALLS, mode)
            stacks = self.stacks("-m", "prog", log)
            self.assertEqual(stacks["work;descend(int);descend(int)"], 15)
            # A profile has already put the target of a tail call beside its caller.
            self.assertEqual(stacks["work;target" if "prof" in mode else "work;jumps;target"], 20)
            self.assertEqual(stacks["work;jumps"], 20, "`leaves` jumps into libc, not to `jumps`")
            functions = self.functions("-m", "prog", log)
            self.assertEqual(sum(row["self_ns"] for row in functions.values()),
                             functions["work"]["total_ns"])
            self.assertIn("jumps", self.fluoro("tree", "-m", "prog", log).stdout)
            self.assertIn("an XRay", self.fluoro("info", log).stdout)
        self.assertIn("fluoro report", self.tool("account", log, status=1).stderr)

    def test_wrong_binary_is_noticed(self):
        self.succeed("clang-22", *SLEDS, "-shared", self.write(TWO_FUNCTIONS, "two.c"), "-oprog")
        fits, does_not = (self.write(basic_log(call(id, 1, 2)), f"log{id}") for id in (2, 3))
        self.assertEqual(self.report("-m", "prog", fits)["warnings"], [])
        self.assertIn("cannot have written", self.report("-m", "prog", does_not)["warnings"][0])
        tail = self.write(basic_log([Record(ENTER, 1, 1), Record(TAIL, 1, 2), *call(2, 3, 4)]))
        self.assertIn("which makes none", self.report("-m", "prog", tail)["warnings"][0])
        self.assertIn("-m BINARY", self.report(fits)["warnings"][0])

    def test_fluoro_traces_are_inputs(self):
        self.compile("-g")
        self.record("./prog")
        table = self.tool("account", "trace.fluoro", "-f", "csv").stdout
        counts = {name: int(n) for n, name in re.findall(r'(?m)^\d+,(\d+),.*"(.*)"$', table)}
        self.assertEqual({name: counts[name] for name in CALLS}, CALLS)
        self.assertIn("workload.cpp:", table)
        self.tool("convert", "trace.fluoro", "-o", "basic")
        self.assertEqual(self.counts("basic"), self.counts("trace.fluoro"))
        self.same("account", "basic")
        flame = ["--all", "--stack-format=flame", "--aggregation-type=count"]
        self.assertIn("work;target; 20", self.tool("stack", "trace.fluoro", *flame).stdout)

    def test_object_files(self):
        self.write(TWO_FUNCTIONS, "two.c")
        for target in ("x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu",
                       "x86_64-apple-macos", "arm64-apple-macos"):
            self.succeed("clang-22", f"--target={target}", "-O2", "-ffunction-sections", *SLEDS,
                         "-c", "two.c")
            sleds = re.findall(r"id: (\d), .* kind: function-(\w+), .* function-name: (\w+)",
                               self.tool("extract", "-s", "two.o").stdout)
            self.assertEqual(sleds, [("1", "enter", "one"), ("1", "exit", "one"),
                                     ("2", "enter", "two"), ("2", "exit", "two")], target)
        whole = (self.dir / "two.o").read_bytes()
        self.assertIn("cut short", self.tool("extract", self.write(whole[:200]), status=1).stderr)

    def test_typed_event_sleds(self):
        self.write(b'int main(void) { __xray_typedevent(1, "x", 1); }', "typed.c")
        self.succeed("clang-22", *SLEDS, "-fxray-always-emit-typedevents", "typed.c", "-o", "prog")
        sleds = self.tool("extract", "prog").stdout
        self.assertIn("kind: typed-event", sleds)
        self.assertEqual(self.tool("extract", self.write(sleds.encode())).stdout, sleds)

    def test_names_stay_text(self):
        self.write(b"int plain(void) { return 1; }", "odd.c")
        self.succeed("clang-22", *SLEDS, "-c", "odd.c")
        self.succeed("objcopy", "--redefine-sym", 'plain=+a"b\\c;{d|e}<f>\x1b[2J', "odd.o")
        log = self.write(basic_log(call(1, 1, 2)))
        for arguments, expected in [
                (["account", "-f", "csv"], r'''"'+a""b\c;{d|e}<f>\x1b[2J"'''),
                (["account"], r'+a"b\c;{d|e}<f>\x1b[2J'),
                (["stack", "--all", "--stack-format=flame"], r'+a"b\c\x3b{d|e}<f>\x1b[2J; 1'),
                (["graph", "-v", "count"], r'"{+a\"b\\c;\{d\|e\}&lt;f&gt;\\x1b[2J|1}"'),
                (["convert", "-yf", "trace_event"], r'"+a\"b\\c;{d|e}<f>\u001b[2J"'),
                (["convert", "-yf", "yaml"], r'"+a\"b\\c;{d|e}<f>\e[2J"')]:
            self.assertIn(expected, self.tool(*arguments, "-m", "odd.o", log).stdout)

    def test_maps_that_cannot_be_read(self):
        for path in ("absent", self.write(b"", "empty"), TOOL):
            self.assertEqual(self.same("extract", path).returncode, 1)
            for command in ("account", "stack", "graph", "convert"):
                self.same(command, self.write(basic_log(call(1, 1, 2))), "-m", path)
        error = self.tool("extract", self.write(b"- { id: 1, colour: red }"), status=1).stderr
        self.assertRegex(error, "Failed loading YAML document from 'log'.\nlog:1: .*'colour'")


if __name__ == "__main__":
    unittest.main()
