"""Runs tests/programs/busy_server.c or awkward.c for the tests that trace a live process."""

import subprocess
from pathlib import Path

from support import FLUORO, Case, wait_until


class ServerCase(Case):
    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], cwd=self.dir, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def serve(self, *command, **options):
        self.server = self.start(*command, **options)
        self.assertEqual(self.server.stdout.readline(), "ready\n")
        return self.server.pid

    def ask(self, line=""):
        """Returns whether the server is being recorded."""
        print(line, file=self.server.stdin, flush=True)
        return {"done 0\n": False, "done 1\n": True}[self.server.stdout.readline()]

    def attach(self, *flags):
        recorder = self.start(FLUORO, "record", "-p", self.server.pid, *flags)
        self.assertIn("attached", recorder.stderr.readline())
        return recorder

    def stop(self, recorder):
        recorder.terminate()
        errors = recorder.communicate(timeout=60)[1]
        self.assertEqual(recorder.returncode, 0, errors)
        return errors

    def finish_server(self):
        """The server has checked all its results. Returns what came on its standard error."""
        output, errors = self.server.communicate(timeout=60)
        self.assertRegex(output, r"^right after \d+ requests\n$")
        self.assertEqual(self.server.returncode, 0)
        return errors

    def mappings(self):
        return Path(f"/proc/{self.server.pid}/maps").read_text().splitlines()

    def wait_until_released(self):
        wait_until(lambda: not any("SYSV" in line for line in self.mappings()),
                   "the server has given back the buffers")


class AwkwardCase(ServerCase):
    def trace(self, command=FLUORO, pid=None, **options):
        """Attaches for a moment, and returns the counts of calls. Keeps what `record` said."""
        self.said = self.succeed(command, "record", "-p", pid or self.server.pid,
                                 "--duration", "100ms", **options).stderr
        return self.calls()

    def finish(self):
        errors = self.server.communicate(timeout=60)[1]
        self.assertEqual((self.server.returncode, errors), (0, ""))
