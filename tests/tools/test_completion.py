"""Presses Tab in real shells, on a terminal."""

import os
import pty
import re
import select
import subprocess
import unittest

from support import FLUORO, PREFIX, Case, run

BASH_SCRIPT = PREFIX / "share/bash-completion/completions/fluoro"
# Control-T prints the line between marks and clears it.
BASH_KEYS = r"""bind -x '"\C-t": printf "\n<%s|%s>\n" LINE "$READLINE_LINE"; READLINE_LINE='"""
ZSH_KEYS = r"""show() { printf '\n<%s|%s>\n' LINE $BUFFER; BUFFER= }
bindkey -e; zle -N show; bindkey '^T' show"""


def commands():
    return re.findall(r"^  (\S+) ", run([FLUORO, "help"]).stdout.split("Commands:")[1], re.M)


def flags(command):
    """Maps each flag in the command's help to what it takes."""
    return dict(re.findall(r"^  (?:-\w, |    )(--\S+) (\S*)", run([FLUORO, "help", command]).stdout,
                           re.M))


class Completion:
    """The same expectations of each shell."""

    def start(self, *command, **env):
        for name in ("my trace.fluoro", "prog"):
            (self.dir / name).touch(0o755)
        self.terminal, theirs = pty.openpty()
        shell = subprocess.Popen(
            ["setsid", "--ctty", *command], cwd=self.dir, stdin=theirs, stdout=theirs,
            stderr=theirs, env={"PATH": f"{PREFIX}/bin:/usr/bin:/bin", "HOME": str(self.dir),
                                "TERM": "dumb", **env})
        os.close(theirs)
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.pid = str(shell.pid)
        self.read_until("ready> ")

    def read_until(self, pattern):
        text = ""
        while not re.search(pattern, text, re.S):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], text)
            text += os.read(self.terminal, 65536).decode()
        return text

    def type(self, keys):
        """Returns the line as the keys leave it, and what the shell showed before."""
        os.write(self.terminal, f"{keys}\x14".encode())
        shown, line = self.read_until(r"<LINE\|.*>\r?\n").split("<LINE|")
        return line.split(">\r")[0].rstrip(), shown

    def completes(self, start, rest):
        self.assertEqual(self.type(f"fluoro {start}\t")[0], f"fluoro {start}{rest}".rstrip())

    def offers(self, start):
        return set(re.split(r"\s+", self.type(f"fluoro {start}\t\t")[1]))

    def test_every_command_flag_and_choice(self):
        self.assertIn("export", commands())
        self.assertIn("perfetto", flags("export")["--format"])
        for start in ("", "help "):
            self.assertLessEqual(set(commands()), self.offers(start))
        for command in commands():
            described = flags(command)
            if described:
                self.assertLessEqual({"--help", *described}, self.offers(f"{command} --"))
            for flag, value in described.items():
                if "|" in value:
                    self.assertLessEqual(set(value.split("|")), self.offers(f"{command} {flag} "))

    def test_ways_to_give_a_value(self):
        self.completes("exp", "ort")
        self.completes("--vers", "ion")
        self.completes("export --form", "at")
        for start in ("--format ", "--format=", "--form ", "-f ", "x -o y -f ", "-oy -f "):
            self.completes(f"export {start}spe", "edscope")
        self.completes("report -tf js", "on")
        self.completes("record --only ns::name --exact-t", "ails")
        self.completes("record --only 'a b' --exact-t", "ails")

    def test_files_only_where_a_file_goes(self):
        for start in ("report", "report -t", "report -f json", "report --format=csv", "cc",
                      "export -o", "report -m", "report --", "record ./prog -f"):
            self.completes(f"{start} my", r"\ trace.fluoro")
        self.completes("export --output=my", r"\ trace.fluoro")
        for start in ("report --top my", "report -f my", "report -- --form", "unknown my"):
            self.completes(start, "")

    def test_process_ids(self):
        for start in ("snapshot", "record -p"):
            self.assertIn(self.pid, " ".join(self.type(f"fluoro {start} {self.pid[:-1]}\t\t")))

    def test_the_program_to_record(self):
        for start in ("record", "record --", "record -o x --only a::b --"):
            self.completes(f"{start} sha256s", "um")
            self.completes(f"{start} ./pr", "og")
        self.completes("record ./prog --exact-t", "")


class Bash(Completion, Case):
    SETUP = f"source '{BASH_SCRIPT}'"

    def setUp(self):
        super().setUp()
        (self.dir / "rc").write_text(
            f"{self.SETUP}\n{BASH_KEYS}\nbind 'set page-completions off'\nPS1='ready> '\n")
        self.start("bash", "--rcfile", "rc", "-i")


class BashCompletionPackage(Bash):
    """It finds the script by itself, under the prefix."""
    SETUP = f"XDG_DATA_DIRS='{PREFIX}/share'; source /usr/share/bash-completion/bash_completion"

    def test_the_program_completes_its_own_arguments(self):
        self.completes("record --only=a -- sha256sum --chec", "k")


class Zsh(Completion, Case):
    def setUp(self):
        super().setUp()
        (self.dir / ".zshrc").write_text(
            f"fpath=('{PREFIX}/share/zsh/site-functions' $fpath)\n"
            f"autoload compinit; compinit -u -D; unsetopt auto_menu\n{ZSH_KEYS}\nPS1='ready> '\n")
        self.start("zsh", "-d", "-i")

    def test_flags_are_described(self):
        self.assertIn("Write there", self.type("fluoro export --\t\t")[1])


if __name__ == "__main__":
    unittest.main()
