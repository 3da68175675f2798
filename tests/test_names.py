"""The names of threads and functions, and their source files."""

import json
import unittest
from pathlib import Path

from support import CLANGS, PREFIX, Case


class Threads(Case):
    def test_threads_that_are_alive_at_the_end(self):
        self.build("named_threads.c")
        for record, words, status in ((self.record, [], 0), (self.self_record, [], 0),
                                      (self.self_record, ["kill"], -9)):
            record("./prog", *words, status=status)
            events = json.loads(self.fluoro("export", "--format", "chrome").stdout)["traceEvents"]
            names = [e["args"]["name"] for e in events if e.get("name") == "thread_name"]
            self.assertCountEqual(names, ["prog", "by-itself", "by-prctl", "by-creator"])


class Functions(Case):
    def test_templates_concepts_and_long_symbols(self):
        numbers = ", ".join(map(str, range(300)))
        for clang in CLANGS:
            self.build("concepts.cpp", "-std=c++20", "-O0", clang=clang)
            self.assertNotRegex(self.fluoro("sleds", "prog").stdout, r"\b_Z")
            self.record("./prog", flags=["--only", "db::*"])
            self.assertCountEqual(self.calls(), [
                "db::twice<int>(int)", "db::constant<3>()", "db::required<int>(int)",
                "db::holder<std::vector, int>(std::vector<int> const&)",
                f"db::lengthy<{numbers}>(std::integer_sequence<int, {numbers}>)"])
        self.assertIn("db::twice<int>(int)",
                      self.succeed(PREFIX / "bin/fluoro-xray", "extract", "-s", "prog").stdout)

    def check_sources(self):
        self.record("./prog")
        self.assertEqual({name: (Path(row["file"]).name, row["line"])
                          for name, row in self.functions().items()},
                         {"main": ("main.cpp", 2), "get(Box)": ("box.h", 2)})

    def test_sources_with_split_and_compressed_debug_information(self):
        (self.dir / "box.h").write_text("struct Box { int n; };\nint get(Box b) { return b.n; }")
        (self.dir / "main.cpp").write_text('#include "box.h"\nint main() { return get({ 0 }); }')
        split = ["-gsplit-dwarf", "-fdebug-types-section"]
        for flags in (split, [*split, "-gdwarf-4"], ["-gz=zstd", "-fuse-ld=lld"], []):
            with self.subTest(flags):
                self.build(self.dir / "main.cpp", "-O0", *flags)
                self.check_sources()
        self.succeed("llvm-objcopy-22", "--only-keep-debug", "--compress-debug-sections=zstd",
                     "prog", "prog.debug")
        self.succeed("objcopy", "--strip-debug", "--add-gnu-debuglink=prog.debug", "prog")
        self.check_sources()


if __name__ == "__main__":
    unittest.main()
