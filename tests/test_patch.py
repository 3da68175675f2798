"""`fluoro record --patch`, `--patch-library` and `--library-calls` on programs that it starts."""

import json
import os
import platform
import re
import shutil
import unittest
from pathlib import Path

from patching import PatchCase
from random_assembly import generate
from support import CLANG, FLUORO, ON_X86, TESTS

SHAPES = {
    "roomy": 10, "loops_to_entry": 10, "lone_return": 10, "red_zone_switch": 10, "reads_carry": 10,
    "calls_at_once": 10, "calls_at_once;tiny": 10, "tail_if_odd": 10, "tail_if_odd;tiny": 5,
    "tail_by_pointer": 10, "tail_by_pointer;tiny": 10, "trusts_callee": 10,
    "trusts_callee;tiny": 10,
}
LEFT_ALONE = {
    "returns_carry": "flags", "holds_data": "data", "owns_ending": "shares",
    "borrows_ending": "shares", "swaps_stack": "stacks", "one_byte": "no room",
    "runs_on": "runs on", "is_run_into": "runs on",
}
LIBRARIES = Path(f"/usr/lib/{platform.machine()}-linux-gnu")


@unittest.skipUnless(ON_X86, "ports/rewriting.py has the other CPUs' assembly")
class Shapes(PatchCase):
    def test_each_is_traced_or_left_alone_with_a_reason(self):
        for flags in ([], ["-no-pie", "-fno-pie"], ["-fuse-ld=mold"]):
            with self.subTest(flags):
                program = self.compile("shapes.c", *flags)
                refused = {name: why for name, why in self.reasons(program).items() if why}
                self.assertEqual(set(refused), set(LEFT_ALONE))
                for name, word in LEFT_ALONE.items():
                    self.assertIn(word, refused[name])
                result = self.patch(program)
                self.assertEqual(result.stdout, self.succeed(program).stdout)
                self.assertEqual({path.partition("run_round;")[2]: count for path, count
                                  in self.stacks().items() if "run_round;" in path}, SHAPES)
                self.assertRegex(result.stderr, r"8 of \d+ functions .* cannot be patched")
                self.assertRegex(self.report()["warnings"][0], r"8 of \d+ functions")

    def test_each_alone(self):
        """With a filter, most of the code is never decoded."""
        program = self.compile("shapes.c")
        output = self.succeed(program).stdout
        for name in [*(path for path in SHAPES if ";" not in path), "tiny"]:
            self.assertEqual(self.patch(program, flags=["--only", name]).stdout, output)
            self.assertEqual(self.calls(), {name: 35 if name == "tiny" else 10})
        result = self.patch(program, flags=["--only", "owns_ending"])
        self.assertEqual(result.stdout, output)
        self.assertIn("not tracing owns_ending: it shares code", result.stderr)

    def test_random_assembly(self):
        for seed in range(int(os.environ.get("FLUORO_SEEDS", 9))):
            source, output, calls = generate(seed)
            (self.dir / "random.c").write_text(source)
            program = self.compile(self.dir / "random.c", "-mno-red-zone")
            patchable = {name for name, why in self.reasons(program).items() if not why}
            self.assertGreater(len(patchable), len(calls) / 2)
            self.assertEqual(self.patch(program, flags=["--skip", "main"]).stdout, output, seed)
            self.assertEqual(self.calls(), {name: calls[name] for name in patchable - {"main"}})
            self.assertEqual(self.patch(program, flags=["--only", "f*7"]).stdout, output, seed)
            self.assertLessEqual(self.calls().items(), calls.items())
            self.succeed("strip", program)
            self.assertEqual(self.patch(program).stdout, output, seed)

    def test_the_stack_unwinds_at_every_instruction(self):
        for flags in ([], ["-O0"], ["-static-libgcc", "-Os"]):
            program = self.compile("shapes.c", *flags)
            self.assertIn("stepped=1 lost=0",
                          self.patch(program, "step", flags=["--skip", "on_step"]).stdout)

    @unittest.skipUnless(shutil.which("gdb"), "it needs gdb")
    def test_gdb_unwinds_through_a_stub(self):
        (self.dir / "crash.c").write_text(
            "__attribute__((noipa)) int load(int *p) { return *p; }\n"
            "int main(void) { return load(0) + 1; }\n")
        self.compile(self.dir / "crash.c")
        output = self.record("gdb", "-batch", "-nx", "-ex", "run", "-ex", "bt", "./prog",
                             flags=["--patch", "--only-library", "prog"]).stdout
        self.assertRegex(output, r"#0 .*(signal handler|stubs).*\n#1 .* load .*\n#2 .* main ")


class Compilers(PatchCase):
    def test_gccs_pieces_count_as_their_function(self):
        program = self.compile("pieces.c", "-O3")
        symbols = self.succeed("nm", program).stdout
        for piece in ("with_cold.cold", "jumps_to_part.part", "calls_part.part", "copied.const"):
            self.assertIn(piece, symbols)
        self.patch(program)
        self.assertEqual(self.stacks(), {
            "main": 1, "main;with_cold": 10, "main;with_cold;rare": 2, "main;copied": 20,
            "main;jumps_to_part": 15, "main;calls_part": 15, "main;calls_part;rare": 2})
        self.assertEqual(self.report()["warnings"], [])

    def test_stripped_parts_are_not_functions(self):
        program = self.compile("pieces.c")
        addresses = {line.split()[2]: int(line.split()[0], 16) for line in
                     self.succeed("nm", "--defined-only", program).stdout.splitlines()}
        self.succeed("strip", program)
        self.patch(program)
        calls = self.calls()
        self.assertEqual(calls[f"prog+{addresses['with_cold']:#x}"], 10)
        self.assertNotIn(f"prog+{addresses['with_cold.cold']:#x}", calls)

    def test_builds_for_other_tracers(self):
        for flags in ("-pg", "-pg -mfentry", "-fpatchable-function-entry=5",
                      "-fpatchable-function-entry=7,2", "-finstrument-functions",
                      "-fno-asynchronous-unwind-tables", "-mindirect-branch=thunk"):
            with self.subTest(flags):
                self.patch(self.compile("pieces.c", *flags.split()), flags=["--library-calls"])
                stacks = self.stacks()
                self.assertEqual((stacks["main;with_cold"], stacks["main;with_cold;rare"]), (10, 2))
                self.assertNotRegex(" ".join(stacks), "mcount|fentry|cyg")

    def test_sleds_and_patches_in_one_binary(self):
        (self.dir / "plain.c").write_text(
            "int inner(int); __attribute__((noinline)) int outer(int x) { return inner(x); }")
        (self.dir / "main.c").write_text(
            "int outer(int); __attribute__((noinline)) int inner(int x) { return x - 1; }\n"
            "int main(int count, char **words) { return outer(count) * outer(count); }")
        self.compile(self.dir / "plain.c", "-c", output="plain.o")
        self.patch(self.build(self.dir / "main.c", "plain.o"))
        # On AArch64 the start-up files have unwind entries, and so are traced too.
        stacks = {path: count for path, count in self.stacks().items() if ON_X86 or "main" in path}
        self.assertEqual(stacks, {"main": 1, "main;outer": 2, "main;outer;inner": 2})
        self.assertEqual({"main", "outer", "fluoro_mark"} & set(self.reasons("prog")), {"outer"})

    def test_distributions_binaries(self):
        for binary in ("/usr/bin/perl", "/usr/bin/git", LIBRARIES / "libstdc++.so.6"):
            reasons = list(self.reasons(binary).values())
            self.assertGreater(reasons.count(None) / len(reasons), 0.98, binary)
        script = 'my %h = map { $_ => 1 } 1..500; eval { die }; print scalar(keys %h)'
        self.assertEqual(self.patch("perl", "-e", script, flags=["--library-calls"]).stdout, "500")
        calls = self.calls()
        self.assertEqual((calls["Perl_pp_die"], calls["Perl_pp_mapwhile"]), (1, 500))

    @unittest.skipUnless(shutil.which("rustc"), "it needs rustc")
    def test_rust(self):
        self.succeed("rustc", "-O", TESTS / "programs/fib.rs", "-o", "prog")
        reasons = list(self.reasons("prog").values())
        self.assertGreater(reasons.count(None) / len(reasons), 0.98)
        self.assertEqual(self.patch("./prog", flags=["--library-calls"]).stdout,
                         self.succeed("./prog").stdout)
        self.assertIn("write", self.calls())


class Libraries(PatchCase):
    def build_imports(self, *flags, **options):
        os.makedirs(self.dir / "own", exist_ok=True)
        self.succeed("gcc", "-shared", "-xc", os.devnull, "-o", "own/libplugin.so")
        return self.compile("imports.c", "-Wl,-rpath,$ORIGIN/own", *flags, **options)

    def test_library_calls(self):
        for compiler, flags in (("gcc", ""), ("gcc", "-fno-plt"), ("gcc", "-fuse-ld=mold"),
                                ("gcc", "-no-pie -fno-pie -fcf-protection -Wl,-z,now,-z,ibtplt"),
                                (CLANG, "-fno-plt -fuse-ld=lld")):
            with self.subTest(flags):
                program = self.build_imports(*flags.split(), compiler=compiler)
                result = self.patch(program, flags=["--library-calls"], status=3)
                self.assertEqual(result.stdout, "1 7 1 1\n")
                stacks = self.stacks()
                for path, count in (("allocate;malloc", 10), ("allocate;free", 10),
                                    ("qsort;compare", 1), ("jump;usleep", 1), ("spawn;vfork", 1),
                                    ("look_at_caller;dlopen", 1), ("exit", 1)):
                    self.assertEqual(stacks.get(f"main;{path}"), count, path)
                sleep = self.functions()["usleep"]
                self.assertGreater(sleep["self_ns"], 20e6)
                self.assertEqual(sleep["uncertain_ns"], 0)
                self.assertEqual(self.functions()["qsort"]["uncertain_ns"], 0)

    def test_without_patch_and_with_filters(self):
        program = self.build_imports()
        flags = ["--library-calls", "--only", "malloc", "--only", "qsort"]
        self.assertEqual(self.record(program, flags=flags, status=3).stdout, "1 7 1 1\n")
        self.assertEqual(self.stacks(), {"malloc": 10, "qsort": 1})

    def test_a_traced_library_function_shows_once(self):
        folder = TESTS / "scenarios/shared_library"
        self.compile(folder / "libwalk.c", "-shared", "-fPIC", output="libwalk.so")
        self.compile(folder / "main.c", "libwalk.so", "-Wl,-rpath,$ORIGIN")
        self.patch("./prog", flags=["--library-calls", "--patch-library", "libwalk.so"])
        self.assertEqual(self.calls()["walk"], 10)
        self.assertEqual(self.stacks()["main;walk;walk_step;visit"], 50)
        self.patch("./prog", flags=["--library-calls"])
        self.assertEqual(self.stacks()["main;walk;visit"], 50)

    def test_arguments(self):
        program = self.build_imports("-g")
        self.patch(program, status=3, flags=["--library-calls", "--args", "dlopen@arg1/s",
                                             "--args", "spawn", "--args", "malloc@arg1"])
        calls = {call["name"]: call for call in
                 json.loads(self.fluoro("calls", "--format", "json").stdout)["calls"]}
        self.assertEqual(list(calls["dlopen"]["arguments"].values()), ["libplugin.so"])
        self.assertEqual(calls["malloc"]["arguments"], {"arg1": 100})
        self.assertEqual(calls["spawn"]["result"], 7)
        refusal = self.patch(program, status=2, flags=["--args", "compare@nosuch"])
        self.assertIn("nosuch", refusal.stderr)


class Options(PatchCase):
    def test_call_sites(self):
        self.patch(self.compile("pieces.c", "-g"), flags=["--call-sites"])
        line = (TESTS / "programs/pieces.c").read_text().split("rare();")[0].count("\n") + 1
        self.assertIn(f"rare (called at pieces.c:{line})", self.fluoro("tree", "--by-site").stdout)

    def test_a_trigger_on_a_function_that_ends_in_its_part(self):
        said = self.patch(self.compile("pieces.c"), flags=["--trigger", "jumps_to_part>1ns"]).stderr
        self.assertIn("fired for 15 of 15 calls", said)
        self.assertEqual(self.calls()["jumps_to_part"], 15)

    def test_options_that_change_the_trampolines(self):
        program = self.compile("shapes.c")
        self.patch(program)
        stacks = self.stacks()
        for flags in (["--resolution", "50us"], ["--no-exact-tails"], ["--overhead", "50%"]):
            self.patch(program, flags=flags)
            self.assertEqual(self.stacks(), stacks, flags)

    def test_children_and_debug_files(self):
        self.compile("pieces.c", "-g", "-Wl,--build-id")
        build_id = re.search(r"Build ID: (\w+)", self.succeed("readelf", "-n", "prog").stdout)[1]
        served = self.dir / "server/buildid" / build_id
        served.mkdir(parents=True)
        self.succeed("objcopy", "--only-keep-debug", "prog", served / "debuginfo")
        self.succeed("strip", "prog")
        if not (LIBRARIES / "libdebuginfod.so.1").exists():
            self.skipTest("it needs libdebuginfod")
        self.patch("sh", "-c", "./prog; ./prog", env={
            "DEBUGINFOD_URLS": f"file://{self.dir}/server",
            "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")})
        self.assertEqual(self.stacks()["main;with_cold"], 20)

    def test_messages(self):
        program = self.compile("pieces.c")
        self.assertIn("--patch", self.record(program).stderr)
        self.assertIn("--patch", self.attempt(FLUORO, "cc", "x.c", env={"FLUORO_CC": "gcc"}).stderr)
        said = self.patch(program, flags=["--patch-library", "libz.so.6", "--patch-library",
                                          "libc.so*", "--only", "with_cald"]).stderr
        self.assertIn("'libz.so.6' matches no library that was loaded; nearest: libc.so.6", said)
        self.assertIn("libc.so.6: it holds the C library", said)
        self.assertIn("nearest: with_cold", said)
        self.assertIn("statically linked", self.patch(self.compile("pieces.c", "-static")).stderr)

    @unittest.skipUnless(shutil.which("go"), "it needs Go")
    def test_go_is_refused_by_name(self):
        go = os.path.realpath(shutil.which("go"))
        result = self.patch(go, "version")
        self.assertIn("go version", result.stdout)
        self.assertIn("it is Go code", result.stderr)
        self.assertIn("it is Go code", self.fluoro("sleds", "--patch", go, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
