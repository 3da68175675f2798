"""`fluoro cc` in real builds, and Fluoro itself once it is installed."""

import os
import shutil
import unittest

from support import CLANG, CLANGS, FLUORO, PREFIX, ROOT, SLEDS, TESTS, Case, without_llvm_runtime

ACT = TESTS / "programs/act.c"
SOURCES = {
    "part.c": 'int part(int n) { __xray_customevent("p", 1); return n + 1; }',
    "piece.c": "int piece(int n) { return n * 2; }",
    "main.cpp": 'extern "C" int part(int), piece(int); int main() { return part(1) - piece(1); }',
}
MAKEFILE = """
CFLAGS = -O2 -fPIC -Werror -MMD
prog: main.o libpart.so libpiece.a
\t$(CXX) -Werror main.o -L. -lpart -lpiece -Wl,-rpath,'$$ORIGIN' -o $@
libpart.so: part.o
\t$(CC) -shared -Wl,-z,defs $^ -o $@
libpiece.a: piece.o
\t$(AR) rcs $@ $^
"""
CMAKELISTS = """
cmake_minimum_required(VERSION 3.20)
project(sample C CXX ASM)
add_compile_options(-Werror)
add_library(part SHARED part.c)
add_library(piece STATIC piece.c)
add_executable(prog main.cpp empty.S)
target_link_libraries(prog part piece)
"""


class Compiler(Case):
    def write(self, files):
        for name, text in files.items():
            (self.dir / name).write_text(text)

    def test_make(self):
        self.write({**SOURCES, "Makefile": MAKEFILE})
        for clang in CLANGS:
            self.succeed("make", "-B", f"CC={FLUORO} cc", f"CXX={FLUORO} c++",
                         env={"FLUORO_CC": clang, "FLUORO_CXX": clang.replace("g", "g++")})
            self.record("./prog")
            self.assertEqual(self.stacks(), {"main": 1, "main;part": 1, "main;piece": 1})

    def test_cmake(self):
        self.write({**SOURCES, "CMakeLists.txt": CMAKELISTS,
                    "empty.S": '.section .note.GNU-stack, "", %progbits\n'})
        self.succeed("cmake", "-B", "out", env={"CC": f"{FLUORO}-cc", "CXX": f"{FLUORO}-c++"})
        self.succeed("cmake", "--build", "out")
        self.record("out/prog")
        self.assertEqual(self.stacks(), {"main": 1, "main;part": 1, "main;piece": 1})

    def test_gold_keeps_the_sleds_when_it_collects_sections(self):
        self.record(self.build("act.c", "-fuse-ld=gold", "-Wl,--gc-sections"), "calls", 3)
        self.assertEqual(self.calls()["leaf"], 3)

    def test_tail_call_through_each_linkers_plt(self):
        self.write({"piece.c": SOURCES["piece.c"], "main.c": """
            int piece(int);
            __attribute__((noinline)) int jumps(int n) { return piece(n + 1); }
            int main(int count) { return jumps(count) + jumps(count) != 8; }"""})
        self.build(self.dir / "piece.c", "-shared", "-fPIC", output="piece.so")
        for linker in ("bfd", "gold", "lld", "mold"):
            for flags in ([], ["--no-exact-tails"]):
                self.build(self.dir / "main.c", "./piece.so", f"-fuse-ld={linker}", "-Wl,-z,now")
                self.record("./prog", flags=flags)
                self.assertEqual(self.stacks(),
                                 {"main": 1, "main;jumps": 2, "main;jumps;piece": 2}, linker)

    def test_code_behind_the_head_of_a_sled_is_left_alone(self):
        """A rewriter such as BOLT keeps the list of sleds, but moves the code."""
        self.write({"main.c": """
            __attribute__((noinline)) int seven(void) { __asm__(""); return 0x77777777; }
            int main(void) { return seven() != 0x77777777; }"""})
        self.build(self.dir / "main.c")
        code, load = (self.dir / "prog").read_bytes(), b"\xb8\x77\x77\x77\x77"
        body = code.index(load)
        self.assertEqual(code[body - 11:body - 9], b"\xeb\x09")
        moved = load + b"\xc3\x90\x90\x90" + b"\xeb\xf5\x90\x90\x90"  # and a jump back to it
        (self.dir / "prog").write_bytes(code[:body - 9] + moved + code[body + 5:])
        self.assertIn("BOLT", self.record("./prog").stderr)

    def test_links_none_of_llvms_archives(self):
        for clang in CLANGS:
            commands = self.fluoro("cc", "-###", ACT, env={"FLUORO_CC": clang}).stderr
            self.assertIn("libfluoro.a", commands)
            self.assertNotIn("clang_rt.xray", commands)

    def test_user_can_narrow_the_instrumentation(self):
        self.record(self.build("act.c", "-fxray-instruction-threshold=200"), "calls", 3)
        self.assertEqual(self.stacks(), {"main": 1, "main;calls": 1})
        self.build("act.c", "-fno-xray-instrument")
        self.assertIn("no sleds", self.fluoro("sleds", "prog", status=1).stderr)

    def test_other_ways_to_call_a_compiler(self):
        self.write({"a.h": "int a;", "a.s": "nop\n", "flags": f"-c {ACT} -o act.o"})
        self.assertIn("clang version", self.fluoro("cc", "--version").stdout)
        for arguments in (["-E", "a.h"], ["a.h"], ["-c", "a.s"], ["@flags"], ["-r", "act.o"],
                          ["-x", "c", ACT], ["-fsyntax-only", ACT]):
            self.assertEqual(self.fluoro("cc", "-Werror", *arguments).stderr, "", arguments)

    def test_no_clang(self):
        result = self.fluoro("cc", "a.c", env={"PATH": str(self.dir)}, status=1)
        self.assertIn("no clang 14 or later", result.stderr)


class Installation(Case):
    def check_installed(self, prefix):
        fluoro = prefix / "bin/fluoro"
        self.assertTrue((prefix / "share/man/man1/fluoro.1").exists())
        self.succeed(f"{fluoro}-cc", "-O2", ACT, "-o", "prog")
        maps = self.succeed(fluoro, "record", "./prog", "calls", 5, "print", "/proc/self/maps")
        self.assertIn(f"{prefix}/lib/libfluoro.so", maps.stdout)
        self.assertIn("\nleaf,5,", self.succeed(fluoro, "report", "--format", "csv").stdout)

    @unittest.skipUnless((ROOT / ".git").exists(), "the source is not a git checkout")
    def test_from_a_clone(self):
        self.succeed("git", "clone", "-q", "--depth=1", f"file://{ROOT}", "clone")
        self.succeed("cmake", "-S", "clone", "-B", "out", "-DBUILD_TESTING=OFF")
        self.succeed("cmake", "--build", "out", "-j", os.cpu_count(), timeout=500)
        self.succeed("cmake", "--install", "out", "--prefix", self.dir / "first")
        for gone in ("clone", "out"):
            shutil.rmtree(self.dir / gone)
        self.check_installed((self.dir / "first").rename(self.dir / "moved"))

    def test_from_packages(self):
        self.succeed("cpack", "--config", PREFIX / "CPackConfig.cmake", "-B", self.dir)
        self.succeed("dpkg-deb", "-x", next(self.dir.glob("*.deb")), "debian")
        self.check_installed(self.dir / "debian/usr")
        self.succeed("tar", "xf", next(self.dir.glob("*.tar.gz")))
        self.check_installed(next(self.dir.glob("fluoro-*-Linux")))

    def build_against_installation(self, source, package, target):
        """Makes ./prog with pkg-config and out/prog with CMake."""
        prefix = self.dir / "prefix"
        flags = [*SLEDS, without_llvm_runtime(CLANG)]
        self.succeed("cmake", "--install", PREFIX, "--prefix", prefix)
        found = self.succeed("pkg-config", "--cflags", "--libs", package,
                             env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout
        self.succeed(CLANG, *flags, source, *found.split(), "-o", "prog")
        (self.dir / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(Fluoro REQUIRED)\n"
            f"add_executable(prog {source})\ntarget_link_libraries(prog {target})\n")
        self.succeed("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}",
                     env={"CC": CLANG, "CFLAGS": " ".join(flags)})
        self.succeed("cmake", "--build", "out")

    def test_pkg_config_and_cmake_find_the_versioned_api(self):
        self.build_against_installation(TESTS / "programs/steered.c", "fluoro-api", "Fluoro::api")
        for program in ("./prog", "out/prog"):
            self.assertIn("fluoro_start@FLUORO_0.1", self.succeed("nm", "-D", program).stdout)
            self.assertEqual(self.succeed(program, "pausing").stdout, "0 0 0 1\n")
            self.assertEqual(self.record(program, "pausing").stdout, "1 0 1 1\n")

    def test_pkg_config_and_cmake_find_the_runtime(self):
        self.build_against_installation(ACT, "fluoro", "Fluoro::runtime")
        for count, program in enumerate(("./prog", "out/prog"), 1):
            self.self_record(program, "calls", count)
            self.assertEqual(self.calls()["leaf"], count)


if __name__ == "__main__":
    unittest.main()
