"""What `fluoro record` can trace, and how it helps when it cannot."""

import os
import re
import shutil
import unittest

from support import CLANG, CLANGS, FLUORO, ON_X86, SLEDS, TESTS, Case, without_llvm_runtime

ACT = TESTS / "programs/act.c"
PLUGIN = TESTS / "programs/plugin.c"


class Binaries(Case):
    def test_summary_is_one_line(self):
        result = self.record(self.build("act.c"), "calls", 1000, "say", "hello", "exit", 3,
                             status=3)
        self.assertEqual(result.stdout, "hello\n")
        self.assertRegex(result.stderr, r"\A(fluoro: perf events are refused.*\n)?"
                         r"fluoro: 2,003 events, [\d.]+ k?B, overhead about .*; "
                                        r"next: fluoro report\n\Z")

    def test_trace_needs_no_binary(self):
        self.record(self.build("act.c"), "calls", 5)
        (self.dir / "prog").unlink()
        leaf = self.functions()["leaf"]
        line = ACT.read_text().splitlines().index("NOINLINE void leaf(void)") + 1
        self.assertEqual((leaf["calls"], leaf["file"], leaf["line"]), (5, str(ACT), line))

    def test_source_locations_in_each_kind_of_debug_information(self):
        for flag in ("-gdwarf-4", "-gline-tables-only", "-gsplit-dwarf", "-gz"):
            with self.subTest(flag):
                self.record(self.build("act.c", flag), "calls", 1)
                self.assertTrue(self.functions()["leaf"]["file"].endswith("act.c"))

    def test_not_pie_and_other_linkers(self):
        for flags in (["-no-pie", "-fno-pic"], ["-fuse-ld=lld"], ["-fuse-ld=gold"],
                      ["-ffunction-sections", "-Wl,--gc-sections"], ["-flto", "-fuse-ld=lld"]):
            with self.subTest(flags):
                self.record(self.build("act.c", *flags), "calls", 7)
                self.assertEqual(self.stacks()["main;calls;leaf"], 7)

    def test_code_that_spans_gigabytes(self):
        self.succeed(CLANG, "-O2", *SLEDS, without_llvm_runtime(CLANG), "-mcmodel=large",
                     "-fno-pie", "-no-pie", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                     "-Wl,--section-start=.far=0xc0000000", TESTS / "programs/far_apart.c")
        self.record("./a.out")
        self.assertEqual(self.stacks()["main;close_by;distant"], 1)
        self.assertEqual(self.report()["warnings"], [])

    def test_stripped_with_and_without_a_debug_file(self):
        self.build("act.c")
        self.succeed("objcopy", "--only-keep-debug", "prog", "prog.debug")
        self.succeed("objcopy", "--strip-all", "--add-gnu-debuglink=prog.debug", "prog")
        self.record("./prog", "calls", 7)
        leaf = self.functions()["leaf"]
        self.assertEqual((leaf["calls"], leaf["file"]), (7, str(ACT)))
        self.self_record("./prog", "calls", 8)
        self.assertEqual(self.calls()["leaf"], 8)

        (self.dir / "prog.debug").unlink()
        self.record("./prog", "calls", 7)
        report = self.report("--sort", "calls")
        self.assertRegex(report["functions"][0]["name"], r"^prog\+0x[0-9a-f]+$")
        self.assertIn("stripped", report["warnings"][0])

    def test_library_built_for_llvms_runtime(self):
        self.succeed(CLANG, "-O2", *SLEDS, "-fxray-shared", "-fPIC", "-shared", PLUGIN,
                     "-o", "a.so")
        self.succeed(CLANG, "-O2", *SLEDS, "-rdynamic", ACT, "-o", "prog")
        self.record("./prog", "use", "./a.so")
        self.assertEqual(self.stacks()["main;entry;helper"], 1)

    def test_library_in_a_program_without_sleds(self):
        self.build("plugin.c", "-fPIC", "-shared", output="a.so")
        self.succeed(CLANG, "-w", ACT, "-o", "prog")
        self.record("./prog", "use-once", "./a.so")
        self.assertEqual(self.stacks(), {"entry": 1, "entry;helper": 1})

    def test_library_overwritten_in_place(self):
        for name in ("old", "new"):
            self.build("plugin.c", "-fPIC", "-shared", f"-DNAME={name}", output=f"{name}.so")
        self.record(self.build("act.c"), "use", "./old.so", "system", "cat new.so >old.so",
                    "use", "./old.so")
        self.assertEqual(self.calls()["old"], 1)
        self.assertEqual(self.calls()["new"], 1)

    def test_started_through_the_dynamic_loader(self):
        headers = self.succeed("readelf", "-l", self.build("act.c")).stdout
        self.record(re.search(r"interpreter: (.*)\]", headers)[1], "./prog", "calls", 4)
        self.assertEqual(self.calls()["leaf"], 4)

    def test_arguments_and_events(self):
        for clang in CLANGS if ON_X86 else CLANGS[1:]:  # clang 14 has events only there
            with self.subTest(clang):
                self.record(self.build("values.c", clang=clang))
                self.assertEqual(self.calls()["custom"], 3)  # clang 19 makes three copies of it
                info = self.fluoro("info").stdout
                for text in ("handle: argument 244837814094590 (0xdeadbeefcafe)",
                             'custom: custom event, 5 bytes: "plain"',
                             'swapped: custom event, 7 bytes: "swapped"',
                             r'typed: typed event 7, 5 bytes: "a\x22\x1b\x00z"',
                             'custom event, 10 bytes: ""...', '100000 bytes: "large'):
                    self.assertIn(text, info)


class Mistakes(Case):
    def setUp(self):
        super().setUp()
        self.earlier = self.dir / "trace.fluoro"
        self.earlier.write_text("an earlier trace")

    def refused(self, *command, status, flags=()):
        message = self.record(*command, flags=flags, status=status).stderr
        self.assertEqual(self.earlier.read_text(), "an earlier trace")
        return message

    def test_missing_program(self):
        self.assertIn("No such file", self.refused("./absent", status=127))
        self.assertIn("command not found", self.refused("absent", status=127))
        self.refused("./absent", flags=["-o", "new.fluoro"], status=127)
        self.assertFalse((self.dir / "new.fluoro").exists())

    def test_program_outside_path(self):
        shutil.copy("/bin/true", self.dir / "mine")
        self.assertIn("did you mean ./mine?", self.refused("mine", status=127))

    def test_program_that_cannot_run(self):
        self.assertIn("Permission denied", self.refused("./trace.fluoro", status=126))
        script = self.dir / "script"
        script.write_text("#!/absent/shell\n")
        script.chmod(0o755)
        self.assertIn("cannot run ./script", self.refused("./script", status=127))

    def test_no_sleds(self):
        message = self.record("/bin/false", status=1).stderr
        self.assertIn("has no sleds", message)
        self.assertIn("fluoro cc", message)

    def test_no_sled_ran(self):
        self.succeed(CLANG, "-O2", "-fxray-instrument", "-x", "c", "-", "-o", "prog", stdin=None,
                     input="__attribute__((xray_always_instrument)) void f(void) {} int main() {}")
        self.assertIn("none of the 1 function with sleds ran", self.record("./prog").stderr)
        self.assertIn("none of the 1 function with sleds ran", self.report()["warnings"][0])

    def test_llvms_runtime_takes_the_sleds(self):
        self.succeed(CLANG, "-O2", *SLEDS, ACT, "-o", "prog")
        result = self.record("./prog", env={"XRAY_OPTIONS": "patch_premain=true"})
        self.assertIn("unset XRAY_OPTIONS", result.stderr)

    def test_static_without_our_runtime(self):
        self.succeed(CLANG, "-O2", *SLEDS, "-static", TESTS / "programs/timed.c", "-o", "prog")
        self.assertIn("statically linked without", self.refused("./prog", status=1))

    def test_unwritable_output(self):
        result = self.record("touch", "ran", flags=["-o", "absent/t.fluoro"], status=1)
        self.assertIn("absent/t.fluoro: No such file", result.stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_wrong_usage(self):
        for arguments in ([], ["record"], ["record", "--nonsense", "true"], ["record", "-o"],
                          ["nonsense"], ["report", "--format", "xml"], ["report", "--top", "x"],
                          ["export"], ["sleds"], ["record", "--buffer-size", "big", "true"]):
            with self.subTest(arguments):
                self.assertTrue(self.fluoro(*arguments, status=2).stderr)

    def test_manual_and_help_cover_each_command_and_flag(self):
        manual = (TESTS.parent / "docs/man/fluoro.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^  (\S+) +[A-Z]", self.fluoro("help").stdout, re.M)
        self.assertIn("record", commands)
        for command in commands:
            text = self.fluoro("help", command).stdout
            self.assertIn("Example:", text)
            self.assertIn(f"fluoro {command}", manual)
            for flag in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M):
                self.assertIn(flag, manual)


class Trust(Case):
    def test_traces_are_private(self):
        trace = self.dir / "trace.fluoro"
        for record in (self.record, self.self_record):
            trace.write_text("")
            trace.chmod(0o644)
            record(self.build("act.c"), umask=0)
            self.assertEqual(trace.stat().st_mode & 0o777, 0o600)

    def test_buffers_are_private_and_leave_nothing(self):
        result = self.record(self.build("act.c"), "system", "echo $FLUORO_ARENA",
                             "print", "/proc/sysvipc/shm")
        variable, _, *segments = result.stdout.splitlines()
        segment = variable.split(":")[0]
        modes = [row.split()[2] for row in segments if row.split()[1] == segment]
        self.assertEqual([mode[-3:] for mode in modes], ["600"])
        with open("/proc/sysvipc/shm") as table:
            self.assertNotIn(segment, [row.split()[1] for row in table])
        self.assertEqual(sorted(os.listdir(self.dir)), ["prog", "trace.fluoro"])

    def test_no_descriptor_handler_or_writable_code_is_left(self):
        self.build("plugin.c", "-fPIC", "-shared", output="a.so")
        probe = [self.build("act.c"), "use", "./a.so", "calls", 10000,
                 "system", "ls /proc/$PPID/fd", "print", "/proc/self/status",
                 "print", "/proc/self/maps"]

        def visible(result):
            return re.findall(r"^(?:\d+|Sig(?:Blk|Ign|Cgt).*|Threads.*|.* rwx. .*)$", result.stdout,
                              re.M)

        untraced = visible(self.succeed(*probe))
        self.assertIn("Threads:\t1", untraced)
        self.assertEqual(visible(self.record(*probe)), untraced)
        extra = [line for line in visible(self.self_record(*probe)) if line not in untraced]
        self.assertRegex(" ".join(extra), "^102[34]$")  # the trace's descriptor

    @unittest.skipIf(os.geteuid(), "only root can make a program setuid to another user")
    def test_setuid_program_ignores_our_variables(self):
        self.build("act.c")
        self.dir.chmod(0o777)
        os.chown(self.dir / "prog", 65534, 65534)
        (self.dir / "prog").chmod(0o4755)
        if "\t65534\t" not in self.self_record("./prog", "print", "/proc/self/status").stdout:
            self.skipTest("this file system ignores setuid")
        self.assertEqual(os.listdir(self.dir), ["prog"])
        self.assertIn("setuid", self.record("./prog").stderr)
        self.assertIn("setuid", self.report()["warnings"][0])

    def test_recorder_survives_garbage_in_its_buffers(self):
        self.build("act.c")
        for seed in range(5):
            result = self.attempt(FLUORO, "record", "--", "./prog", "calls", 100000,
                                  "scribble", seed, "nap", 20, "exit", 5)
            self.assertEqual(result.returncode, 5, result.stderr)
            self.assertGreater(self.report()["events"], 0)


if __name__ == "__main__":
    unittest.main()
