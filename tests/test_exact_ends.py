"""The true end of a tail call into untraced code, and what must not notice how it is seen."""

import platform
import unittest

from server import ServerCase
from support import CLANG, CLANGS, TESTS

MS = 1000000
UNHARMED = "caught=2 cleaned=4 backtrace=1 dlopen=1 dlsym=1 chain=1\n"


class ExactEnds(ServerCase):
    def build_exact(self, *flags, clang=CLANG):
        self.build("plugin.c", "-fPIC", "-shared", output="libplugin.so")
        return self.build("exact.cpp", "-rdynamic", "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
                          "-DCHAIN=100000", *flags, clang=clang)

    def check_exact(self):
        rows = self.functions()
        self.assertEqual((rows["sleeper"]["uncertain_ns"], rows["ping"]["calls"]), (0, 100001))
        self.assertGreaterEqual(rows["sleeper"]["total_ns"], 20 * MS)
        self.assertGreaterEqual(rows["main"]["self_ns"], 300 * MS)
        self.assertLessEqual({"main;ping;ping", "body;guarded;relay"},
                             set(self.stacks("--max-depth", 3)))

    def test_true_end_and_unharmed_program(self):
        for clang, flags in zip(CLANGS, (["-fno-plt"], ["-no-pie"], [])):
            frames = self.succeed(self.build_exact(*flags, clang=clang)).stderr
            result = self.record("./prog")
            self.assertEqual(result.stdout, UNHARMED)
            self.assertIn(frames, result.stderr)
            self.check_exact()

    def test_attached_and_after_detaching(self):
        for flags in ([], ["-static-libgcc", "-static-libstdc++"]):
            self.serve(self.build_exact(*flags), "wait")
            recorder = self.attach()
            print(file=self.server.stdin, flush=True)
            self.assertEqual(self.server.stdout.readline(), UNHARMED)
            self.assertEqual(self.server.stdout.readline(), "waiting\n")
            self.stop(recorder)
            self.assertEqual(self.server.communicate("\n")[0], "caught after waiting\n")
            self.check_exact()

    def test_each_way_of_recording(self):
        self.build("act.c")
        ways = ([], ["--exact-tails"], ["--overhead", "5%"], ["--skip", "absent"],
                ["--min-duration", "1ms"], ["--call-sites"], None)
        for flags in ways:
            if flags is None:
                self.self_record("./prog", "doze", 20)
            else:
                self.record("./prog", "doze", 20, flags=flags)
            doze = self.functions()["doze"]
            self.assertEqual((doze["uncertain_ns"], doze["total_ns"] >= 20 * MS), (0, True), flags)

    def test_turned_off(self):
        self.record(self.build("act.c"), "doze", 20, flags=["--no-exact-tails"])
        self.assertGreaterEqual(self.functions()["doze"]["uncertain_ns"], 20 * MS)
        self.self_record("./prog", "doze", 20, env={"FLUORO_EXACT_TAILS": "0"})
        self.assertGreaterEqual(self.functions()["doze"]["uncertain_ns"], 20 * MS)

    def test_every_form_of_jump(self):
        for flags in ([], ["--skip", "absent"]):
            self.assertEqual(self.record(self.build("jumps.c"), flags=flags).stdout, "0 wrong\n")
            stacks = self.stacks()
            jumps = [path for path in stacks if path.count(";") == 1]
            self.assertEqual([(stacks[path], stacks[f"{path};traced"]) for path in jumps],
                             [(300, 100)] * 12)
            self.assertEqual(len(stacks), 25)
            self.assertEqual({row["uncertain_ns"] for row in self.functions().values()}, {0})

    @unittest.skipUnless(platform.machine() == "x86_64", "the program generates x86-64 code")
    def test_code_that_looks_at_return_addresses(self):
        self.succeed(CLANG, "-O2", "-DLIBRARY", "-fPIC", "-shared", "-o", "libpeek.so",
                     TESTS / "programs/return_address.c")
        self.build("return_address.c", "-D_GNU_SOURCE", "-rdynamic", "./libpeek.so")
        self.assertEqual(self.record("./prog").stdout, "1 1 1\n")
        self.assertEqual(self.functions()["doze"]["uncertain_ns"], 0)
        self.build("plugin.c", "-fPIC", "-shared", output="libunwind.so.8")
        self.assertIn("turned off exact tails", self.record("./prog", "./libunwind.so.8").stderr)
        self.assertGreater(self.functions()["doze"]["uncertain_ns"], 0)

    def test_a_profiler_unwinds_from_any_end_with_frame_pointers(self):
        self.build("../scenarios/signal_backtrace.c", "-fno-omit-frame-pointer",
                   "-mno-omit-leaf-frame-pointer")
        for flags, env in (([], {}), (["--resolution", "50us"], {}), (["--args", "*@retval"], {}),
                           ([], {"FLUORO_CLOCK": "monotonic"})):
            self.assertEqual(self.record("./prog", flags=flags, env=env).stdout, "samples=3000\n")

    def test_a_sanitizer_keeps_its_stack_traces(self):
        self.build("act.c", "-fsanitize=address")
        self.assertIn("a sanitizer's stack traces", self.record("./prog", "doze", 1).stderr)

    def test_a_coroutine_ends_where_it_hands_over(self):
        for clang in CLANGS[1:]:
            self.record(self.build("awaits.cpp", "-std=c++20", clang=clang))
            stacks = self.stacks()
            self.assertEqual((stacks["main;step() [resume]"], stacks["main;loop() [resume]"]),
                             (2000, 2001))
            self.assertEqual(stacks["main;loop() [resume];step() [destroy]"], 2000)
            self.assertGreaterEqual(self.functions()["loop() [resume]"]["self_ns"], 30 * MS)
            self.assertEqual(self.report()["warnings"], [])

    def test_a_catch_in_a_library_that_is_opened_later(self):
        self.build("late_catch.cpp", "-fPIC", "-shared", output="libcatch.so")
        self.build("opener.c")
        for attached in (False, True):
            if attached:
                self.serve("./prog", "./libcatch.so")
                recorder = self.attach()
                self.server.communicate("\n")
                recorder.communicate(timeout=60)
            else:
                self.record("./prog", "./libcatch.so")
            self.assertIn("main;plugin_run;(anonymous namespace)::Error::~Error()", self.stacks())


if __name__ == "__main__":
    unittest.main()
