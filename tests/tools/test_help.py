"""Every command explains itself, and has a section in the manual that names its flags."""

import re
import unittest

from support import ROOT, Case
from test_completion import commands, flags

MANUAL = (ROOT / "docs/man/fluoro.1").read_text().replace("\\-", "-")
# These pass --help on to clang.
COMPILERS = {"cc", "c++"}


def sections():
    """Maps each heading to the text under it."""
    return dict(part.split("\n", 1) for part in re.split(r"^\.S[HS] ", MANUAL, flags=re.M)[1:])


def named_flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


class Help(Case):
    def test_each_command_has_an_example_with_its_own_flags(self):
        self.assertLessEqual({"record", "export"}, set(commands()))
        for command in commands():
            with self.subTest(command):
                text = self.fluoro("help", command).stdout
                if command not in COMPILERS:
                    self.assertEqual(self.fluoro(command, "--help").stdout, text)
                self.assertRegex(text, r"\n\n\w.+\.\n")
                example = re.search(rf"\nExample:\n  .*fluoro[ -]{re.escape(command)}(.*)", text)
                self.assertTrue(example, text)
                if command not in COMPILERS:
                    own = re.split(r" -- | \| ", example[1])[0]
                    self.assertLessEqual(named_flags(own), set(flags(command)))

    def test_the_manual_names_each_flag(self):
        """Flags that the readers share may be described once, outside the commands' sections."""
        parts = sections()
        shared = set(flags("report")) & set(flags("tree")) & set(flags("export"))
        general = named_flags("".join(text for heading, text in parts.items()
                                      if not heading.startswith("fluoro ")))
        for command in commands():
            with self.subTest(command):
                own = [heading + text for heading, text in parts.items()
                       if re.search(rf"fluoro {re.escape(command)}(,| |$)", heading)]
                self.assertTrue(own, "it has no section")
                text = "".join(own)
                self.assertEqual(set(flags(command)) - named_flags(text) - (shared & general),
                                 set())
                for flag, value in flags(command).items():
                    if "|" in value and flag not in shared:
                        self.assertIn(value, text, flag)


if __name__ == "__main__":
    unittest.main()
