"""Options are spelled, combined and refused as llvm-xray does it."""

import unittest

from logs import TOOL, ToolCase, basic_log, call


def first_message(text):
    """Without the program's name, and without the advice that follows."""
    return text.partition(": ")[2].partition("\n")[0].partition("  Try")[0]


class CommandLine(ToolCase):
    def setUp(self):
        super().setUp()
        self.write(basic_log(call(1, 10, 20) + call(2, 30, 35)))

    def test_spellings(self):
        self.write(b"-f csv\n--top 1", "flags")
        for flags in ("-format csv", "--format=csv", "--f csv", "-kf csv", "-kdf=csv", "@flags",
                      "-f text -f csv", "-f csv -k=0 -d=True", "-f csv -p 0x1 -o -", "-f csv --"):
            self.assertIn("funcid,", self.same("account", *flags.split(), "log").stdout)

    def test_usage_errors(self):
        for line in ("acount log", "account", "account log log", "account log -fcsv",
                     "account log -f CSV", "account log -f", "account log -k=yes",
                     "account log -p x", "account log --instr-map=x", "account log -k true",
                     "account log --form=csv", "stack log -o x", "graph-diff log"):
            self.assertEqual(self.same(*line.split(), errors=first_message).returncode, 1)

    def test_other_errors(self):
        for line in ("account absent", "convert absent", "stack absent", "account log -o absent/x",
                     "stack log --all-stacks", "stack log --stack-format=flame",
                     "stack log --per-thread-stacks --aggregate-threads"):
            self.assertEqual(self.same(*line.split()).returncode, 1)
        for line in ("graph absent", "graph-diff log absent"):
            self.same(*line.split(), errors=first_message)

    def test_help_through_a_link(self):
        (self.dir / "llvm-xray").symlink_to(TOOL)
        self.assertIn("USAGE: llvm-xray [", self.succeed("./llvm-xray").stdout)
        self.assertIn("--sortorder=asc|dsc", self.succeed("./llvm-xray", "account", "-h").stdout)
        self.assertIn("fluoro-xray", self.succeed("./llvm-xray", "--version").stdout)

    def test_output_file(self):
        self.tool("account", "log", "-o", "table")
        self.assertEqual((self.dir / "table").read_text(), self.tool("account", "log").stdout)
        self.assertIn("also an input", self.tool("convert", "log", "-o", "./log", status=1).stderr)
        self.assertEqual(self.counts("log"), {1: 1, 2: 1})
        self.assertIn("No space", self.tool("convert", "log", "-o", "/dev/full", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
