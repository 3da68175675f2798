"""What the tests of --patch share."""

import json
import platform
import unittest

from server import ServerCase
from support import TESTS


@unittest.skipUnless(platform.machine() in ("x86_64", "aarch64"), "--patch lacks this CPU")
class PatchCase(ServerCase):
    maxDiff = None

    def compile(self, source, *flags, output="prog", compiler="gcc"):
        """Builds with no sleds."""
        self.succeed(compiler, "-O2", "-w", TESTS / "programs" / source, "-o", output, *flags)
        return f"./{output}"

    def patch(self, *command, flags=(), **options):
        return self.record(*command, flags=["--patch", *flags], **options)

    def reasons(self, binary):
        """Maps each function to why it cannot be patched, or to None."""
        listing = json.loads(self.fluoro("sleds", "--patch", "--format", "json", binary).stdout)
        for row in listing["functions"]:
            self.assertEqual(row["patchable"], row["reason"] is None)
        return {row["name"]: row["reason"] for row in listing["functions"]}
