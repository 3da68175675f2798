"""The programs that a traced one runs: each is unharmed, and is traced or named."""

import os
import shutil
import unittest
from pathlib import Path

from support import CLANG, FLUORO, PREFIX, SLEDS, Case, without_llvm_runtime

PRINT_ENVIRONMENT = """
#include <stdio.h>
void show(char **entry) { while (*entry) puts(*entry++); }
int main(int argc, char **argv, char **envp) { show(envp); }
"""


class Children(Case):
    def compile(self, source, output, *command):
        (self.dir / f"{output}.c").write_text(source)
        self.succeed(*command, f"{output}.c", "-o", output)

    def record_beside(self, script):
        """Runs a traced program and then the script, and returns the warnings."""
        self.build("act.c")
        plain = self.succeed("sh", "-c", script)
        traced = self.record("sh", "-c", f"./prog && {script}")
        self.assertEqual(traced.stdout, plain.stdout)
        for line in traced.stderr.splitlines():
            self.assertRegex(line, "^fluoro: ")
        warnings = self.report()["warnings"]
        for warning in warnings:
            self.assertIn(warning, traced.stderr)
        return "\n".join(warnings)

    def test_environment_of_its_own_by_every_function(self):
        self.build("runs.c", output="runs")
        self.compile(PRINT_ENVIRONMENT, "child", FLUORO, "cc")
        for how in ("execve execv execvp execvpe execl execlp execle fexecve execveat "
                    "posix_spawn posix_spawnp system popen").split():
            with self.subTest(how):
                command = ["./runs", how, "./child", "word"]
                seen = self.record(*command).stdout.split()
                self.assertCountEqual(seen, self.succeed(*command).stdout.split())
                self.assertEqual(self.calls()["show"], 1)

    def test_options_and_preloads_pass_through_cleared_environments(self):
        self.build("act.c")
        script = "env -i LD_PRELOAD=libm.so.6 sh -c 'echo $LD_PRELOAD; ./prog calls 3'"
        self.assertEqual(self.record("sh", "-c", script).stdout, "libm.so.6\n")
        self.assertEqual(self.calls()["leaf"], 3)
        self.assertIn("fluoro_start", self.record("sh", "-c", script, flags=["--paused"]).stderr)

    def test_shared_address_sanitizer(self):
        defaults = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }'
        self.compile("int main(void) {}", "plain", "gcc", "-fsanitize=address")
        self.compile(defaults + "int main(void) {}", "own", "gcc", "-fsanitize=address")
        self.assertEqual(self.record_beside("./plain && ./own && env -i ./plain"), "")
        self.record("./own")

    def test_musl(self):
        self.compile("#include <stdlib.h>\nint main(void) { return !!system(\"./prog calls 4\"); }",
                     "musl", "musl-gcc")
        self.assertIn("not tracing ./musl: its C library is not glibc",
                      self.record_beside("./musl"))
        self.assertEqual(self.calls()["leaf"], 4)

    def test_runtime_needs_only_what_every_c_library_has(self):
        runtime = PREFIX / "lib/libfluoro.so"
        self.assertNotIn("NEED", self.succeed("readelf", "-d", runtime).stdout)
        symbols = self.succeed("nm", "-Du", runtime).stdout.splitlines()
        needed = {line.split()[1] for line in symbols if line.split()[0] == "U"}
        self.assertLessEqual(needed, {"__errno_location", "environ", "getauxval", "pthread_self"})

    @unittest.skipUnless(Path("/lib/ld-linux.so.2").exists(), "needs a 32-bit loader")
    def test_other_word_size(self):
        self.compile('void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }', "narrow",
                     "gcc", "-m32", "-nostdlib", "-pie", "-fPIE")
        self.assertIn("./narrow: it is built for another CPU", self.record_beside("./narrow"))
        self.assertNotIn("ld.so", self.record("./narrow").stderr)

    def test_static(self):
        self.compile(PRINT_ENVIRONMENT, "bare", CLANG, "-static", *SLEDS,
                     without_llvm_runtime(CLANG))
        self.build("act.c", "-static", output="whole")
        warnings = self.record_beside("env -i ./bare && env -i ./whole calls 6")
        self.assertEqual(warnings,
                         "not tracing ./bare: it is statically linked without libfluoro.a")
        self.assertEqual(self.calls()["leaf"], 6)

    @unittest.skipUnless(os.getuid() == 0, "needs root")
    def test_other_users(self):
        self.dir.chmod(0o755)
        self.build("act.c", output="setuid")
        shutil.chown(self.dir / "setuid", 65534)
        (self.dir / "setuid").chmod(0o4755)
        warnings = self.record_beside("./setuid && setpriv --reuid 65534 ./prog")
        self.assertIn("./setuid: it is setuid", warnings)
        self.assertIn("./prog: it runs as another user", warnings)

    def test_nested_recorder_inherits_no_option(self):
        self.build("act.c")
        outer = self.record(FLUORO, "record", "-o", "inner", "--", "sh", "-c",
                            "./prog calls 5; env", flags=["--paused", "--call-sites"])
        self.assertEqual(self.calls("inner")["leaf"], 5)
        self.assertNotRegex(outer.stdout, "FLUORO_(PAUSED|CALL_SITES)|libfluoro.*libfluoro")
        self.assertIn("another recorder traces it", outer.stderr)


if __name__ == "__main__":
    unittest.main()
